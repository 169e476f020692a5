"""What the readers of folders and tables are told, and what they give."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import NamedTuple

from edge_cl.results import Choice
from edge_cl.tables.records import TableOptions
from edge_cl.types import Kind, Label, Sample, Task


@dataclass(slots=True)
class Findings:
    """What the user is told. The `summary` is the schema in words, and `notes` are remarks that come up later."""

    summary: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)

    def tell(self, *lines: str) -> None:
        self.summary += [line for line in lines if line not in self.summary]


@dataclass(frozen=True, slots=True, kw_only=True)
class Reading(TableOptions):
    """How to read. What is None is inferred from the data, and added to the `findings`.

    `label` is given to every item. Data that is not `labelled`, or has such a `label`, needs no column or sub-folders
    for labels. Recordings are cut into windows of `window` samples, one every `stride`; a learner's lessons had about
    `known_window`.
    """

    kind: Kind | None = None
    task: Task = "classify"
    labelled: bool = True
    label: str | None = None
    label_level: int | None = None
    exact_labels: bool = False
    lines: bool = False
    window: int | None = None
    stride: int | None = None
    known_window: int | None = None
    findings: Findings = field(default_factory=Findings)

    @property
    def needs_labels(self) -> bool:
        """Whether the labels must be found in the data."""
        return self.labelled and self.label is None


class Item(NamedTuple):
    """One sample and where it is from. `columns` has all of its row as written. One with a `problem` is unusable."""

    origin: str
    sample: Sample = None
    label: Label | None = None
    columns: Mapping[str, object] = MappingProxyType({})
    problem: str | None = None


@dataclass(slots=True)
class Data:
    """Items of one kind, read as they are asked for, once.

    `total` is about how many there are, and `first_labels` a look ahead. `live` data comes from a pipe, and may keep
    its reader waiting. `single` data is one sample that was named by itself.
    """

    kind: Kind
    items: Iterator[Item]
    total: int | None = None
    first_labels: Sequence[str] = ()
    live: bool = False
    single: bool = False
    findings: Findings = field(default_factory=Findings)

    def __iter__(self) -> Iterator[Item]:
        return self.items
