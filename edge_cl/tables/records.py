"""What the readers of tables are told, and what they give."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

JSON_SUFFIXES = ".jsonl", ".ndjson", ".json"
TABLE_SUFFIXES = ".csv", ".tsv", *JSON_SUFFIXES


@dataclass(frozen=True, slots=True, kw_only=True)
class TableOptions:
    """What is None is worked out from the table. `known_labels` and `known_columns` are a learner's own."""

    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header_line: int | None = None
    label_column: str | None = None
    text_column: str | None = None
    group_column: str | None = None
    ignore_columns: Sequence[str] = ()
    known_labels: Sequence[str] = ()
    known_columns: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Record:
    """One row of a table, before it is known which columns matter. Cells are text, or any JSON value."""

    file: str
    number: int
    cells: dict[str, object]
    problem: str | None = None
    unit: str = "line"

    @property
    def origin(self) -> str:
        return f"{self.file} {self.unit} {self.number}"


@dataclass(frozen=True, slots=True)
class Table:
    """The names of the `columns`, the first rows to judge them by, and all rows.

    A table that is not `named` has no header, and its columns are numbered from 1. `nested` columns were inside a JSON
    object. `notes` tell the user what was assumed, and grow while rows are read. A `short` table is all in its `head`.
    """

    name: str
    columns: list[str]
    head: list[Record]
    records: Iterator[Record]
    notes: list[str]
    named: bool = True
    separator: str = ","
    nested: frozenset[str] = frozenset()
    short: bool = False
