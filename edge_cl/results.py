"""What a learner's verbs return. The command line and HTTP give the same fields as JSON."""

from dataclasses import dataclass, field
from typing import Any, Literal

from edge_cl.types import Kind, Label, OnDrift, Task

EventKind = Literal[
    "lesson", "rename", "protect", "unprotect", "unlearn", "forget",
    "unknown", "merge_labels", "relabel", "merge", "crop", "erase",
    "undo", "redo", "retract", "snapshot", "rollback", "alarm", "resume",
]  # fmt: skip
Doubt = Literal["untaught", "blank", "blocked", "missing", "unfamiliar", "ambiguous"]
Final = Literal["forget", "erase", "keep_samples"]
Cause = Literal["import", "burst", "drift", "rollback", "merge"]


@dataclass(frozen=True, slots=True)
class Alarm:
    """Lessons have begun to contradict what is known about `labels`. `snapshot` is from before they did.

    Rolling back to it loses this many `lessons`: those that contradict it. All other changes stay.
    """

    labels: list[str]
    snapshot: str
    action: OnDrift
    lessons: int = 0


@dataclass(frozen=True, slots=True)
class Lesson:
    """A lesson that is on disk. A `repeated` one had been learned before, and changed nothing now.

    `advice` is set if the backbone does not suit the sample, as for text in a language that it does not read.
    """

    id: str
    repeated: bool = False
    alarm: Alarm | None = None
    group: str | None = None
    advice: str | None = None


@dataclass(frozen=True, slots=True)
class Taught:
    """A lesson that stands, under its label's present name. That is None for one of `learn_unknown`.

    `number` is its place in the history. `sample` is the media type of its kept sample, if it has one. An `editable`
    lesson can be retracted or relabelled.
    """

    number: int
    id: str
    label: Label | None
    time: float
    origin: str | None
    group: str | None
    region: str | None
    sample: str | None
    editable: bool


@dataclass(frozen=True, slots=True)
class Kept:
    """The small copy of a lesson's sample."""

    content: bytes
    media_type: str


@dataclass(frozen=True, slots=True)
class Skipped:
    """The item at `index` of an import was not taught."""

    index: int
    reason: str


@dataclass(frozen=True, slots=True)
class Imported:
    """The outcome of `learn_many`. Undoing its `group`, or rolling back to `snapshot`, takes all of it back."""

    lessons: int
    skipped: list[Skipped]
    snapshot: str | None
    alarms: list[Alarm]
    group: str | None = None
    advice: str | None = None


@dataclass(frozen=True, slots=True)
class Knock:
    """How far a fixed camera's scene has moved in its picture since the lessons.

    It has turned by `angle` degrees clockwise about the centre, and then moved by these shares of width and height.
    """

    right: float
    down: float
    angle: float


@dataclass(frozen=True, slots=True)
class Unread:
    """A file, or a part of one, that is not taught."""

    origin: str
    reason: str


@dataclass(frozen=True, slots=True)
class Choice:
    """Another way to read the same files: with these `options`."""

    title: str
    options: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Understood:
    """How files would be read. The `summary` is their schema in words; with a `problem`, nothing would be taught.

    `lessons` and `labels` count what was looked at, which is all if `complete`. `total` is about how many items there
    are, the `skipped` ones included.
    """

    summary: list[str] = field(default_factory=list)
    labels: dict[str, int] = field(default_factory=dict)
    lessons: int = 0
    complete: bool = False
    total: int | None = None
    skipped: list[Unread] = field(default_factory=list)
    problem: str | None = None
    choices: list[Choice] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class FilesTaught:
    """The outcome of `learn_files`. `skipped` lists the first thousand of the `skips`. The rest is as in `Imported`."""

    lessons: int
    labels: dict[str, int]
    skipped: list[Unread]
    skips: int
    total: int | None
    done: bool
    group: str | None
    snapshot: str | None
    alarms: list[Alarm]
    advice: str | None


