"""A table's schema: which columns are the labels, which make the sample, and of what kind that is."""

import re
from collections import defaultdict
from itertools import takewhile
from os.path import commonprefix

from edge_cl.datasets.bundles import File
from edge_cl.datasets.files import file_kind, folder_of, named_file
from edge_cl.datasets.items import Reading
from edge_cl.errors import InputError, quote
from edge_cl.kinds.files import FILE_KINDS, sniff
from edge_cl.naming import words
from edge_cl.results import Choice
from edge_cl.tables.cells import as_text, mostly, read_number
from edge_cl.tables.clocks import numbers_in
from edge_cl.tables.columns import Column, called, describe, holding, names_of, number_formats, varied, without_clock
from edge_cl.tables.lines import HEAD_LINES
from edge_cl.tables.logs import hide_readings
from edge_cl.tables.records import (
    LABEL_NAMES,
    LIKELY_LABEL_NAMES,
    SPLITS,
    TEXT_NAMES,
    Table,
    UnclearError,
    suggests_labels,
)
from edge_cl.types import Kind

_KIND_OF_KEY: dict[str, Kind] = {"row": "row", "vector": "vector", "embedding": "vector", "motion": "motion"}
_FEW_READINGS = 16  # a longer list by itself is an encoder's vector
_PROVENANCE = {"source", "device", "host", "user", "language", "lang", "locale", "take"}


