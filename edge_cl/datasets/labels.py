"""Which of a table's columns hold its labels, whether those make sense, and each row's label."""

import re
from itertools import takewhile
from os.path import commonprefix

from edge_cl.datasets.items import Reading
from edge_cl.errors import InputError, quote
from edge_cl.naming import words
from edge_cl.results import Choice
from edge_cl.tables.cells import as_text, mostly, read_number
from edge_cl.tables.clocks import numbers_in
from edge_cl.tables.columns import Column, Formats, called, holding, names_of, varied
from edge_cl.tables.lines import HEAD_LINES
from edge_cl.tables.records import LABEL_NAMES, LIKELY_LABELS, SPLITS, TEXT_NAMES, Table, UnclearError, suggests_labels
from edge_cl.types import Label

_PROVENANCE = {"source", "device", "host", "user", "language", "lang", "locale", "take"}
_WAYS_TO_WRITE = {"id", "name", "code", "text", "index"}


class Labels:
    """The one column of the labels, or one-hot `columns` that are named after them, or none if none is needed."""

    def __init__(self, table: Table, among: list[Column], reading: Reading, given: list[Column]) -> None:
        self._table, self._reading = table, reading
        self._among = [column for column in among if column.content != "ignored"]
        self.columns = given or self._found()
        # A list of one label, as pandas writes it into a CSV.
        self._are_lists = mostly(re.fullmatch(r"\['[^']+'\]", text) for one in self.columns for text in one.texts)

    def read(self, cells: dict[str, object], formats: Formats) -> Label:
        cell, form = self._cell(cells), formats.get(self.columns[0].name)
        if form and (number := form.read(cell)) is not None:
            return number
        text = as_text(cell)
        return text[2:-2] if self._are_lists and text[:2] == "['" and text not in self._reading.known_labels else text

    def repeated_by(self, column: Column) -> bool:
        """Whether it is a "label_id" beside the "label". Learned, it would give every answer away."""
        own, *theirs = (set(words(one.name)) - _WAYS_TO_WRITE for one in (column, *self.columns))
        return bool(own) and theirs == [own] and not column.taught and column.distinct == self.columns[0].distinct > 1

    def refuse_constant(self, left_out: list[Column], used: list[Column]) -> None:
        """A last column that never changes is no label, if a column of words that does is unused or named like one."""
        label = self.columns[0]
        rivals = varied(holding(left_out + [one for one in used if suggests_labels(one.name)], "categories", "lists"))
        is_meant = self._reading.label_column or set(label.texts) <= set(self._reading.known_labels)
        is_whole = 3 < len(self._table.head) < HEAD_LINES // 2  # a longer table may be sorted by label
        if label.distinct == 1 and rivals and is_whole and not (is_meant or suggests_labels(label.name)):
            cause = f"{quote(label.name)} in {self._table.name} would give every row the label {quote(label.texts[0])}."
            raise _other_labels(cause, label, rivals)

    def _cell(self, cells: dict[str, object]) -> object:
        cell = cells.get(self.columns[0].name)
        if self.columns[1:]:
            cell = [name.removeprefix(_shared_start(names_of(self.columns))) for name in _marked(cells, self.columns)]
        if isinstance(cell, dict) or (isinstance(cell, list) and cell[1:]):
            raise InputError(f"The label is {quote(cell)}. Give each sample one label.")
        return next(iter(cell), None) if isinstance(cell, list) else cell

    def _found(self) -> list[Column]:
        columns = self._inferred() if self._reading.needs_labels else called(self._among, "label")[:1]
        if self._reading.labelled:
            self._refuse_one_reading_a_row(columns)
        if self._reading.needs_labels and len(columns) == 1 and self._reading.task == "classify":
            self._refuse_measurements(columns[0])
        return columns

    def _inferred(self) -> list[Column]:
        candidates = self._candidates()
        named = [column for column in called(self._among, *LABEL_NAMES) if self._is_meant(column, candidates)]
        if not (label := named[:1] or self._one_hot(candidates) or candidates[-1:]) or len(self._among) < 2:
            remedy = f"Name one of {quote(self._table.columns)} in --label-column, give --label, or --separator."
            raise UnclearError(f"{self._table.name} has no column of labels.", remedy)
        return label

    def _candidates(self) -> list[Column]:
        """What is plainly no label is passed over, so that remarks or a time at the end of the row do no harm."""
        filled = holding(self._among, "numbers", "categories", "sentences", "ids", "running total")
        filled = [column for column in filled if not column.taught and column.word not in TEXT_NAMES]
        plain = [column for column in filled if not self._is_bookkeeping(column)]
        if any(suggests_labels(last.name) or last.content == "categories" for last in plain[-1:]):
            return plain
        return filled

    def _is_bookkeeping(self, column: Column) -> bool:
        """Whether a column tells how a data set was made. Where a sample is from may also be what is to be learned."""
        name = " ".join(word for word in words(column.word) if word not in ("id", "name"))
        if name in _PROVENANCE:
            return column.distinct == 1 or any(map(suggests_labels, names_of(self._among)))
        is_aside = name in ("annotator", "fold", "confidence", "lead time") and self._reading.task == "classify"
        is_split = name in ("split", "set") and column.texts[0].lower() in SPLITS
        return is_aside or is_split or column.is_nested or column.content in ("ids", "sentences")

    def _is_meant(self, named: Column, candidates: list[Column]) -> bool:
        """A "class" that a learner has been taught as a feature stays one, and a "target" may be a thermostat's."""
        if named.word == "label" or named.taught or named.content == "empty":
            return named.word == "label"
        is_amount = named.word == "target" and named.content == "numbers"
        return is_amount if self._reading.task == "regress" else not is_amount or candidates[-1].content == "numbers"

    def _one_hot(self, candidates: list[Column]) -> list[Column]:
        """The columns of 0 and 1 at the end, if mostly one of them is set in a row."""
        flags = list(takewhile(lambda one: set(map(_flag, one.cells)) <= {0, 1}, candidates[::-1]))[::-1]
        # Among readings, two flags may just as well be a switch and the lamp that it puts out.
        has_readings = len(holding(candidates, "numbers")) > len(flags)
        least = 3 if has_readings and not _shared_start(names_of(flags)) else 2
        for hot in (flags[start:] for start in range(min(len(flags) - least + 1, 20) * self._table.named)):
            if mostly((len(_marked(row.cells, hot)) == 1 for row in self._table.head), 0.85):
                return hot if len(hot) < len(self._among) and (hot == flags or hot[2:]) else []
        self._refuse_several_labels(varied(flags))
        return []

    def _refuse_several_labels(self, flags: list[Column]) -> None:
        """Flags beside a file or a text are no part of the sample. Two beside a text may be a remark and the label."""
        has_text = holding(self._among, "sentences") or called(self._among, *TEXT_NAMES)
        if (flags[1:] and holding(self._among, "files")) or (flags[2:] and has_text):
            raise UnclearError(
                f"The rows of {self._table.name} mark any number of {quote(names_of(flags), 200)} as their labels.",
                f"Teach a learner for each, as in --label-column {quote(flags[-1].name)}.",
                label_choices(flags),
            )

    def _refuse_one_reading_a_row(self, labels: list[Column]) -> None:
        """Home Assistant and time-series databases export so: one column names the sensor, and one has its reading."""
        named = holding(self._among, "categories")
        exported = [one for one in called(named, "entity_id", "statistic_id", "_field") if not one.taught]
        is_bare = len(self._among) == 3 and holding(self._among, "clock") and called(labels, "value")
        sensors = varied(exported) if called(labels, *LIKELY_LABELS) else named if is_bare else exported
        if sensors and called(self._among, "_value", "value", "state", "mean"):
            cause = (
                f"{self._table.name} has one reading a row, of the sensor in {quote(sensors[0].name)}, and no labels."
            )
            raise UnclearError(f"{cause} Pivot it to a column a sensor, and a label.", "Or give --label-column.")

    def _refuse_measurements(self, label: Column) -> None:
        """Labels that hardly ever repeat, or have decimals, are measurements, ids or the text itself."""
        new = set(label.texts) - set(self._reading.known_labels)
        numbers = numbers_in(list(new)) if label.content in ("numbers", "running total") else []
        are_amounts = any(number % 1 for number in numbers)
        are_rare = label.word not in LIKELY_LABELS and len(new) > 0.7 * len(label.cells)
        # Digits and ratings aside, numbers are doubted where words could be the labels, and the sooner the likelier.
        rivals = names_of(varied(holding(self._among, "categories")))
        rivals *= not (set(numbers) <= set(range(11)) or suggests_labels(label.name))
        least = 2 if any(are_amounts or suggests_labels(name) for name in rivals) else 10
        least = min(least, 4) if are_amounts and are_rare else least
        if len(new) >= least and any([are_rare, are_amounts, rivals]):
            cause = f"{quote(label.name)} in {self._table.name} would give {len(new):,} labels"
            cause += f" in {len(label.cells):,} rows."
            raise _other_labels(cause, label, self._among, "For amounts, give --task regress. Or give one --label. ")


