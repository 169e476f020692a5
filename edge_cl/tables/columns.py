"""What each column of a table holds, going by its name and its first rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from edge_cl.errors import quote
from edge_cl.tables.cells import as_text, is_gap, is_missing, mostly
from edge_cl.tables.clocks import is_clock, is_total, numbers_in
from edge_cl.tables.names import folded, match, words
from edge_cl.tables.numbers import NumberFormat, are_numbers, number_format, proven_mark
from edge_cl.tables.records import Table, TableOptions

Content = Literal[
    "nothing", "numbers", "categories", "sentences", "files", "lists",
    "clock", "running total", "ids", "remarks", "ignored",
]  # fmt: skip
ASIDE: tuple[Content, ...] = "clock", "running total", "ids", "remarks", "ignored"
"""These say nothing about a sample's label."""

_ID_NAME = re.compile(r"id|uuid|guid|index|idx|row|nr\.?|no\.|#|unnamed: 0")
_ID_ENDING = re.compile(r".*([ _-](?i:id)|[a-z]I[dD])")
_REMARK_NAMES = "remark", "remarks", "notes", "comments"


@dataclass(eq=False)
class Column:
    """Its first `cells` that are not missing. `taught` is the learner's name for it, if the learner has it."""

    name: str
    cells: list[object]
    is_nested: bool
    taught: str | None
    content: Content = "nothing"

    @property
    def own_name(self) -> str:
        """Without the objects around it."""
        return self.name.rpartition(".")[2] if self.is_nested else self.name

    @property
    def word(self) -> str:
        return folded(self.own_name)

    @property
    def is_id(self) -> bool:
        """Whether it is called so."""
        return bool(_ID_NAME.fullmatch(self.word) or _ID_ENDING.fullmatch(self.name))

    @cached_property
    def texts(self) -> list[str]:
        return list(map(as_text, self.cells))

    @cached_property
    def distinct(self) -> int:
        return len(set(self.texts))


def describe(table: Table, options: TableOptions) -> list[Column]:
    """Columns that the learner has, or that the user keeps, are never set aside."""
    cells: dict[str, list[object]] = {name: [] for name in table.columns}
    for record in table.head:
        for name, cell in record.cells.items() if not record.problem else ():
            if not is_missing(cell):
                cells[name].append(cell)
    taught = match(cells, options.known_columns) if table.named else {}
    columns = [Column(name, cells[name], not table.separator and "." in name, taught.get(name)) for name in cells]
    _judge(columns, table, options, kept={*taught, *map(table.find, options.keep_columns)})
    return columns


def _judge(columns: list[Column], table: Table, options: TableOptions, kept: set[str]) -> None:
    ignored = set(map(table.find, filter(None, (*options.ignore_columns, options.group_column))))
    for column in columns:
        # The last column may be the labels, of a table that begins with many rows of "none" or "unknown".
        if column.cells and (column is columns[-1] or not all(map(is_gap, column.cells))):
            column.content = _content(column, column.name in kept)
        column.content = "ignored" if column.name in ignored else column.content
    for column in holding(columns, "numbers"):
        if column.name not in kept and is_total(column.name, column.cells, _rates(columns)):
            column.content = "running total"


def holding(columns: list[Column], *contents: Content) -> list[Column]:
    return [column for column in columns if column.content in contents]


def varied(columns: list[Column]) -> list[Column]:
    return [column for column in columns if column.distinct > 1]


def names_of(columns: list[Column]) -> list[str]:
    return [column.name for column in columns]


def number_formats(table: Table, columns: list[Column], used: list[Column], decimal: str | None) -> list[NumberFormat]:
    """The format of each `used` column. The others may prove the table's decimal mark."""
    marks = (proven_mark(column.cells) for column in holding(columns, "numbers"))
    usual = next(filter(None, marks), "." if table.separator in (",", None) else None)
    return [number_format(f"the column {quote(one.name)} of {table.name}", one.cells, usual, decimal) for one in used]


def _content(column: Column, is_kept: bool) -> Content:
    if mostly(isinstance(cell, list | dict) for cell in column.cells):
        return "lists"
    is_numeric = are_numbers(column.cells)
    if not is_kept and (aside := _aside(column, is_numeric)):
        return aside
    if is_numeric:
        return "numbers"
    return "sentences" if not is_kept and _are_sentences(column) else "categories"


def _aside(column: Column, is_numeric: bool) -> Content | None:
    if is_clock(column.own_name, column.cells):
        return "clock"
    if column.word in _REMARK_NAMES or (words(column.name)[1:][-1:] == ["unit"] and column.distinct == 1):
        return "remarks"
    return "ids" if _are_ids(column, is_numeric) else None


def _are_ids(column: Column, is_numeric: bool) -> bool:
    """Those that never repeat, and are called so, or are many codes."""
    rows = len(column.cells)
    if _ID_NAME.fullmatch(column.word):
        return column.distinct > 0.9 * rows
    if column.distinct < rows or rows < 10 or column.is_id:
        return column.distinct == rows >= 10
    return not is_numeric and rows >= 20 and not _are_sentences(column) and mostly(map(_has_digit, column.texts))


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _are_sentences(column: Column) -> bool:
    # Scripts that are written without spaces say in a character what others say in a short word.
    are_long = (
        len(text.split()) > 2 or len(text.encode(errors="replace")) > 2 * len(text) + 5 for text in column.texts
    )
    return column.distinct > 0.3 * len(column.cells) and mostly(are_long)


def _rates(columns: list[Column]) -> Iterator[list[float]]:
    """What a meter may be counting: a reading, or the time in one of a few states."""
    for column in holding(columns, "numbers", "categories")[:50]:
        if column.content == "numbers":
            yield numbers_in(column.cells)
        elif column.distinct <= 10:
            yield from ([float(text == state) for text in column.texts] for state in set(column.texts))
