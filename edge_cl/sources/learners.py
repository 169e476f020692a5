"""How a watch reaches its learner, which is either open in this process or held by a server."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, Protocol

from edge_cl.errors import BlankSampleError
from edge_cl.learner import Learner, Prepared
from edge_cl.learner.waiting import Waiting
from edge_cl.regions import Effect, Layout, effect
from edge_cl.results import Status
from edge_cl.types import Sample

if TYPE_CHECKING:
    from edge_cl.client import Client


def layout_of(status: Status) -> Layout:
    return Layout(status.crop, status.regions)


class WatchedLearner:
    """A learner's `verbs`, and the little more that a watch needs. This class gets by with the verbs alone."""

    def __init__(self, verbs: "Learner | Client") -> None:
        self.verbs = verbs
        self.waiting: Waiting | None = None
        """Where waiting frames can be stored, if anywhere."""

    def prepare(self, sample: Sample, regions: Sequence[str | None]) -> list[Sample]:
        """For each region, what `predict` takes in place of the sample, as often as it is asked."""
        return [sample] * len(regions)

    def for_lesson(self, prepared: Sample, sample: Sample) -> Sample:
        """What `learn` takes in place of a sample that has been prepared."""
        return sample

    def set_layout(self, layout: Layout, group: str | None = None) -> None:
        self.verbs.configure(crop=layout.crop or {}, regions=layout.regions, group=group)

    def set_first_layout(self, layout: Layout) -> None:
        """The one that is configured when the watch first meets a learner that has none."""
        self.set_layout(layout)

    def effect_of(self, status: Status, after: Layout) -> Effect:
        """What it means for the lessons if it reads `after`, compared with what they were taught through."""
        taught = self._taught_layout(status)
        if after == taught != layout_of(status):
            return Effect(True, status.lessons, False, "This is what its lessons were taught through.")
        return effect(taught, after, status.lessons, status.keep_samples)

    def _taught_layout(self, status: Status) -> Layout:
        return layout_of(status)


class LocalLearner(WatchedLearner):
    """One in this process, which embeds a sample only once."""

    def __init__(self, learner: Learner) -> None:
        super().__init__(learner)
        self._learner, self.waiting = learner, learner.waiting

    def prepare(self, sample: Sample, regions: Sequence[str | None]) -> list[Sample]:
        try:
            parts = self._learner.prepare_parts(sample, regions)
        except BlankSampleError:  # `predict` has an answer for that
            return super().prepare(sample, regions)
        # Or each region would hold on to the large frame in which it last changed.
        return [part._replace(sample=None) for part in parts]

    def for_lesson(self, prepared: Sample, sample: Sample) -> Sample:
        return prepared._replace(sample=sample) if isinstance(prepared, Prepared) else sample

    def set_first_layout(self, layout: Layout) -> None:
        self._learner.assume_taught_layout(layout)
        self.set_layout(layout)

    def _taught_layout(self, status: Status) -> Layout:
        return self._learner.taught_layout()


Borrow = Callable[[], AbstractContextManager[WatchedLearner]]


class Learners(Protocol):
    """Whoever lends them also tells the station of every change to one, so that an idle watch need not ask."""

    def exists(self, name: str) -> bool: ...

    def ensure(self, name: str, settings: Mapping[str, Any]) -> None:
        """Create the learner unless it exists."""

    def delete(self, name: str) -> None: ...

    def borrow(self, name: str) -> AbstractContextManager[WatchedLearner]:
        """Lend it for a moment."""

    def changed(self, name: str, verb: str, result: object = None) -> None:
        """Hear that a watch has changed it."""
