"""What each column of a table holds, going by its name and its first rows."""

import re
from pathlib import Path
from typing import Literal

from edge_cl.datasets.files import Finder
from edge_cl.datasets.items import Reading
from edge_cl.tables.cells import as_text, folded, is_missing, mostly, words
from edge_cl.tables.clocks import counts_steadily, is_clock
from edge_cl.tables.header import ID_NAME, ignored_columns
from edge_cl.tables.numbers import are_numbers, is_unavailable
from edge_cl.tables.records import Table

Content = Literal[
    "nothing", "numbers", "categories", "sentences", "clock", "ids", "remarks", "files", "lists", "objects"
]

REMARK_NAMES = "remark", "remarks", "notes", "comments"
_ID_ENDING = re.compile(r".*([ _-](?i:id)|[a-z]I[dD])")


class Columns:
    """The `cells` that are not missing and the `contents` of the columns that the user has not left out."""

    def __init__(self, table: Table, reading: Reading, folder: Path) -> None:
        self.table, self.finder = table, Finder(folder)
        self.rows = [record.cells for record in table.head if not record.problem]
        self.known = {folded(column) for column in reading.known_columns} if table.named else set()
        self.cells = {name: [row[name] for row in self.rows if not is_missing(row.get(name))] for name in table.columns}
        self.contents = {column: self._content(column) for column in table.columns}
        ignored = ignored_columns(table, reading)
        self.names = [column for column in table.columns if column not in ignored]
        if not table.named and self._begins_with_clock(reading):
            self.contents[self.names[0]] = "clock"

    def holding(self, among: list[str], *contents: Content) -> list[str]:
        return [column for column in among if self.contents[column] in contents]

    def distinct(self, column: str) -> int:
        return len(set(map(as_text, self.cells[column])))

    def varied(self, among: list[str]) -> list[str]:
        return [column for column in among if self.distinct(column) > 1]

    def is_id(self, column: str) -> bool:
        """Whether a column is called so."""
        return bool(ID_NAME.fullmatch(self.word(column)) or _ID_ENDING.fullmatch(column))

    def word(self, column: str) -> str:
        """What a column is called, without the objects around it."""
        return folded(column.rpartition(".")[2] if column in self.table.nested else column)

    def _content(self, column: str) -> Content:
        cells, word = self.cells[column], self.word(column)
        if not cells or (column != self.table.columns[-1] and all(map(is_unavailable, cells))):
            return "nothing"
        if mostly(isinstance(cell, list) for cell in cells):
            return "lists"
        if mostly(isinstance(cell, dict) for cell in cells):
            return "objects"
        numbers = are_numbers(cells)
        if folded(column) in self.known:
            return "numbers" if numbers else "categories"
        if is_clock(column.rpartition(".")[2] if column in self.table.nested else column, cells):
            return "clock"
        texts = list(map(as_text, cells))
        if word in REMARK_NAMES or (len(set(texts)) == 1 and not numbers and _names_unit(column)):
            return "remarks"
        if not numbers and self.finder.finds(texts[:20]):
            return "files"
        distinct = len(set(texts)) / len(texts)
        if ID_NAME.fullmatch(word) and distinct > 0.9:
            return "ids"
        if _ID_ENDING.fullmatch(column) and distinct == 1 and len(texts) >= 10:
            return "ids"
        if numbers:
            return "numbers"
        # Scripts that are written without spaces say in a character what others say in a short word.
        if distinct > 0.3 and mostly(len(text.split()) > 2 or len(text.encode()) > 2 * len(text) + 5 for text in texts):
            return "sentences"
        coded = mostly(re.search(r"\d", text) for text in texts)
        return "ids" if distinct == 1 and len(texts) >= 20 and coded else "categories"

    def _begins_with_clock(self, reading: Reading) -> bool:
        """Without a header, only even steps give a clock away. A learner that was taught as many columns keeps all."""
        numeric = self.holding(self.names[: -1 if reading.needs_labels else None], "numbers")
        others = len(self.holding(self.names, "numbers", "categories")) - 1 - reading.needs_labels
        if not numeric or numeric[0] != self.names[0] or others < max(1, len(reading.known_columns)):
            return False
        return counts_steadily(self.cells[numeric[0]])


def _names_unit(column: str) -> bool:
    parts = words(column)
    return len(parts) > 1 and not {"unit", "units"}.isdisjoint(parts)