def _other_labels(cause: str, label: Column, among: list[Column], remedy: str = "") -> InputError:
    choices = label_choices([column for column in among if column is not label]) + label_choices([label])
    likeliest = choices[0].options["label_column"] if choices else label.name
    remedy += f"Name the labels' column, even if it is this one, as in --label-column {quote(likeliest)}."
    return UnclearError(cause, remedy, choices)


def label_choices(columns: list[Column]) -> list[Choice]:
    others = varied(holding(columns, "categories", "numbers"))
    others.sort(key=lambda one: (not suggests_labels(one.name), one.content == "numbers", one.distinct))
    return [Choice(f"The labels are in {quote(one.name)}", {"label_column": one.name}) for one in others[:8]]


def _marked(cells: dict[str, object], flags: list[Column]) -> list[str]:
    return [column.name for column in flags if _flag(cells.get(column.name))]


def _flag(cell: object) -> float | None:
    """A cell of a one-hot column, as a number."""
    return {"true": 1.0, "false": 0.0}.get(as_text(cell).lower(), read_number(cell))


def _shared_start(names: list[str]) -> str:
    """What one-hot columns have before their labels.

    >>> _shared_start(["cats.lamp", "cats.lock"]), _shared_start(["light_on", "light_off"])
    ('cats.', '')
    """
    start = re.sub(r"[^._]*$", "", commonprefix(names))  # noqa: RUF071
    return start if start.endswith(".") or suggests_labels(start) else ""