@dataclass(frozen=True, slots=True)
class Answer:
    """What a learner makes of one sample.

    `best` is the likeliest label. `label` is the same, or None if the sample is unlike anything taught or the labels
    cannot be told apart for it; `reason` then says why in words, and `doubt` for a program. `familiarity` is what
    `unknown_threshold` is compared with. `value` is the number of a `regress` learner, and the chance of a like for
    `rank`. `id` is for `feedback`. For a picture, `where` is rows of numbers from 0 to 1 over it: where the learner
    looked or, if it has one label, what is unusual. A learner with regions gives an answer for each in `regions`,
    and one for the whole only if it has a crop too. A fixed camera that has moved is followed, and `knock` says how
    far; `where`, the crop and the regions stay as they lay in the lessons.

    `missing` names the columns without whose values a row cannot be answered.
    For `regress`, the truth lies between `low` and `high` about nine times in ten. An unfamiliar sample is `rejected`
    if it is most like those that were taught as unknown.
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
    doubt: Doubt | None = None
    where: list[list[float]] | None = None
    regions: "dict[str, Answer] | None" = None
    knock: Knock | None = None
    low: float | None = None
    high: float | None = None
    rejected: bool = False
    missing: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Span:
    """A stretch of a recording that has one label, from `start` to `end` in seconds.

    Only a scan for review has spans with no label, and an `id` for `feedback`.
    """

    start: float
    end: float
    label: str | None
    confidence: float
    id: str | None = None


@dataclass(frozen=True, slots=True)
class Confusion:
    """This `share` of the lessons of `label` would be taken for `taken_for`."""

    label: str
    taken_for: str
    share: float


@dataclass(frozen=True, slots=True)
class Check:
    """How well a learner knows its labels now, found by leaving each lesson out and asking about it.

    `labels` has each label's recall. That and `accuracy` are None while too few lessons differ to tell. `suspects` are
    the ids of lessons that look mislabelled, and `advice` says what to teach next; both start with the most pressing.
    `warning` is set if the learner should not be relied on as it stands. `resembles` has the label that each
    suspect would be given.

    A `regress` learner has the mean absolute `error` in place of `accuracy`. `low` and `high` are the range in which
    that figure may well lie, given how few the lessons are.
    """

    accuracy: float | None = None
    labels: dict[str, float | None] = field(default_factory=dict)
    confusions: list[Confusion] = field(default_factory=list)
    suspects: list[str] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)
    warning: str | None = None
    low: float | None = None
    high: float | None = None
    error: float | None = None
    resembles: dict[str, str] = field(default_factory=dict)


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
    """A state to roll back to. `cause` is None if the user asked for it.

    `time` is the moment that it holds, in seconds since 1970. A `permanent` one stays until it is deleted.
    """

    name: str
    time: float
    lessons: int
    cause: Cause | None
    permanent: bool = False


@dataclass(frozen=True, slots=True)
class Preview:
    """What a rollback would do: leave this many `lessons`, with some of today's `lost` and others `regained`.

    The ids are of those that the history still lists, newest first. `edits` are the renames, protections, removals
    and other changes that would be reverted. `number` is for `rollback(expect=…)`.
    """

    lessons: int
    lost: int
    regained: int
    lost_ids: list[str] = field(default_factory=list, compare=False)
    regained_ids: list[str] = field(default_factory=list, compare=False)
    edits: "list[Event]" = field(default_factory=list, compare=False)
    number: int = field(default=0, compare=False)


@dataclass(frozen=True, slots=True)
class Disagreement:
    """This `share` of what the other knows as `theirs` is `ours` here. Unless `taken`, it was left out."""

    ours: str
    theirs: str
    share: float
    taken: bool


@dataclass(frozen=True, slots=True)
class Merged:
    """The outcome of `merge`. `undo`, or rolling back to `snapshot`, takes it back.

    `lessons` were new, and `labels` has them by label. `refused` are those left out, for a protected label or by
    `cautious`.
    """

    lessons: int = 0
    labels: dict[str, int] = field(default_factory=dict)
    new_labels: list[str] = field(default_factory=list)
    refused: int = 0
    disagreements: list[Disagreement] = field(default_factory=list)
    snapshot: str | None = None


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
    group: str | None = None
    origin: str | None = None


@dataclass(frozen=True, slots=True)
class Step:
    """What `undo` would take back, or `redo` bring back. `number` is for their `expect`.

    `kind`, `time`, `group` and `detail` are those of its newest event. `count` is how many lessons it taught,
    relabelled or removed, or else 1. `labels` counts those by label, and `label` is set if there is only one.
    """

    number: int
    kind: EventKind
    time: float
    count: int
    label: Label | None
    labels: dict[str, int]
    group: str | None
    detail: dict[str, Any]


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
    `samples` counts the kept ones of each label. `advice` is what the owner should know about the learner as a whole.
    `undoable` counts the steps that `undo` can take; if there is none because something was erased, `final` says what.
    Labels and regions have ids that a rename keeps, and `joined_ids` leads from a joined label's id to the present one.
    `columns` are a row's, in order, or a window's channels; those `left_out`, such as clocks, are never learned.
    For motion, `window` is the usual number of readings in its lessons. For `whisper-tiny`, `lengths` are the seconds
    of a short lesson and of a long one, between which a watch and `scan` cut sounds. For sounds, `swings` are the
    decibels by which each label's steadier lessons rise and fall. For `regress`, `span` is the least and the
    greatest value taught.
    """

    backbone: str
    kind: Kind
    task: Task
    head: str
    head_options: dict[str, Any]
    max_decay: float
    sequential: bool
    unknown_threshold: float | None
    min_confidence: float | None
    caution: float | None
    on_drift: OnDrift
    undo_depth: int
    device: str
    keep_samples: bool
    crop: dict[str, float] | None
    regions: dict[str, dict[str, float]]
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
    samples: dict[str, int] = field(default_factory=dict)
    advice: list[str] = field(default_factory=list)
    window: int | None = None
    next_undo: Step | None = None
    next_redo: Step | None = None
    final: Final | None = None
    label_ids: dict[str, str] = field(default_factory=dict)
    joined_ids: dict[str, str] = field(default_factory=dict)
    region_ids: dict[str, str] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)
    lengths: list[float] | None = None
    swings: dict[str, float] = field(default_factory=dict)
    period: float | None = None
    span: list[float] | None = None


@dataclass(frozen=True, slots=True)
class Frozen:
    """A learner that was written as one model file. `input` says what it takes, and `notes` what else to know."""

    path: str
    format: str
    input: str
    labels: list[str | bool]
    bytes: int
    notes: list[str]
