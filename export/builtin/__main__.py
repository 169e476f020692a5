"""The child process that pulls a built-in model, so that a server never holds the memory this takes.

Its argument is a recipe in JSON. It writes one JSON line for each step or for its failure.
"""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ..folder import MANIFEST


def main() -> int:
    recipe = json.loads(sys.argv[1])
    folder = Path(recipe["folder"])
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        # The system frees the lock of a killed process. One lock a model, as its builds share their downloads.
        lock = FileLock(folder.parent / f".{recipe['name']}.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            _tell(stage=f"Waiting for another download of {recipe['name']}", done=0, total=None)
            lock.acquire()
        if recipe["replace"] or not (folder / MANIFEST).exists():
            return _pull(folder, recipe)
    except ImportError as error:
        return _fail(f"building it needs the package {error.name}. Install that, or copy the model's folder here.")
    except OSError as error:
        return _fail(f"{folder.parent} cannot be written ({error.strerror}). Make room, or set EDGE_CL_MODELS.")
    return 0


def _pull(folder: Path, recipe: dict[str, Any]) -> int:
    from .build import build
    from .download import DownloadError, download

    def progress(done: int) -> None:
        _tell(stage=f"Downloading {recipe['name']}", done=done, total=recipe["download_bytes"])

    progress(0)
    try:
        sources = download(recipe, folder.parent / "downloads", progress)
    except DownloadError as error:
        return _fail(str(error))
    progress(recipe["download_bytes"])
    _tell(stage=f"Building {recipe['name']}", done=0, total=None)
    for leftover in folder.parent.glob(f".{folder.name}.*"):
        shutil.rmtree(leftover, ignore_errors=True)
    draft = folder.with_name(f".{folder.name}.new")
    build(draft, recipe, sources)
    shutil.rmtree(folder, ignore_errors=True)
    draft.rename(folder)
    return 0


def _fail(reason: str) -> int:
    _tell(error=reason)
    return 1


def _tell(**message: object) -> None:
    sys.stdout.write(json.dumps(message) + "\n")
    sys.stdout.flush()


if __name__ == "__main__":
    sys.exit(main())
