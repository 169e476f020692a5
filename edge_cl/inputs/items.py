"""What the readers of folders and tables are told, and what they give."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from edge_cl.types import Kind, Label, Sample, Task


@dataclass(frozen=True, slots=True)
class Reading:
    """How to read. What is None is worked out from the data.

    `known_labels` and `known_columns` are a learner's own, whose spelling the data takes on. `label` is given to every
    item. Data that is not `labelled`, or has such a `label`, needs no column or sub-folders for labels.
    """

    kind: Kind | None = None
    task: Task = "classify"
    labelled: bool = True
    label: str | None = None
    exact_labels: bool = False
    known_labels: Sequence[str] = ()
    known_columns: Sequence[str] = ()
    label_column: str | None = None
    text_column: str | None = None
    ignore_columns: Sequence[str] = ()
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header_line: int | None = None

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


@dataclass(frozen=True, slots=True)
class Record:
    """One row of a table, before it is known which columns matter. Cells are text, or any JSON value."""

    origin: str
    cells: dict[str, object]
    problem: str | None = None


@dataclass(frozen=True, slots=True)
class Table:
    """The columns' `names`, the first rows to judge them by, and all rows.

    A table that is not `named` has no header, and its columns are numbered from 1.
    """

    names: list[str]
    head: list[Record]
    records: Iterator[Record]
    named: bool = True
    separator: str = ","
