"""Which of a table's columns holds the labels. Where the answer would make no sense, reading stops."""

import re
from itertools import takewhile
from os.path import commonprefix

from edge_cl.datasets.items import Reading
from edge_cl.datasets.layout import SPLITS
from edge_cl.errors import InputError, quote
from edge_cl.results import Choice
from edge_cl.tables.cells import as_text, mostly, read_number
from edge_cl.tables.clocks import numbers_in
from edge_cl.tables.columns import Column, holding, names_of, varied
from edge_cl.tables.names import LABEL_NAMES, LIKELY_LABEL_NAMES, TEXT_NAMES, suggests_labels, words
from edge_cl.tables.records import Table, UnclearError

_EXPORTS_SENSOR = {"_field", "entity_id", "statistic_id"}
_WHICH_SENSOR = {*_EXPORTS_SENSOR, "field", "entity", "sensor", "metric", "measurement", "variable", "parameter"}
_ITS_READING = {"_value", "value", "state", "reading", "mean"}
_PROVENANCE = {"source", "quelle", "device", "host", "user", "language", "lang", "locale", "take"}


def label_columns(table: Table, columns: list[Column], reading: Reading) -> list[Column]:
    """The one column of the labels, or one-hot columns that are named after them, or none if there need be none."""
    if reading.label_column:
        name = table.find(reading.label_column)
        return [column for column in columns if column.name == name]
    among = [column for column in columns if column.content != "ignored"]
    label = _inferred(table, among, reading) if reading.needs_labels else _called(among, "label")[:1]
    if reading.labelled and len(label) < 2:
        _refuse_one_reading_a_row(table, among, label)
    if reading.needs_labels and len(label) == 1 and reading.task == "classify":
        _refuse_measurements(table, among, label[0], reading)
    return label


def label_choices(columns: list[Column], labels: list[Column]) -> list[Choice]:
    """The other columns that could be the labels, the likeliest first."""
    others = [one for one in varied(holding(columns, "categories", "numbers")) if one not in labels]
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


def _called(columns: list[Column], *names: str) -> list[Column]:
    return [column for name in names for column in columns if column.word == name]


def _inferred(table: Table, among: list[Column], reading: Reading) -> list[Column]:
    candidates = _candidates(among, reading)
    named = [one for one in _called(among, *LABEL_NAMES) if one.word == "label" or _may_be_labels(one, among, reading)]
    label = named[:1] or _one_hot(table, among, candidates) or candidates[-1:]
    if not label or len(among) < 2:
        cause = f"{table.name} has no column of labels among {quote(table.columns, 200)}."
        raise UnclearError(cause, "Name it with --label-column, give all rows one --label, or check --separator.")
    return label


def _candidates(among: list[Column], reading: Reading) -> list[Column]:
    """What is plainly no label is passed over, so that remarks or a time at the end of the row do no harm."""
    filled = holding(among, "numbers", "categories", "sentences", "ids", "running total")
    filled = [column for column in filled if not column.taught and column.word not in TEXT_NAMES]
    if reading.task == "classify":
        plain = [column for column in filled if not _is_bookkeeping(column, filled)]
        filled = plain if plain and (suggests_labels(plain[-1].name) or plain[-1].content == "categories") else filled
    return [column for column in filled if not column.is_nested] or filled


def _is_bookkeeping(column: Column, among: list[Column]) -> bool:
    """Whether a column tells how a data set was made. Where a sample is from may also be what is to be learned."""
    name = " ".join(word for word in words(column.word) if word not in ("id", "name"))
    if name in _PROVENANCE:
        return column.distinct == 1 or any(map(suggests_labels, names_of(among)))
    if name in ("fold", "confidence", "lead time"):
        return column.content == "numbers"
    is_split = name in ("split", "set") and column.texts[0].lower() in SPLITS
    return is_split or name == "annotator" or column.content in ("ids", "sentences")


def _may_be_labels(column: Column, among: list[Column], reading: Reading) -> bool:
    """A "class" that a learner has been taught as a feature stays one, and a "target" may be a thermostat's."""
    if column.taught or column.content == "nothing":
        return False
    is_amount = column.word == "target" and column.content == "numbers"
    if reading.task == "regress":
        return is_amount
    return not is_amount or _candidates(among, reading)[-1].content == "numbers"


