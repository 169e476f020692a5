import os
from pathlib import Path

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from benchmarks.data import DATA
from tests.support import require


@pytest.fixture(scope="session")
def data() -> Path:
    """The folder of public data sets; see docs/data.md."""
    require(DATA.is_dir(), f"no public data in {DATA}; set EDGE_CL_DATA")
    return DATA


@pytest.fixture(scope="session")
def inputs(data) -> Path:
    """Pictures and sounds as people really save them, with cases.csv."""
    require((data.parent / "inputs").is_dir(), f"no sample files in {data.parent / 'inputs'}")
    return data.parent / "inputs"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch) -> Path:
    """No test touches the learners of whoever runs it."""
    monkeypatch.setenv("EDGE_CL_HOME", str(tmp_path / "home"))
    return tmp_path / "home"
