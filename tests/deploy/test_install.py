"""The installer and the service's unit, in a scratch root. They need Debian's Python, NumPy, Pillow and systemd."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from benchmarks.data import ROOT, files
from tests.servers import serve
from tests.support import require

pytestmark = pytest.mark.slow

# Nothing listens there, and pip and the model hub's client both obey these.
NO_NETWORK = {"https_proxy": "http://127.0.0.1:9", "no_proxy": "", "HF_HUB_OFFLINE": "1", "PIP_FIND_LINKS": ""}
SYSTEM_NUMPY = "import ensurepip, numpy, PIL; print(numpy.__file__)"


def run(*command, **variables):
    environment = {key: value for key, value in os.environ.items() if not key.startswith("EDGE_CL_")} | variables
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, cwd="/", env=environment)


def output(*command, **variables):
    done = run(*command, **variables)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    ready = shutil.which("dpkg") and run("/usr/bin/python3", "-c", SYSTEM_NUMPY).returncode == 0
    require(ready, "needs Debian, and: apt install python3-venv python3-numpy python3-pil")
    folder = tmp_path_factory.mktemp("stick") / "a bundle"
    architecture = output("dpkg", "--print-architecture").strip()
    release = re.findall(r"VERSION_CODENAME=(\w+)", Path("/etc/os-release").read_text())[0]
    options = ["--device=pi-zero-2w", f"--architecture={architecture}", f"--release={release}"]
    options.append("--backbones=mobilenet-v3-small")
    subprocess.run([sys.executable, ROOT / "deploy" / "bundle.py", folder, *options], check=True)
    return folder


@pytest.fixture(scope="module")
def root(bundle, tmp_path_factory):
    folder = tmp_path_factory.mktemp("root")
    output("sh", bundle / "install.sh", "--root", folder, PIP_NO_COMPILE="0", **NO_NETWORK)
    return folder


def test_an_offline_install_teaches_and_serves_with_the_systems_numpy(root, data):
    assert output(root / "opt/edge-cl/bin/python", "-c", SYSTEM_NUMPY) == output("/usr/bin/python3", "-c", SYSTEM_NUMPY)

    command, offline = root / "usr/local/bin/edge-cl", {"EDGE_CL_DEVICE": "pi-zero-2w", **NO_NETWORK}
    mugs = [path for path in files("office_caltech10").paths if path.parent.name == "mug"]
    assert json.loads(output(command, "doctor", "--json", **offline))["healthy"]
    output(command, "learn", "desk", *mugs[:2], "--label", "mug", **offline)
    with serve(root / "var/lib/edge-cl/learners", env=offline, command=[command]) as server:
        output(command, "learn", "desk", mugs[2], "--label", "mug", **offline)
        assert httpx.get(f"{server.url}/v1/learners/desk/labels", trust_env=False).json() == {"mug": 3}


def test_a_bundle_names_the_licence_of_all_that_it_passes_on(bundle):
    notice = (bundle / "NOTICE").read_text()
    assert all(f"\n{wheel.name.split('-')[0]} " in notice for wheel in (bundle / "wheels").iterdir())
    assert "Model mobilenet-v3-small: Apache" in notice
    assert "Contains libsoxr (LGPL" in notice


def test_an_extra_that_cannot_work_on_32_bits_is_refused_before_any_download(tmp_path):
    options = "--device=pi-32bit", "--extras=video,microphone"
    done = run(sys.executable, ROOT / "deploy" / "bundle.py", tmp_path / "bundle", *options, **NO_NETWORK)
    assert (done.returncode, done.stdout) == (1, "")
    assert "microphone is not for 32-bit" in done.stderr


def test_the_unit_is_valid_and_hardened(root):
    require(shutil.which("systemd-analyze"), "needs systemd-analyze: apt install systemd")
    unit = root / "etc/systemd/system/edge-cl@.service"
    verified = run("systemd-analyze", "verify", unit)
    assert (verified.returncode, verified.stdout + verified.stderr) == (0, "")
    output("systemd-analyze", "security", "--offline=true", "--threshold=25", unit)
    lines = unit.read_text().splitlines()
    assert "UMask=0077" in lines
    assert {f"{order}=modprobe@videodev.service modprobe@snd.service" for order in ("Wants", "After")} <= set(lines)


def test_a_bundle_for_another_board_is_refused_before_anything_changes(bundle, tmp_path):
    other = shutil.copytree(bundle, tmp_path / "other", copy_function=os.link)
    (other / "target").unlink()
    (other / "target").write_text("armhf 3.11\n")
    done = run("sh", other / "install.sh", "--root", tmp_path / "root")
    assert done.returncode == 1
    assert "this bundle is for 'armhf 3.11'" in done.stderr
    assert not (tmp_path / "root").exists()
