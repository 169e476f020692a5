"""What every backbone offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeAlias

from edge_cl.types import Embedding, Kind, Sample

Identity: TypeAlias = dict[str, Any]
"""JSON that fixes what embeddings mean: weights, input size, preprocessing and pooling, never runtime or precision."""

Report: TypeAlias = Callable[[str, int, int | None], None]
"""Told how a download or build is going: the stage in plain words, the bytes done, and their total if known."""


class Backbone(ABC):
    """Turns a sample into an embedding. It holds nothing of any learner, so learners and threads share one."""

    name: str
    """What opens it again: a catalogue name, or the absolute path of a model folder."""
    kind: Kind
    identity: Identity

    def load(self, report: Report | None = None) -> None:  # noqa: B027
        """Fetch, build and load the model unless that is done, or raise `BackboneError`. `embed` calls it too."""

    @abstractmethod
    def embed(self, sample: Sample) -> Embedding:
        """Check the sample and embed it, or raise `InputError`. The result shares no memory with the sample."""
