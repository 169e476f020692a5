"""What the link, the nodes and the owner's commands agree on."""

import io
import json
import os
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from flwr.cli.build import build_fab_from_files

SECRET_HEADER = "x-edge-cl-secret"

# Flower sends a run's code to every node. This only points at the code that is installed there, and never changes.
_APP: dict[str, bytes | Path] = {
    "app.py": b"from on_flower.rounds import board, hub\n",
    "pyproject.toml": b"""
[project]
name = "edge-cl-fleet"
version = "1.0.0"
description = "One round of an edge-cl fleet"
license = "MIT"

[tool.flwr.app]
publisher = "edge-cl"
components = { serverapp = "app:hub", clientapp = "app:board" }
config = { learner = "", timeout = 0.0 }
""",
}


def given() -> dict[str, Any]:
    """What `edge-cl` started this program with. Flower's own child processes inherit it."""
    return json.loads(os.environ["EDGE_CL_FLEET"])


def folder() -> Path:
    """Where this link or node keeps its files. Only its owner can enter."""
    return Path(given()["folder"])


def bundle() -> bytes:
    return build_fab_from_files(_APP)[0]


def is_our_bundle(content: bytes) -> bool:
    """Archives are compared by their files, since compression differs between machines."""
    with ZipFile(io.BytesIO(content)) as theirs, ZipFile(io.BytesIO(bundle())) as ours:
        return theirs.namelist() == ours.namelist() and all(theirs.read(n) == ours.read(n) for n in ours.namelist())
