"""What the link, the nodes and the owner's commands agree on."""

import json
import os
from pathlib import Path
from typing import Any

SECRET_HEADER = "x-edge-cl-secret"


def given() -> dict[str, Any]:
    """What `edge-cl` started this program with. Flower's own child processes inherit it."""
    return json.loads(os.environ["EDGE_CL_FLEET"])


def folder() -> Path:
    """Where this link or node keeps its files. Only its owner can enter."""
    return Path(given()["folder"])
