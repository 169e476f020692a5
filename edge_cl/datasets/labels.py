"""Which of a table's columns holds the labels. Where the answer would make no sense, reading stops."""

import re
from itertools import takewhile
from os.path import commonprefix

from edge_cl.datasets.columns import REMARK_NAMES, Columns
from edge_cl.datasets.items import Reading
from edge_cl.datasets.layout import SPLITS
from edge_cl.errors import InputError, quote
from edge_cl.tables.cells import as_text, folded, mostly, read_number, words
from edge_cl.tables.header import LABEL_NAMES, LIKELY_LABEL_NAMES, TEXT_NAMES, find_column, suggests_labels
from edge_cl.tables.units import split_unit

_ENOUGH_ROWS = 10
_DIGITS_AND_RATINGS = set(range(11))
_WHICH_SENSOR = {
    *("_field", "entity_id", "statistic_id"),
    *("field", "entity", "sensor", "metric", "measurement", "variable", "parameter"),
}
_ITS_READING = {"_value", "value", "state", "reading", "mean"}
_MEASURES = "fold", "confidence", "lead time"
_PROVENANCE = "source", "quelle", "device", "host", "user", "language", "lang", "locale", "take"
_FLAGS = {"true": 1.0, "false": 0.0}


def label_columns(columns: Columns, among: list[str], reading: Reading) -> list[str]:
    """The one column of the labels, or one-hot columns that are named after them, or none if there need be none."""
    table = columns.table
    if reading.labelled and "_task_hash" in among and any(row.get("answer") == "reject" for row in columns.rows):
        raise InputError(f"{table.name} is Prodigy's, and has labels that were rejected. Keep only the accepted lines.")
    if reading.label_column:
        return [find_column(table, reading.label_column, "--label-column")]
    named = [column for word in LABEL_NAMES for column in among if columns.word(column) == word]
    if not reading.needs_labels:
        label = [column for column in named if columns.word(column) == "label"][:1]
        if reading.labelled and not label:
            _refuse_one_reading_a_row(columns, among, None)
        return label

    candidates = _candidates(columns, among, reading)
    flags = _last_flags(columns, candidates)
    named = [column for column in named if _may_be_labels(columns, column, reading)]
    if named and (columns.word(named[0]) == "label" or not set(named) & set(candidates[-1:])):
        label = named[:1]
    elif hot := _one_hot(columns, candidates, flags):
        table.notes.append(f"{table.name}: the labels are the columns {quote(hot, 200)}, of which each row marks one.")
        return hot
    elif not (label := candidates[-1:]) or len(table.columns) < 2:
        raise InputError(
            f"{table.name} has no column of labels among {quote(table.columns, 200)}. "
            "Name it with --label-column, give all rows one --label, or check --separator."
        )
    word = columns.word(label[0])
    if word not in LIKELY_LABEL_NAMES or "entity_id" in map(columns.word, among):
        _refuse_one_reading_a_row(columns, among, label[0])
    if label == flags[-1:] and not suggests_labels(label[0]):
        _refuse_several_labels(columns, among, flags)
    _refuse_label_a_row(columns, among, label[0], reading)
    if table.named and word != "label" and (word not in LIKELY_LABEL_NAMES or label != candidates[-1:]):
        table.notes.append(f"{table.name}: the labels are in {quote(label[0])}; --label-column names another column.")
    return label


def likeliest_labels(columns: Columns, among: list[str]) -> str:
    """The column to suggest in place of one that makes no sense."""
    return min(among, key=lambda name: (not suggests_labels(name), columns.distinct(name) < 2, columns.distinct(name)))


def _candidates(columns: Columns, among: list[str], reading: Reading) -> list[str]:
    """What is plainly no label is passed over, so that remarks or a time at the end of the row do no harm."""
    filled = [column for column in among if columns.contents[column] != "nothing"]
    if len(unknown := [column for column in filled if folded(column) not in columns.known]) < len(filled):
        filled = [column for column in unknown if columns.contents[column] != "ids"]
    filled = columns.holding(filled, "numbers", "categories", "sentences", "ids")
    filled = [column for column in filled if columns.word(column) not in TEXT_NAMES + REMARK_NAMES]
    if reading.task == "classify" and filled and _is_bookkeeping(columns, filled[-1], filled):
        rest = columns.holding(filled, "numbers", "categories")
        rest = [column for column in rest if not (columns.is_id(column) or _is_bookkeeping(columns, column, filled))]
        if rest and (suggests_labels(rest[-1]) or columns.contents[rest[-1]] == "categories"):
            filled = rest
    return [column for column in filled if column not in columns.table.nested] or filled


def _is_bookkeeping(columns: Columns, column: str, among: list[str]) -> bool:
    """Whether a column tells how a data set was made. Where a sample is from may also be what is to be learned."""
    name = " ".join(word for word in words(columns.word(column)) if word not in ("id", "name"))
    if columns.contents[column] == "ids" and columns.is_id(column):
        return True
    if name in _PROVENANCE:
        return columns.distinct(column) == 1 or any(map(suggests_labels, among))
    if name in _MEASURES:
        return columns.contents[column] == "numbers"
    return name == "annotator" or (name in ("split", "set") and folded(as_text(columns.cells[column][0])) in SPLITS)


def flag(cell: object) -> float | None:
    """A cell of a one-hot column, as a number."""
    return _FLAGS.get(as_text(cell).lower(), read_number(cell))


