"""edge-cl as a user gets it: installed outside the checkout, with only its declared dependencies."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

from benchmarks.data import ROOT, files
from tests.servers import serve
from tests.support import require

pytestmark = pytest.mark.slow

PACKAGES = {"edge_cl": "edge_cl", "export": "edge_cl_export", "device_configs": "edge_cl/device_configs"}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, ROOT / "deploy" / "build_wheel.py", folder], check=True)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    return folder


@pytest.fixture(params=["wheel", "git"])
def command(request, wheel, environment):
    """The installed `edge-cl`. The second install finds the dependencies there already."""
    require(request.param == "wheel" or (ROOT / ".git").exists(), "this is not a git checkout")
    pip = [sys.executable, "-m", "pip", "--python", environment, "--quiet"]
    subprocess.run([*pip, "uninstall", "--yes", "edge-cl"], check=True, cwd=environment)
    source = wheel if request.param == "wheel" else f"git+{ROOT.as_uri()}"
    subprocess.run([*pip, "install", "--no-compile", source], check=True, cwd=environment)
    return environment / "bin" / "edge-cl"


def readme_curl_commands():
    blocks = re.findall(r"^```sh\n(.*?)^```", (ROOT / "README.md").read_text(), re.MULTILINE | re.DOTALL)
    return [line for block in blocks for line in block.replace("\\\n", " ").splitlines() if line.startswith("curl")]


def test_the_wheel_holds_every_source_file_and_nothing_else(wheel):
    expected = {
        f"{installed}/{path.relative_to(ROOT / folder).as_posix()}"
        for folder, installed in PACKAGES.items()
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == expected


def test_it_teaches_predicts_and_answers_the_readmes_curl_commands(command, data, home, tmp_path, monkeypatch):
    require(shutil.which("curl"), "needs curl")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    paths, labels, is_test = files("trashnet")
    questions = []
    for label in ("cardboard", "metal"):
        (tmp_path / "photos" / label).mkdir(parents=True)
        for path in [path for path, keep in zip(paths, (labels == label) & ~is_test, strict=True) if keep][:8]:
            shutil.copy(path, tmp_path / "photos" / label)
        questions += [path for path, keep in zip(paths, (labels == label) & is_test, strict=True) if keep][:2]

    subprocess.run([command, "learn", "bins", "photos"], check=True)
    answers = json.loads(subprocess.check_output([command, "predict", "bins", *questions, "--json"]))
    assert [answer["best"] for answer in answers] == [path.parent.name for path in questions]

    (tmp_path / ".curlrc").write_text("silent\nshow-error\nfail-with-body\nnoproxy = *\n")
    lines = readme_curl_commands()
    assert any("/predict" in line for line in lines)
    with serve(home, command=[command]) as server:
        for line in ["curl localhost:8470/", *lines]:
            for name in re.findall(r"@([\w.-]+\.jpg)", line):
                shutil.copy(questions[-1], name)
            here, replaced = re.subn(r"(http://)?(localhost|127\.0\.0\.1):8470", server.url, line)
            assert replaced, f"not a command for the local server: {line}"
            done = subprocess.run(here, shell=True, capture_output=True, env=os.environ | {"CURL_HOME": str(tmp_path)})
            assert done.returncode == 0, (line, done.stdout, done.stderr)
            if "/predict" in line:
                assert json.loads(done.stdout)["best"]