class Schema:
    """Judges a table by its first rows, or raises `InputError` if that would be a guess.

    The sample is in the one column `whole`, or else is the row of those `used`. Files are named from the `folder`.
    """

    def __init__(self, table: Table, reading: Reading, beside: File) -> None:
        self.table, self._reading, self.columns = table, reading, describe(table, reading)
        self.folder = self._find_files(beside)
        text = self._named(reading.text_column)
        self.labels = self._named(reading.label_column) or _Labels(table, self._without(text), reading).columns
        self.kind, self.whole = ("text", text[0]) if text else self._sample(self._without(self.labels))
        self.used = [] if self.whole else self._row()
        self.left_out = [column for column in self._without(self.labels + self.used) if column is not self.whole]
        self.formats = number_formats(table, self.columns, self._written_numbers(), reading.decimal)
        self.choices = _label_choices(self._without(self.labels)) if reading.needs_labels else []
        if reading.needs_labels and not reading.label_column and 3 < len(table.head) < HEAD_LINES // 2:
            self._refuse_one_label(self.labels[0])  # A longer table may be sorted by label.

    def summary(self) -> list[str]:
        parts = defaultdict(list, Labels=names_of(self.labels))
        parts[self.kind.capitalize()] += [self.whole.name] if self.whole else []
        for column in self.used:
            unit = self.formats[column.name].unit if column.name in self.formats else ""
            parts[column.content.capitalize()].append(column.name + f" ({unit})" * bool(unit))
        parts["Left out"] = [one.name + f" ({one.content})" * one.is_aside for one in self.left_out]
        form = self.table.form + ", with decimal commas" * any(one.mark == "," for one in self.formats.values())
        listed = {part: ", ".join(names[:20]) + ", …" * bool(names[20:]) for part, names in parts.items() if names}
        return [f"Read as {form}", *map(": ".join, listed.items())]

    def _refuse_one_label(self, label: Column) -> None:
        """A last column that never changes is no label, if a column of words that does is unused or named like one."""
        rivals = self.left_out + [column for column in self.used if suggests_labels(column.name)]
        is_known = suggests_labels(label.name) or set(label.texts) <= set(self._reading.known_labels)
        if label.distinct == 1 and not is_known and (rivals := varied(holding(rivals, "categories", "lists"))):
            cause = f"{quote(label.name)} in {self.table.name} would give every row the label {quote(label.texts[0])}."
            raise _other_labels(cause, label, rivals)

    def _named(self, option: str | None) -> list[Column]:
        name = option and self.table.find(option)
        return [column for column in self.columns if column.name == name]

    def _without(self, taken: list[Column]) -> list[Column]:
        names = set(names_of(taken))
        return [column for column in self.columns if column.name not in names]

    def _find_files(self, beside: File) -> File | None:
        for column in holding(self.columns, "categories", "ids", "sentences"):
            if not (column.taught or self._reading.text_column) and (folder := folder_of(column.texts[:20], beside)):
                column.content = "files"
                return folder
        return None

    def _sample(self, rest: list[Column]) -> tuple[Kind, Column | None]:
        """The kind of sample, and the column that holds it unless it is the whole row."""
        wanted, useful = self._reading.kind, [column for column in rest if not column.is_aside]
        if found := self._in_files(useful) or _in_list(useful, wanted):
            return found
        self.folder = None
        if self._reading.labelled and wanted != "text" and not called(rest, *TEXT_NAMES):
            _refuse_hidden_samples(self.table, rest)
        if wanted in ("row", "vector", "motion"):
            return wanted, None
        text = self._text(useful or [one for one in holding(rest, "remarks", "ids") if not one.is_id])
        return ("text", text) if text else ("row", None)

    def _in_files(self, useful: list[Column]) -> tuple[Kind, Column] | None:
        for column in holding(useful, "files"):
            assert self.folder
            kind = next(filter(None, (file_kind(named_file(self.folder, name)) for name in column.texts)))
            # Beside a text or readings, the name of a text file or a table only tells where they are from.
            if self._reading.kind in (None, kind, *FILE_KINDS) and (kind in FILE_KINDS or len(useful) == 1):
                return kind, column
        return None

    def _text(self, useful: list[Column]) -> Column | None:
        """The column that is called so, or the only one of words."""
        must, sentences = self._reading.kind == "text", holding(useful, "sentences")
        numbers = [] if must else holding(useful, "numbers") or holding(useful, "lists") * (not sentences)
        # Beside readings, a "message" that is always one of a few words is a state.
        states = [one for one in holding(useful, "categories") if numbers and one.distinct < 0.2 * len(one.cells)]
        rivals = numbers + [one for one in states if one.word != "text"]
        named = [column for column in called(useful, *TEXT_NAMES) if column not in rivals or len(useful) == 1]
        found = sentences or holding(useful, "categories", "ids", "remarks")
        if named or (len(found) == 1 and not numbers):
            return (named + found)[0]
        if must or sentences:
            raise UnclearError(
                f"It is not clear which of {quote(self.table.columns, 200)} in {self.table.name} is the text.",
                "Name it with --text-column; or, for a row of readings, leave sentences out with --ignore-column.",
                [Choice(f"The text is in {quote(name)}", {"text_column": name}) for name in names_of(found)[:8]],
            )
        return None

    def _row(self) -> list[Column]:
        if lists := set(names_of(holding(self._without(self.labels), "lists"))):
            self.table = self.table.spread(lists)
            self.columns = describe(self.table, self._reading)
        rest = self._without(self.labels)
        used = [one for one in holding(rest, "numbers", "categories", "empty") if not _repeats(one, self.labels)]
        if not used:
            raise UnclearError(
                f"{self.table.name} has no column to learn from among {quote(self.table.columns, 200)}. It needs text "
                "or numbers beside the label; dates and ids do not count, and files' names need their endings.",
                "Check --separator, name one in --keep-column, or give all rows one --label.",
            )
        return self._asked(used if self.table.named else without_clock(used, self._reading))

    def _asked(self, used: list[Column]) -> list[Column]:
        """What the learner was never taught is no part of a question, and so cannot refuse it."""
        taught = len(self._reading.known_columns)
        if not self.table.named and not self._reading.needs_labels and 0 < taught == len(used) - 1:
            return used[:-1]  # without the label
        return used if self._reading.labelled else [column for column in used if column.taught] or used

    def _written_numbers(self) -> list[Column]:
        """JSON has no locale, so its taught columns are left to the learner, as a request's are."""
        columns = self.used + self.labels * (self._reading.task == "regress")
        is_json = self.table.form.startswith("JSON")
        return [one for one in holding(columns, "numbers", "running total", "clock") if not (one.taught and is_json)]


def _in_list(useful: list[Column], wanted: Kind | None) -> tuple[Kind, Column] | None:
    """A list is the sample if its key says so, if it is a window, or if it is long and alone."""
    for column in holding(useful, "lists") if wanted != "text" else ():
        written, is_alone = str(column.cells[0]), len(useful) == 1
        if wanted == "motion" or (is_alone and written.startswith("[[")):
            return "motion", column
        is_vector = is_alone and (wanted == "vector" or written.count(",") >= _FEW_READINGS)
        if is_vector or column.word in _KIND_OF_KEY:
            return wanted if wanted in ("row", "vector") else _KIND_OF_KEY.get(column.word, "vector"), column
    return None


