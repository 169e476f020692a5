"""Where built-in models are kept, and how they get there."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from edge_cl.backbones.base import Identity, Report
from edge_cl.backbones.catalogue import Entry
from edge_cl.errors import BackboneError

MANIFEST = "model.json"

_BUILDER_ENVIRONMENT = {
    "HF_HUB_DISABLE_XET": "1",  # plain HTTPS needs far less memory
    "OPENBLAS_NUM_THREADS": "1",
}


def models_folder() -> Path:
    """`EDGE_CL_MODELS`, else a folder in the user's cache."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("EDGE_CL_MODELS") or user_cache_path("edge-cl") / "models").expanduser().absolute()


def cached_folder(entry: Entry, identity: Identity, runtime: str) -> Path:
    """Where this build of a model is, or will be."""
    size = f"-{identity['preprocessing']['height']}" if entry.patch else ""
    return models_folder() / f"{entry.name}{size}-{runtime}"


def build(entry: Entry, identity: Identity, runtime: str, report: Report | None) -> Path:
    """Download and build the model, and return its folder. What was there stays until the new one is whole."""
    folder = cached_folder(entry, identity, runtime)
    replace = (folder / MANIFEST).exists()
    recipe = asdict(entry) | {"identity": identity, "runtime": runtime, "folder": str(folder), "replace": replace}
    try:
        failure = _run_builder(recipe, report)
    except OSError as error:
        failure = f"its builder cannot be started ({error}). Copy {folder.name} from another machine."
    if failure:
        problem = "damaged or out of date" if replace else "not here yet"
        raise BackboneError(f"The model {entry.name} is {problem}, and {failure}", path=models_folder())
    return folder


def _run_builder(recipe: dict[str, Any], report: Report | None) -> str | None:
    """Return why it failed, if it did."""
    command = [sys.executable, "-P", "-m", "edge_cl_export.builtin"]  # -P: import nothing from the current folder
    failure = None
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            [*command, json.dumps(recipe)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            env=os.environ | _BUILDER_ENVIRONMENT,
        ) as child,
    ):
        try:
            for line in child.stdout or ():
                message = json.loads(line) if line.startswith(b"{") else {}
                failure = message.get("error", failure)
                if report and "stage" in message:
                    report(message["stage"], message["done"], message["total"])
        except BaseException:
            child.kill()
            raise
        if child.wait() and not failure:
            log.seek(0)
            last = log.read().decode(errors="replace").strip().rpartition("\n")[2] or f"status {child.returncode}"
            failure = f"its builder stopped ({last}). It needs 200 to 300 MB of free memory; try again."
    return failure
