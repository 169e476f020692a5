"""What a watch tells the world."""

from dataclasses import dataclass, field
from typing import Literal

from edge_cl.regions import Box, Layout
from edge_cl.results import Answer, Knock
from edge_cl.types import Kind, Task

CONNECTING = "Connecting…"

Condition = Literal["label", "unusual", "number", "unsure", "quiet", "unavailable", "off"]
"""How a part stands. It is "quiet" while there is nothing to judge, and "off" while the watch does not run."""
Mode = Literal["labels", "number", "inspection"]


@dataclass(frozen=True, slots=True)
class Unsure:
    """What the learner made of a sample that waits for a label, and when. A sound lasts that many `seconds`."""

    id: int
    time: float
    best: str | None
    confidence: float
    region: str | None
    box: Box | None = None
    value: float | None = None
    low: float | None = None
    high: float | None = None
    seconds: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class PartState:
    """The settled answer about the whole sample, or about one region, held `since` then. `answer` is the very latest.

    A watch of a number has a `value` between `low` and `high` in place of a `label`. Where a label is usual, `unusual`
    says whether it is anything else, and `unusualness` how far it is from that, from 0 to 1. A `blocked`
    picture does not show its scene. While it is unavailable, `problem` says why.
    """

    state: Condition = "unavailable"
    label: str | None = None
    since: float | None = None
    answer: Answer | None = None
    value: float | None = None
    low: float | None = None
    high: float | None = None
    unusual: bool | None = None
    unusualness: float | None = None
    blocked: bool = False
    problem: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class RegionState(PartState):
    """One region, with the watch's fields. A rename keeps its `id`."""

    id: str
    name: str
    box: Box


@dataclass(frozen=True, slots=True)
class Link:
    """The connection to the MQTT broker, and the `topic` below which the watch publishes."""

    connected: bool
    problem: str | None
    topic: str


@dataclass(frozen=True, slots=True, kw_only=True)
class WatchState(PartState):
    """`label` or `value` is the settled answer, and None if the watch is not sure or not `available`.

    `answer` is the very latest, `frame` the number of the current frame, and `labels` those that the learner knows.
    With `regions` and no `crop`, only the regions have answers. The `mode` "inspection" tells the label `usual` from
    all else. `notice` is what the owner should know, such as that the lessons no longer fit what is read. With
    `keeps_waiting`, the `unsure` samples outlast a restart. A refused login is tried again at `retry_at`.
    """

    name: str
    source: str
    kind: Kind
    task: Task = "classify"
    mode: Mode = "labels"
    usual: str | None = None
    unit: str | None = None
    period: float | None = None
    available: bool = False
    retry_at: float | None = None
    frame: int | None = None
    frame_time: float | None = None
    knock: Knock | None = None
    crop: Box | None = None
    regions: list[RegionState] = field(default_factory=list)
    suggested_crop: Box | None = None
    notice: str | None = None
    unsure: list[Unsure] = field(default_factory=list)
    keeps_waiting: bool = False
    labels: list[str] | None = None
    mqtt: Link | None = None

    @property
    def layout(self) -> Layout:
        return Layout(self.crop, {region.name: region.box for region in self.regions})

    @property
    def parts(self) -> dict[str | None, PartState]:
        """Those that are judged, named as in `Layout.parts`."""
        whole: dict[str | None, PartState] = {None: self} if self.crop or not self.regions else {}
        return whole | {region.name: region for region in self.regions}