def _may_be_labels(columns: Columns, column: str, reading: Reading) -> bool:
    """A "class" that a learner has been taught as a feature stays one, and a "target" may be a thermostat's."""
    if columns.word(column) == "label":
        return True
    if folded(column) in columns.known or columns.contents[column] == "nothing":
        return False
    if reading.task == "regress":
        return columns.contents[column] == "numbers" and columns.word(column) == "target"
    last = next(reversed(_candidates(columns, columns.names, reading)), column)
    return not (columns.word(column) == "target" and columns.contents[column] == "numbers" != columns.contents[last])


def shared_start(names: list[str]) -> str:
    """What one-hot columns have before their labels.

    >>> shared_start(["cats.lamp", "cats.lock"]), shared_start(["light_on", "light_off"])
    ('cats.', '')
    """
    start = re.sub(r"[^._]*$", "", commonprefix(names))  # noqa: RUF071
    return start if start.endswith(".") or suggests_labels(start) else ""


def _last_flags(columns: Columns, candidates: list[str]) -> list[str]:
    """The columns at the end that hold only 0 and 1."""
    backwards = reversed(candidates if columns.table.named else ())
    return list(takewhile(lambda column: set(map(flag, columns.cells[column])) <= {0, 1}, backwards))[::-1]


def _one_hot(columns: Columns, candidates: list[str], flags: list[str]) -> list[str]:
    """The last flags, if mostly one of them is set in a row."""
    # Among readings, two flags may just as well be a switch and the lamp that it puts out.
    has_readings = columns.holding([name for name in candidates if name not in flags], "numbers")
    least = 3 if has_readings and not suggests_labels(shared_start(flags)) else 2
    for start in range(len(flags) - least + 1):
        if mostly((sum(flag(row.get(name)) or 0 for name in flags[start:]) == 1 for row in columns.rows), 0.85):
            has_sample = len(flags[start:]) < len(columns.names)
            return flags[start:] if has_sample and (start == 0 or len(flags[start:]) > 2) else []
    return []


def _refuse_several_labels(columns: Columns, among: list[str], flags: list[str]) -> None:
    """Flags beside a file or a text are no part of the sample. Two beside a text may be a remark and the label."""
    flags = columns.varied(flags)
    has_text = columns.holding(among, "sentences") or {*TEXT_NAMES} & set(map(columns.word, among))
    if (len(flags) > 1 and columns.holding(among, "files")) or (len(flags) > 2 and has_text):
        raise InputError(
            f"The rows of {columns.table.name} mark any number of {quote(flags, 200)}, but a sample has one label. "
            f"Teach a learner for each, as in --label-column {quote(flags[-1])}."
        )


def _refuse_one_reading_a_row(columns: Columns, among: list[str], label: str | None) -> None:
    """Home Assistant and time-series databases export so: one column names the sensor, and one has its reading."""
    value = next((column for column in among if columns.word(column) in _ITS_READING), None)
    sensors = [column for column in among if columns.word(column) in _WHICH_SENSOR]
    is_bare_log = columns.holding(among, "clock") and columns.holding(among, "numbers", "files", "sentences") == [value]
    if value and value == label and columns.word(value) != "state" and is_bare_log:
        sensors += columns.holding(among, "categories")
    sensor = next(iter(sensors), None)
    if sensor is None or value is None or columns.contents[sensor] == "numbers" or folded(sensor) in columns.known:
        return
    several, is_export = columns.distinct(sensor) > 1, columns.word(sensor) in ("_field", "entity_id")
    is_guessed = label is not None and columns.word(label) not in LIKELY_LABEL_NAMES
    if label in (sensor, value) or (is_export and is_guessed) or (several and (is_export or label is None)):
        raise InputError(
            f"{columns.table.name} has one reading a row{', and no labels' * is_guessed}: {quote(sensor)} names a "
            f"sensor, and {quote(value)} has its value. Pivot it to one column a sensor, and one named label; "
            "or give --label-column."
        )


def _refuse_label_a_row(columns: Columns, among: list[str], label: str, reading: Reading) -> None:
    """Labels that hardly ever repeat are measurements, ids or the text itself."""
    cells, name = columns.cells[label], columns.table.name
    distinct = set(map(as_text, cells)) - set(reading.known_labels)
    is_named = columns.word(label) in LIKELY_LABEL_NAMES
    others = [column for column in columns.holding(among, "numbers", "categories", "ids") if column != label]
    categories = columns.varied(columns.holding(others, "categories"))
    fewest = likeliest_labels(columns, categories or others or [label])
    if columns.contents[label] == "sentences" and others and not is_named and len(distinct) > 0.9 * len(cells):
        raise InputError(
            f"The column {quote(label)} of {name} holds sentences rather than labels. "
            f"Say where the labels are, as in --label-column {quote(fewest)}."
        )
    numbers = [read_number(split_unit(cell).number) for cell in distinct]
    is_numeric = columns.contents[label] == "numbers"
    are_amounts = is_numeric and any(number and number % 1 for number in numbers)
    are_classes = set(numbers) <= _DIGITS_AND_RATINGS or suggests_labels(" ".join(set(words(label)) - {"id"}))
    rivals = categories if is_numeric and not are_classes else []
    seldom = not is_named and len(distinct) > 0.7 * len(cells)
    # Numbers are doubted sooner where a column of words could be the labels, and at once if it is called so.
    least = 3 if rivals and ((are_amounts and seldom) or any(map(suggests_labels, rivals))) else _ENOUGH_ROWS
    if reading.task != "classify" or len(distinct) < least or not (seldom or are_amounts or rivals):
        return
    amounts = "For amounts, give --task regress. " if is_numeric else ""
    raise InputError(
        f"The column {quote(label)} of {name} would give {len(distinct):,} labels in {len(cells):,} rows. {amounts}"
        f"Name the labels' column, even if it is this one, as in --label-column {quote(fewest)}; or give one --label."
    )
