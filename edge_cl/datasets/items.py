"""What the readers of folders and tables are told, and what they give."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from edge_cl.tables.records import TableOptions
from edge_cl.types import Kind, Label, Sample, Task


@dataclass(frozen=True, slots=True, kw_only=True)
class Reading(TableOptions):
    """How to read. What is None is worked out from the data.

    `label` is given to every item. Data that is not `labelled`, or has such a `label`, needs no column or sub-folders
    for labels. Recordings are cut into windows of `window` samples, one every `stride`; a learner's lessons had about
    `known_window`.
    """

    kind: Kind | None = None
    task: Task = "classify"
    labelled: bool = True
    label: str | None = None
    exact_labels: bool = False
    window: int | None = None
    stride: int | None = None
    known_window: int | None = None

    @property
    def needs_labels(self) -> bool:
        """Whether the labels must be found in the data."""
        return self.labelled and self.label is None


@dataclass(frozen=True, slots=True)
class Item:
    """One sample and where it is from. `columns` has all of its row as written. One with a `problem` is unusable."""

    origin: str
    sample: Sample = None
    label: Label | None = None
    columns: dict[str, str] = field(default_factory=dict)
    problem: str | None = None


@dataclass(slots=True)
class Data:
    """Items of one kind, read as they are asked for, once.

    `total` is about how many there are. `notes` tell the user what was assumed, and grow while items are read.
    `first_labels` is a look ahead. `live` data comes from a pipe, and may keep its reader waiting.
    `single` data is one sample that was named by itself.
    """

    kind: Kind
    items: Iterator[Item]
    total: int | None = None
    notes: list[str] = field(default_factory=list)
    first_labels: list[str] = field(default_factory=list)
    live: bool = False
    single: bool = False

    def __iter__(self) -> Iterator[Item]:
        return self.items
