"""Build edge-cl's wheel into the folder given."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent


def build_wheel(folder: Path) -> Path:
    """Build from a copy: setuptools leaves files in its source, which would be root's, and packs old ones again."""
    with tempfile.TemporaryDirectory() as source:
        for name in ("LICENSE", "README.md", "pyproject.toml"):
            shutil.copy(PROJECT / name, source)
        for name in ("device_configs", "edge_cl", "export"):
            shutil.copytree(PROJECT / name, Path(source, name), ignore=shutil.ignore_patterns("__pycache__"))
        pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps"]
        subprocess.run([*pip, "--wheel-dir", str(folder), source], check=True)
    return next(folder.glob("edge_cl-*.whl"))


if __name__ == "__main__":
    build_wheel(Path(sys.argv[1]))
