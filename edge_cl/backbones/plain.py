"""The backbones that need no model."""

from edge_cl.backbones.base import Backbone
from edge_cl.kinds.row import read_row
from edge_cl.kinds.vector import read_vector
from edge_cl.types import Embedding, Sample


class VectorBackbone(Backbone):
    """Takes an embedding from the user's own encoder, and scales it to unit length."""

    def __init__(self) -> None:
        self.name, self.kind, self.identity = "embedding", "vector", {"weights": "embedding"}

    def embed(self, sample: Sample) -> Embedding:
        return read_vector(sample)


class TableBackbone(Backbone):
    """Checks a row. Scaling and categories depend on what a learner has seen, so they belong to its head."""

    def __init__(self) -> None:
        self.name, self.kind, self.identity = "table", "row", {"weights": "table"}

    def embed(self, sample: Sample) -> Embedding:
        return read_row(sample)
