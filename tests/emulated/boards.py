"""The emulated boards that .ci/emulated prepares."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.data import CACHE
from edge_cl.backbones import pull
from edge_cl.devices import load_profile
from tests.servers import serve
from tests.support import require


@dataclass(frozen=True)
class Board:
    processor: str
    profile: str
    runtime: str
    backbone: str

    def __str__(self):
        return f"{self.processor}-{self.runtime}"

    @property
    def python(self):
        """-P keeps the checkout off the path, so that only the wheel can be imported."""
        path = CACHE / "boards" / ("armhf" if self.profile == "pi-32bit" else "arm64") / self.processor / "python"
        require(path.exists(), "there are no emulated boards; run .ci/emulated")
        return [str(path), "-P"]

    def run(self, *arguments, env=None):
        """Run Python, and give the JSON that it prints."""
        done = subprocess.run([*self.python, *map(str, arguments)], capture_output=True, env=os.environ | (env or {}))
        assert done.stdout, done.stderr.decode()
        return json.loads(done.stdout)

    def environment(self, folder: Path):
        """Give the board a profile and a model, built here as for an offline install. It checks that model itself."""
        # Emulated inference takes seconds, so pictures are small whatever the profile says.
        settings = {"runtime": self.runtime, "input_size": 112, "threads": 1}
        model = pull(self.backbone, replace(load_profile(self.profile), **settings))
        shutil.copytree(model, folder / "models" / model.name, dirs_exist_ok=True)
        lines = [f"{key} = {value!r}" for key, value in {"base": self.profile, **settings}.items()]
        (folder / "board.toml").write_text("\n".join(lines))
        return {"EDGE_CL_DEVICE": str(folder / "board.toml"), "EDGE_CL_MODELS": str(folder / "models")}

    def serve(self, home: Path):
        return serve(home, env=self.environment(home.parent), command=[*self.python, "-m", "edge_cl.cli"])


ARM32 = Board("cortex-a7", "pi-32bit", "tflite", "mobilenet-v3")
A53_ONNX = Board("cortex-a53", "pi-3", "onnx", "mobilenet-v3-small")
A53_TFLITE = Board("cortex-a53", "pi-zero-2w", "tflite", "mobilenet-v3-small")
A72_ONNX = Board("cortex-a72", "pi-4", "onnx", "dinov2-small")
A72_TFLITE = Board("cortex-a72", "pi-4", "tflite", "resnet18")
A76_ONNX = Board("cortex-a76", "pi-5", "onnx", "mobilenet-v3")
A76_TFLITE = Board("cortex-a76", "pi-5", "tflite", "mobilenet-v3")
