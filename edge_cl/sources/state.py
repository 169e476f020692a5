"""What a watch tells the world."""

from dataclasses import dataclass, field

from edge_cl.regions import Box, Layout
from edge_cl.results import Answer
from edge_cl.types import Kind

CONNECTING = "Connecting…"


@dataclass(frozen=True, slots=True)
class Unsure:
    """What the learner made of a sample that waits for a label, and when."""

    id: int
    time: float
    best: str | None
    confidence: float
    region: str | None


@dataclass(frozen=True, slots=True)
class RegionState:
    """One region. Its fields mean what the watch's do."""

    name: str
    box: Box
    label: str | None
    since: float | None
    answer: Answer | None


@dataclass(frozen=True, slots=True)
class Link:
    """The connection to the MQTT broker, and the `topic` below which the watch publishes."""

    connected: bool
    problem: str | None
    topic: str


@dataclass(frozen=True, slots=True)
class WatchState:
    """`label` is the settled answer, held `since` then, and None if the watch is not sure or not `available`.

    `answer` is the very latest, `frame` the number of the current frame, and `labels` those that the learner knows.
    With `regions` and no `crop`, only the regions have labels. `notice` says that the lessons no longer fit what is
    read. With `keeps_waiting`, the `unsure` samples outlast a restart.
    """

    name: str
    source: str
    kind: Kind
    available: bool = False
    problem: str | None = CONNECTING
    label: str | None = None
    since: float | None = None
    answer: Answer | None = None
    frame: int | None = None
    frame_time: float | None = None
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
