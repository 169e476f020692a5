"""Requests generated from /openapi.json, valid and not, against a server of the test's own."""

import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.server.support import ok
from tests.servers import PATIENCE, serve
from tests.support import require

# Most requests must reach a learner that exists and knows something, or all would end at 404.
CONFIG = """
[dictionaries.names]
values = ["bins", "ranks", "numbers"]

[dictionaries.labels]
values = ["a", "b", "true", "1"]

[parameters]
"path.name" = { dictionary = "names", probability = 0.9 }
"body.label" = { dictionary = "labels", probability = 0.5 }
"""
# The first has the name that the schema gives as its example.
LEARNERS = {
    "bins": ({"backbone": "embedding"}, ["a", "b"]),
    "ranks": ({"backbone": "embedding", "task": "rank"}, [True, False]),
    "numbers": ({"backbone": "table", "task": "regress"}, [1, 2]),
}


@pytest.mark.slow
def test_schemathesis_finds_no_server_error_and_no_answer_outside_the_schema(home, tmp_path):
    program = shutil.which("schemathesis", path=Path(sys.executable).parent)
    require(program, "needs schemathesis")
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    with serve(home) as server, httpx.Client(base_url=server.url, timeout=PATIENCE, trust_env=False) as http:
        for name, (settings, labels) in LEARNERS.items():
            ok(http.put(f"/v1/learners/{name}", json=settings))
            ok(http.post(f"/v1/learners/{name}/learn_many", json=[[[1, 0], labels[0]], [[0, 1], labels[1]]]))
        options = [
            "--checks=not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance",
            "--phases=examples,coverage,fuzzing",
            "--max-examples=10",
            "--seed=1",
            f"--request-timeout={PATIENCE}",
            "--suppress-health-check=all",
        ]
        # Deleting comes last, so that the others have learners to work on. The event stream never ends.
        for chosen in (
            ["--exclude-path=/v1/events", "--exclude-operation-id=delete"],
            ["--include-operation-id=delete"],
        ):
            command = [program, "run", f"{server.url}/openapi.json", *options, *chosen]
            run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
            assert run.returncode == 0, run.stdout[-6000:] + run.stderr
        metrics = http.get("/metrics").text
        assert 'status="5' not in metrics
        for route in ("predict", "learn", "snapshot", "configure"):
            assert f'route="{route}",status="200"' in metrics
        assert "Traceback" not in server.log.read_text()
