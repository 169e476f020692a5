"""How watches reach their learners, which differs inside the server and outside."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Protocol, TypeAlias

from edge_cl.errors import BlankSampleError
from edge_cl.learner import Learner, Prepared, prepare_parts
from edge_cl.types import Sample

if TYPE_CHECKING:
    from edge_cl.client import Client

AnyLearner: TypeAlias = "Learner | Client"


class Learners(Protocol):
    """Whoever lends them also tells the station of every change to one, so that an idle watch need not ask."""

    def exists(self, name: str) -> bool: ...

    def ensure(self, name: str, backbone: str) -> None:
        """Create the learner unless it exists."""

    def borrow(self, name: str) -> AbstractContextManager[AnyLearner]:
        """Lend it for a moment."""

    def changed(self, name: str, verb: str, result: object = None) -> None:
        """Hear that a watch has changed it."""


def embed_once(learner: AnyLearner, sample: Sample, regions: Sequence[str | None]) -> list[Sample]:
    """For each region, what `predict` and `learn` take in place of the sample, without holding on to a large frame.

    A server takes no embeddings of pictures, so for its client that is the sample itself.
    """
    try:
        if isinstance(learner, Learner):
            return [one._replace(sample=None) for one in prepare_parts(learner, sample, regions)]
    except BlankSampleError:  # `predict` has an answer for that
        pass
    return [sample] * len(regions)


def with_sample(embedded: Sample, sample: Sample) -> Sample:
    """Give it back its sample, which a learner may keep."""
    return embedded._replace(sample=sample) if isinstance(embedded, Prepared) else embedded
