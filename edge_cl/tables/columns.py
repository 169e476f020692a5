"""What each column of a table holds and how it writes its numbers, going by its name and its first rows."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from edge_cl.errors import quote
from edge_cl.naming import folded, match, respell, words
from edge_cl.results import Choice
from edge_cl.tables.cells import Written, as_text, is_gap, is_missing, mostly, read_number, readings, split_unit
from edge_cl.tables.clocks import counts_steadily, is_clock, is_total, numbers_in
from edge_cl.tables.records import Table, TableOptions, UnclearError

Content = Literal[
    "empty", "numbers", "categories", "sentences", "files", "lists",
    "clock", "running total", "ids", "remarks", "ignored",
]  # fmt: skip

_PLAIN = re.compile(r"-?\d{1,30}(\.\d+)?", re.ASCII)
_ID_NAME = re.compile(r"id|uuid|guid|index|idx|row|nr\.?|no\.|#|unnamed: 0")
_ID_ENDING = re.compile(r".*([ _-](?i:id)|[a-z]I[dD])")
_DIGIT = re.compile(r"\d")
_REMARK_NAMES = "remark", "remarks", "notes", "comments"


@dataclass(eq=False)
class Column:
    """Its first `cells` that are not missing. `taught` is the learner's name for it, if the learner has it."""

    name: str
    cells: list[object]
    is_nested: bool
    taught: str | None
    content: Content = "empty"

    @property
    def own_name(self) -> str:
        """Without the objects around it."""
        return self.name.rpartition(".")[2] if self.is_nested else self.name

    @property
    def word(self) -> str:
        return folded(self.own_name)

    @property
    def is_aside(self) -> bool:
        """Whether it says nothing about a sample's label."""
        return self.content in ("clock", "running total", "ids", "remarks", "ignored")

    @property
    def is_id(self) -> bool:
        """Whether it is called so."""
        return bool(_ID_NAME.fullmatch(self.word) or _ID_ENDING.fullmatch(self.name))

    @cached_property
    def is_blank(self) -> bool:
        return all(map(is_gap, self.cells))

    @cached_property
    def texts(self) -> list[str]:
        return list(map(as_text, self.cells))

    @cached_property
    def numbers(self) -> list[float]:
        return numbers_in(self.cells)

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
    ignored |= respell(names_of(columns), options.known_left_out).keys()
    for column in columns:
        # The last column may be the labels, of a table that begins with many rows of "none" or "unknown".
        if column.cells and (column is columns[-1] or not column.is_blank):
            column.content = _content(column, column.name in kept)
        column.content = "ignored" if column.name in ignored else column.content
    least = 5 if table.separator else 1  # a device's very first message may become a lesson
    for column in holding(columns, "numbers"):
        if column.name not in kept and is_total(column.own_name, column.cells, _rates(columns), least):
            column.content = "running total"


def without_clock(columns: list[Column], options: TableOptions) -> list[Column]:
    """Where names do not tell, a first column that rises evenly is a clock. A learner of as many columns keeps all."""
    is_judged = len(columns) > max(1, len(options.known_columns)) and not (options.keep_columns or columns[0].taught)
    if is_judged and counts_steadily(columns[0].numbers):
        columns[0].content = "clock"
    return [column for column in columns if column.content != "clock"]


def holding(columns: list[Column], *contents: Content) -> list[Column]:
    return [column for column in columns if column.content in contents]


def called(columns: list[Column], *names: str) -> list[Column]:
    return [column for name in names for column in columns if column.word == name]


def varied(columns: list[Column]) -> list[Column]:
    return [column for column in columns if column.distinct > 1]


def names_of(columns: list[Column]) -> list[str]:
    return [column.name for column in columns]


def _content(column: Column, is_kept: bool) -> Content:
    if mostly(isinstance(cell, list | dict) for cell in column.cells):
        return "lists"
    is_numeric = _are_numbers(column.cells)
    if not is_kept and (aside := _aside(column, is_numeric)):
        return aside
    if is_numeric:
        return "numbers"
    return "sentences" if not is_kept and _are_sentences(column) else "categories"


