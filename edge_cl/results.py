"""What a learner's verbs return. The command line and HTTP give the same fields as JSON."""

from dataclasses import dataclass, field
from typing import Any, Literal

from edge_cl.types import Kind, Label, OnDrift, Task

EventKind = Literal[
    "lesson", "rename", "protect", "unprotect", "unlearn", "forget",
    "undo", "retract", "snapshot", "rollback", "alarm", "resume",
]  # fmt: skip
Cause = Literal["import", "burst", "drift", "rollback"]


@dataclass(frozen=True, slots=True)
class Alarm:
    """Lessons have begun to contradict what is known about `labels`. `snapshot` is from before they did."""

    labels: list[str]
    snapshot: str
    action: OnDrift


@dataclass(frozen=True, slots=True)
class Lesson:
    """A lesson that is on disk. A `repeated` one had been learned before, and changed nothing now."""

    id: str
    repeated: bool = False
    alarm: Alarm | None = None


@dataclass(frozen=True, slots=True)
class Skipped:
    """The item at `index` of an import was not taught."""

    index: int
    reason: str


@dataclass(frozen=True, slots=True)
class Imported:
    """The outcome of `learn_many`. Rolling back to `snapshot` takes all of it back."""

    lessons: int
    skipped: list[Skipped]
    snapshot: str | None
    alarms: list[Alarm]


@dataclass(frozen=True, slots=True)
class Answer:
    """What a learner makes of one sample.

    `best` is the likeliest label. `label` is the same, or None if the sample is unlike anything taught; `reason`
    then says why. `familiarity` is what `unknown_threshold` is compared with. `value` is the number of a `regress`
    learner, and the chance of a like for `rank`. `id` is for `feedback`.
    """

    label: str | bool | None = None
    best: str | bool | None = None
    confidence: float = 0.0
    scores: dict[str | bool, float] = field(default_factory=dict)
    runner_up: str | bool | None = None
    reason: str | None = None
    value: float | None = None
    id: str | None = None
    familiarity: float | None = None


@dataclass(frozen=True, slots=True)
class Ranked:
    """One candidate of `rank`: its place in the list that was given, and an id for `feedback`."""

    index: int
    id: str
    score: float


@dataclass(frozen=True, slots=True)
class Unlearned:
    """What `unlearn` did and what it cost.

    `removed` is the label's mass that was taken away, in lessons. `leakage` is the share of the samples that still
    get the label. `cost` is the share of all else that the head holds that now gets another answer.
    """

    label: str
    removed: float
    leakage: float
    cost: float


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A state to roll back to. `time` is in seconds since 1970. `cause` is None if the user asked for it."""

    name: str
    time: float
    lessons: int
    cause: Cause | None


@dataclass(frozen=True, slots=True)
class Event:
    """One line of the audit trail. `id` is a lesson's. An `undone` event is a change that was taken back."""

    number: int
    time: float
    kind: EventKind
    id: str | None = None
    label: Label | None = None
    detail: dict[str, Any] = field(default_factory=dict)
    undone: bool = False


@dataclass(frozen=True, slots=True)
class Forgetting:
    """How fast the head forgets.

    `rate` is the share of what it holds that a recent lesson erased, on average; `labels` gives that for each label.
    `peak` is the largest decay that it has ever applied to one weight or slot.
    """

    rate: float = 0.0
    peak: float = 0.0
    labels: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Progress:
    """One point of the learning curve, taken after that many `lessons`."""

    lessons: int
    accuracy: float | None
    error: float | None
    forgetting: float


@dataclass(frozen=True, slots=True)
class Status:
    """A learner's settings and how it is doing.

    `accuracy` is test-then-train: how often the label was guessed before it was learned, with the last few hundred
    lessons counting most. `error` is the mean absolute error of a `regress` learner, likewise. `alarm` is the latest
    one that the owner has not yet answered with `resume` or `rollback`; if `held`, lessons are refused until then.
    """

    backbone: str
    kind: Kind
    task: Task
    head: str
    head_options: dict[str, Any]
    max_decay: float
    sequential: bool
    unknown_threshold: float | None
    on_drift: OnDrift
    undo_depth: int
    device: str
    lessons: int
    labels: dict[str, int]
    protected: list[str]
    columns: list[str]
    accuracy: float | None
    error: float | None
    forgetting: Forgetting
    curve: list[Progress]
    undoable: int
    alarm: Alarm | None
    held: bool
