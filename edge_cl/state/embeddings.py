"""An embedding as JSON and bytes, for the log and the waiting answers."""

from typing import Any

import numpy as np

from edge_cl.types import Embedding, Features, Views


def pack_embedding(embedding: Embedding) -> tuple[dict[str, Any], bytes]:
    """Return a description that is JSON, and the numbers."""
    if isinstance(embedding, Views):
        vectors, grid = (embedding.vector, *embedding.others), embedding.grid
        description = {"views": [len(vector) for vector in vectors], "cells": None if grid is None else grid.shape}
        return description, np.concatenate(vectors).astype("<f4").tobytes() + (b"" if grid is None else grid.tobytes())
    if isinstance(embedding, Features):
        return {"features": True, "channels": embedding.channels}, embedding.values.astype("<f4").tobytes()
    if isinstance(embedding, np.ndarray):
        return {}, embedding.astype("<f4").tobytes()
    return {"row": embedding}, b""


def unpack_embedding(description: dict[str, Any], numbers: bytes) -> Embedding:
    if "row" in description:
        return description["row"]
    if "views" in description:
        ends, cells = np.cumsum(description["views"]), description["cells"]
        floats = np.frombuffer(numbers, "<f4", ends[-1]).astype(np.float32)
        vector, *others = np.split(floats, ends[:-1])
        return Views(vector, tuple(others), cells and np.ndarray(cells, np.int8, numbers, floats.nbytes).copy())
    vector = np.frombuffer(numbers, "<f4").astype(np.float32)
    return Features(vector, tuple(description.get("channels", ()))) if "features" in description else vector
