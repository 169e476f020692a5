"""Internal: what the shells need of a learner beside its verbs."""

from collections.abc import Sequence
from typing import Any

from edge_cl import opening
from edge_cl.backbones.base import Backbone
from edge_cl.learner.core import Core
from edge_cl.learner.preparing import Prepared
from edge_cl.regions import Layout
from edge_cl.store.samples import Frame
from edge_cl.types import Sample


def backbone_of(learner: Core) -> Backbone:
    """For showing the download that a learner from elsewhere makes at its first sample."""
    return learner._backbone


def prepare(learner: Core, sample: Sample, region: str | None = None) -> Prepared:
    """Embed once, to ask about it or teach it later. It holds for as long as the crop and regions do."""
    return learner._prepare(sample, region)


def prepare_parts(learner: Core, sample: Sample, regions: Sequence[str | None]) -> list[Prepared]:
    return learner._preparer.parts(sample, regions)


def shorten_log(learner: Core) -> None:
    """Make the next opening quick, if this one was not."""
    with learner._turn as timeline:
        timeline.shorten_log()


def taught_layout(learner: Core) -> Layout:
    """The crop and regions that its lessons were taught through."""
    with learner._turn as timeline:
        return opening.taught_layout(timeline)


def adopt_layout(learner: Core, layout: Layout) -> None:
    """Set the crop that a watch applied itself before learners had one. The lessons of that time fit it."""
    with learner._turn as timeline:
        is_old = bool(timeline.database.get("from_format_1"))
        learner._configure({"crop": layout.crop, "regions": layout.regions}, as_taught=is_old)


def waiting_of(learner: Core) -> "Waiting":
    return Waiting(learner)


class Waiting:
    """A watch's frames that wait for a label. They are stored only while the learner keeps samples."""

    def __init__(self, learner: Core) -> None:
        self._turn = learner._turn

    def all(self) -> list[Frame]:
        with self._turn as timeline:
            return timeline.samples.frames()

    def put(self, id: str, content: bytes, media_type: str, about: dict[str, Any]) -> None:
        with self._turn as timeline:
            if timeline.settings.keep_samples:
                with timeline.database.transaction():
                    timeline.samples.add_frame(Frame(id, content, media_type, about))

    def remove(self, id: str | None) -> None:
        with self._turn as timeline:
            if timeline.settings.keep_samples:
                with timeline.database.transaction():
                    timeline.samples.remove_frames(id)

    def clear(self) -> None:
        self.remove(None)
