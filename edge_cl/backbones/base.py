"""What every backbone offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from edge_cl.types import Embedding, Kind, Matrix, Sample

Identity: TypeAlias = dict[str, Any]
"""JSON that fixes what embeddings mean, never the runtime or precision.

It has `weights`, `preprocessing` and `pooling`. If embeddings have further views, it also has the layer that gives the
`grid`, or the way that `spelling` is counted.
"""

Report: TypeAlias = Callable[[str, int, int | None], None]
"""Told how a download or build is going: the stage in plain words, the bytes done, and their total if known."""


def without_grid(identity: Identity) -> Identity:
    """The identity of the same backbone's vector alone, without the further views."""
    return {key: value for key, value in identity.items() if key not in ("grid", "spelling")}


def with_views(identity: Identity, kind: Kind, grid_layer: str | None) -> Identity:
    """The identity of all that a model of this kind gives, from that of its vector."""
    if kind == "text":
        return identity | {"spelling": "hashed character n-grams 1"}
    return identity | ({"grid": grid_layer} if grid_layer else {})


class Backbone(ABC):
    """Turns a sample into an embedding. It holds nothing of any learner, so learners and threads share one."""

    name: str
    """What opens it again: a catalogue name, or the absolute path of a model folder."""
    kind: Kind
    identity: Identity

    @property
    def joins_views(self) -> bool:
        """Whether it is several models, whose vectors together are what `Learner.embed` gives."""
        return "further" in self.identity

    def load(self, report: Report | None = None) -> None:  # noqa: B027
        """Fetch, build and load the model unless that is done, or raise `BackboneError`. `embed` calls it too."""

    def advice(self, samples: Sequence[Sample]) -> str | None:
        """What whoever teaches these samples must be told, if this backbone reads them badly."""
        return None

    def places(self, sample: Sample) -> Matrix | None:
        """The map that a picture's grid is averaged from, as (height, width, numbers). None if there is no grid."""
        return None

    @abstractmethod
    def embed(self, sample: Sample) -> Embedding:
        """Check the sample and embed it, or raise `InputError`. The result shares no memory with the sample."""
