"""Programs written from the user docs of the first release, commit ccd4a9b. They pass there, and must go on passing.

Change one only together with an upgrade step in CHANGELOG.md.
"""

import json
import os
import subprocess
import sys
import wave
from pathlib import Path

import numpy as np
import pytest
from PIL import Image


@pytest.fixture(autouse=True)
def samples(tmp_path, monkeypatch):
    """A working folder with the files that the docs name."""
    monkeypatch.chdir(tmp_path)
    scenes = {"open": Image.effect_mandelbrot((128, 128), (-2, -1.5, 1, 1.5), 30), "closed": Image.linear_gradient("L")}
    for label, scene in scenes.items():
        scene.save(f"{label}.jpg")
        Path("photos", label).mkdir(parents=True)
        for turn in range(3):
            scene.rotate(2 * turn).save(f"photos/{label}/{turn}.png")
    scenes["open"].rotate(1).save("now.jpg")
    for name, pitch in {"low": 220, "high": 3000}.items():
        with wave.open(f"{name}.wav", "wb") as sound:
            sound.setparams((1, 2, 16_000, 0, "NONE", ""))
            sound.writeframes((9000 * np.sin(np.arange(16_000) * pitch * 2 * np.pi / 16_000)).astype("<i2").tobytes())


@pytest.fixture
def shell():
    """Run a line as a user would type it. Check its exit status, and give its output, parsed if it is JSON."""

    def run(line, status=0):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        done = subprocess.run(line, shell=True, capture_output=True, text=True, env=os.environ | {"PATH": path})
        assert done.returncode == status, done.stdout + done.stderr
        try:
            return json.loads(done.stdout)
        except ValueError:
            return done.stdout

    return run