def _aside(column: Column, is_numeric: bool) -> Content | None:
    if column.word != "text" and is_clock(column.own_name, column.cells):
        return "clock"
    if is_numeric and any(number % 1 for number in numbers_in(column.cells[:20])):  # a measurement, by any name
        return None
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
    return not is_numeric and rows >= 20 and not _are_sentences(column) and mostly(map(_DIGIT.search, column.texts))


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
            yield column.numbers
        elif column.distinct <= 10:
            yield from ([float(text == state) for text in column.texts] for state in set(column.texts))


class NumberFormat(NamedTuple):
    """With no decimal `mark`, each cell's own counts. If it is `strict`, a cell with the other one is no number."""

    mark: str | None = None
    strict: bool = False
    unit: str = ""

    def read(self, cell: object) -> float | None:
        """The cell's finite number in the column's unit, if it is one."""
        if self.mark != "," and type(cell) is str and _PLAIN.fullmatch(cell):
            return float(cell)
        written = split_unit(cell)
        if written.unit not in ("", self.unit) and (self.unit or not written.is_certain):
            return None
        number = self._bare(written.number)
        return number * written.factor if number is not None and math.isfinite(number * written.factor) else None

    def _bare(self, cell: object) -> float | None:
        mark = self.mark or ("," if "," in str(cell) else ".")
        return readings(cell).get(mark) if self.strict else read_number(cell, mark)


Formats = dict[str, NumberFormat]


def number_formats(table: Table, columns: list[Column], used: list[Column], decimal: str | None) -> Formats:
    """What one cell leaves open, its column settles, or else the other `columns`. Doubt raises `UnclearError`."""
    marks = {column.name: _proven_mark(column) for column in holding(columns, "numbers")}
    usual, formats = next(filter(None, marks.values()), "." if table.separator in (",", None) else None), {}
    for column in used:
        where = f"the column {quote(column.name)} of {table.name}"
        written = [split_unit(cell) for cell in column.cells if not is_gap(cell)]
        if (mark := decimal or marks.get(column.name) or usual) is None:
            _refuse_doubtful_mark(where, written)
        formats[column.name] = NumberFormat(mark, bool(decimal), _unit(where, written))
    return formats


def _are_numbers(cells: list[object]) -> bool:
    written = [split_unit(cell) for cell in cells[:200] if not is_gap(cell)]
    is_unit = len({one.unit for one in written}) == 1  # seats and engines, such as 12A and 2.0TDI, end in several ways
    return mostly(((is_unit or one.is_certain) and readings(one.number) for one in written), 0.49)


def _proven_mark(column: Column) -> str | None:
    """The decimal mark of the first cell that can be read in only one way."""
    marked = (readings(split_unit(cell).number) for cell in column.cells if not str(cell).isdigit())
    return next((next(iter(values)) for values in marked if len(values) == 1), None)


def _refuse_doubtful_mark(where: str, written: list[Written]) -> None:
    """If all cells are like 1,234, a wrong guess only scales the column, which heads do not mind."""
    by_meanings = {len(set(readings(one.number).values())): one.number for one in reversed(written)}
    if 1 in by_meanings and 2 in by_meanings:
        raise UnclearError(
            f"{quote(by_meanings[2])} in {where} may have decimals or thousands.",
            "Give --decimal '.' or --decimal ','.",
            [Choice("A point is the decimal mark", {"decimal": "."}), Choice("A comma is", {"decimal": ","})],
        )


def _unit(where: str, written: list[Written]) -> str:
    units = [one.unit for one in written]
    found = ({one.unit for one in written if one.is_certain or len(set(units)) == 1}) - {""}
    # Beside bare numbers, a dashboard's K is for thousands.
    if len(found) > 1 or (found == {"K"} and "" in units):
        raise UnclearError(
            f"The cells of {where} are in several units: {quote(sorted(set(units)))}.",
            "Write it in one unit, or leave it out with --ignore-column.",
        )
    return min(found, default="")
