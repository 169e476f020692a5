"""The child process that pulls a built-in model, so that a server never holds the memory this takes.

Its argument is a recipe in JSON. It writes one JSON line for each step or for its failure.
"""

import json
import shutil
import sys
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ..folder import MANIFEST


def main() -> int:
    recipe = json.loads(sys.argv[1])
    folder = Path(recipe["folder"])
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as locks:
            for part in _parts(recipe):
                locks.enter_context(_locked(folder.parent, part["repository"], recipe["name"]))
            if recipe["replace"] or not (folder / MANIFEST).exists():
                return _pull(folder, recipe)
    except ImportError as error:
        return _fail(f"building it needs the package {error.name}. Install that, or copy the model's folder here.")
    except OSError as error:
        return _fail(f"{folder.parent} cannot be written ({error.strerror}). Make room, or set EDGE_CL_MODELS.")
    return 0


def _parts(recipe: dict[str, Any]) -> list[dict[str, Any]]:
    """The recipe, and that of its further model if it has one."""
    if not recipe["further"]:
        return [recipe]
    return [recipe, recipe["further"] | {"identity": recipe["identity"]["further"], "runtime": recipe["runtime"]}]


def _locked(models: Path, repository: str, name: str) -> AbstractContextManager[object]:
    """One lock a repository, as builds share their downloads. The system frees the lock of a killed process."""
    lock = FileLock(models / f".{repository.replace('/', '--')}.lock")
    try:
        return lock.acquire(blocking=False)
    except Timeout:
        _tell(stage=f"Waiting for another download of {name}", done=0, total=None)
        return lock.acquire()


def _pull(folder: Path, recipe: dict[str, Any]) -> int:
    from .build import build
    from .download import DownloadError, download

    parts = _parts(recipe)
    sources: list[dict[str, Path]] = []

    def progress(done: int) -> None:
        before = sum(path.stat().st_size for files in sources for path in files.values())
        _tell(stage=f"Downloading {recipe['name']}", done=before + done, total=recipe["download_bytes"])

    progress(0)
    try:
        for part in parts:
            sources.append(download(part, folder.parent / "downloads", progress))
    except DownloadError as error:
        return _fail(str(error))
    progress(0)  # of no further part, so all is done
    _tell(stage=f"Building {recipe['name']}", done=0, total=None)
    for leftover in folder.parent.glob(f".{folder.name}.*"):
        shutil.rmtree(leftover, ignore_errors=True)
    draft = folder.with_name(f".{folder.name}.new")
    for part, files in zip(parts, sources, strict=True):
        build(draft if part is recipe else draft / part["name"], part, files)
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
