"""An embedding as JSON and bytes, for the log and the waiting answers."""

from typing import Any

import numpy as np

from edge_cl.types import Embedding, Features, GridEmbedding


def pack_embedding(embedding: Embedding) -> tuple[dict[str, Any], bytes]:
    """Return a description that is JSON, and the numbers."""
    if isinstance(embedding, GridEmbedding):
        return {"grid": embedding.grid.shape}, embedding.grid.tobytes() + embedding.vector.astype("<f4").tobytes()
    if isinstance(embedding, Features):
        return {"features": True}, embedding.values.astype("<f4").tobytes()
    if isinstance(embedding, np.ndarray):
        return {}, embedding.astype("<f4").tobytes()
    return {"row": embedding}, b""


def unpack_embedding(description: dict[str, Any], numbers: bytes) -> Embedding:
    if "row" in description:
        return description["row"]
    if "grid" in description:
        grid = np.ndarray(description["grid"], np.int8, numbers).copy()
        return GridEmbedding(np.frombuffer(numbers[grid.size :], "<f4").astype(np.float32), grid)
    vector = np.frombuffer(numbers, "<f4").astype(np.float32)
    return Features(vector) if "features" in description else vector