def _repeats(column: Column, labels: list[Column]) -> bool:
    """Whether it is a "label_id" beside the "label". Learned, it would give every answer away."""
    own, *theirs = (set(words(one.name)) - {"id", "name", "code", "text", "index"} for one in (column, *labels))
    return bool(own) and theirs == [own] and not column.taught and column.distinct == labels[0].distinct > 1


def _refuse_hidden_samples(table: Table, rest: list[Column]) -> None:
    """Files that are not there, and numbers in a form that is not read, would pass for ids or words."""
    for column in (one for one in holding(rest, "ids", "categories", "sentences") if not one.taught):
        where, first = f"The column {quote(column.name)} of {table.name}", column.texts[0]
        if "." in first and sniff(b"", first[first.rindex(".") :]):
            raise UnclearError(
                f"{where} names files that are not there, such as {quote(first)}.", "Or --ignore-column."
            )
        if not column.is_id and hide_readings(column.texts):
            cause = f"{where} has readings inside text, as in {quote(first)}. Give each a column of its own."
            raise UnclearError(cause, "Or name it in --ignore-column or --text-column.")


class _Labels:
    """Finds the one column of the labels, or one-hot `columns` that are named after them, or none if none is needed."""

    def __init__(self, table: Table, columns: list[Column], reading: Reading) -> None:
        self._table, self._reading = table, reading
        self._among = [column for column in columns if column.content != "ignored"]
        self.columns = self._inferred() if reading.needs_labels else called(self._among, "label")[:1]
        if reading.labelled:
            self._refuse_one_reading_a_row()
        if reading.needs_labels and len(self.columns) == 1 and reading.task == "classify":
            self._refuse_measurements(self.columns[0])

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
        flags = list(takewhile(lambda one: set(map(flag, one.cells)) <= {0, 1}, candidates[::-1]))[::-1]
        # Among readings, two flags may just as well be a switch and the lamp that it puts out.
        has_readings = len(holding(candidates, "numbers")) > len(flags)
        least = 3 if has_readings and not shared_start(names_of(flags)) else 2
        for hot in (flags[start:] for start in range(min(len(flags) - least + 1, 20) * self._table.named)):
            if mostly((sum(bool(flag(row.cells.get(one.name))) for one in hot) == 1 for row in self._table.head), 0.85):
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
                _label_choices(flags),
            )

    def _refuse_one_reading_a_row(self) -> None:
        """Home Assistant and time-series databases export so: one column names the sensor, and one has its reading."""
        named = holding(self._among, "categories")
        exported = [one for one in called(named, "entity_id", "statistic_id", "_field") if not one.taught]
        is_bare = len(self._among) == 3 and holding(self._among, "clock") and called(self.columns, "value")
        sensors = varied(exported) if called(self.columns, *LIKELY_LABEL_NAMES) else named if is_bare else exported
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
        are_rare = label.word not in LIKELY_LABEL_NAMES and len(new) > 0.7 * len(label.cells)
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
    choices = _label_choices([column for column in among if column is not label]) + _label_choices([label])
    likeliest = choices[0].options["label_column"] if choices else label.name
    remedy += f"Name the labels' column, even if it is this one, as in --label-column {quote(likeliest)}."
    return UnclearError(cause, remedy, choices)


def _label_choices(columns: list[Column]) -> list[Choice]:
    others = varied(holding(columns, "categories", "numbers"))
    others.sort(key=lambda one: (not suggests_labels(one.name), one.content == "numbers", one.distinct))
    return [Choice(f"The labels are in {quote(one.name)}", {"label_column": one.name}) for one in others[:8]]


def flag(cell: object) -> float | None:
    """A cell of a one-hot column, as a number."""
    return {"true": 1.0, "false": 0.0}.get(as_text(cell).lower(), read_number(cell))


def shared_start(names: list[str]) -> str:
    """What one-hot columns have before their labels.

    >>> shared_start(["cats.lamp", "cats.lock"]), shared_start(["light_on", "light_off"])
    ('cats.', '')
    """
    start = re.sub(r"[^._]*$", "", commonprefix(names))  # noqa: RUF071
    return start if start.endswith(".") or suggests_labels(start) else ""