def _one_hot(table: Table, among: list[Column], candidates: list[Column]) -> list[Column]:
    """The columns of 0 and 1 at the end, if mostly one of them is set in a row."""
    flags = list(takewhile(lambda one: table.named and set(map(flag, one.cells)) <= {0, 1}, candidates[::-1]))[::-1]
    # Among readings, two flags may just as well be a switch and the lamp that it puts out.
    has_readings = len(holding(candidates, "numbers")) > len(flags)
    least = 3 if has_readings and not suggests_labels(shared_start(names_of(flags))) else 2
    for hot in (flags[start:] for start in range(min(len(flags) - least + 1, 20))):
        if mostly((sum(flag(row.cells.get(one.name)) or 0 for one in hot) == 1 for row in table.head), 0.85):
            return hot if len(hot) < len(among) and (hot == flags or hot[2:]) else []
    _refuse_several_labels(table, among, varied(flags))
    return []


def _refuse_several_labels(table: Table, among: list[Column], flags: list[Column]) -> None:
    """Flags beside a file or a text are no part of the sample. Two beside a text may be a remark and the label."""
    has_text = holding(among, "sentences") or _called(among, *TEXT_NAMES)
    if (flags[1:] and holding(among, "files")) or (flags[2:] and has_text):
        raise UnclearError(
            f"The rows of {table.name} mark any number of {quote(names_of(flags), 200)}, but a sample has one label.",
            f"Teach a learner for each, as in --label-column {quote(flags[-1].name)}.",
            label_choices(flags, []),
        )


def _refuse_one_reading_a_row(table: Table, among: list[Column], label: list[Column]) -> None:
    """Home Assistant and time-series databases export so: one column names the sensor, and one has its reading."""
    values = [column for column in among if column.word in _ITS_READING][:1]
    sensors = [one for one in holding(among, "categories") if one.word in _WHICH_SENSOR and not one.taught][:1]
    if holding(among, "clock") and len(among) == 3 and _called(label, "value"):
        sensors = holding(among, "categories")
    if not (sensors and values):
        return
    is_named = bool(_called(label, *LIKELY_LABEL_NAMES))
    is_export = sensors[0].word in _EXPORTS_SENSOR
    if label in (sensors, values) or (is_export and not is_named) or (varied(sensors) and (is_export or not label)):
        raise UnclearError(
            f"{table.name} has one reading a row{', and no labels' * (not is_named)}: {quote(sensors[0].name)} names "
            f"a sensor, and {quote(values[0].name)} has its value. Pivot it to a column a sensor, and a label.",
            "Or give --label-column.",
        )


def _refuse_measurements(table: Table, among: list[Column], label: Column, reading: Reading) -> None:
    """Labels that hardly ever repeat, or have decimals, are measurements, ids or the text itself."""
    new = set(label.texts) - set(reading.known_labels)
    numbers = numbers_in(list(new)) if label.content in ("numbers", "running total") else []
    are_amounts = any(number % 1 for number in numbers)
    are_rare = label.word not in LIKELY_LABEL_NAMES and len(new) > 0.7 * len(label.cells)
    # Digits and ratings aside, numbers are doubted where words could be the labels, and at once if those are called so.
    may_be_classes = set(numbers) <= set(range(11)) or suggests_labels(label.name)
    rivals = [] if may_be_classes else names_of(varied(holding(among, "categories")))
    is_plain = any(map(suggests_labels, rivals)) or (rivals and are_amounts) or label.content == "sentences"
    if len(new) >= (2 if is_plain else 10) and (are_rare or are_amounts or rivals):
        raise _too_many_labels(table, label, len(new), label_choices(among, [label]))


def _too_many_labels(table: Table, label: Column, count: int, choices: list[Choice]) -> InputError:
    other = choices[0].options["label_column"] if choices else label.name
    return UnclearError(
        f"The column {quote(label.name)} of {table.name} would give {count:,} labels in {len(label.cells):,} rows.",
        "For amounts, give --task regress. " * (label.content != "sentences")
        + f"Name the labels' column, even if it is this one, as in --label-column {quote(other)}; or give one --label.",
        [*choices, Choice(f"The labels are in {quote(label.name)} all the same", {"label_column": label.name})],
    )
