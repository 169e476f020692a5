"""From a command's parameters to the items that it works on."""

import sys
import threading
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from edge_cl.cli.output import note
from edge_cl.datasets.items import Data, Item, Reading
from edge_cl.datasets.paths import STANDARD_INPUT, read_data
from edge_cl.errors import InputError, quote
from edge_cl.importing import reading_for
from edge_cl.kinds import KIND_NAMES, kind_named
from edge_cl.naming import flatten, match
from edge_cl.results import Status
from edge_cl.types import Kind, Label

_SILENT_SECONDS = 3.0


def read_label(text: str, parameters: dict[str, Any], status: Status) -> Label:
    """A label that was typed, in the learner's spelling and its task's type."""
    from edge_cl.datasets.spelling import Speller

    label = Speller(reading := reading_for(parameters, status, label=text)).label(text)
    note(*reading.findings.notes)
    return label


def gather(parameters: dict[str, Any], reading: Reading) -> Data:
    """The samples that were typed as options, else those in the paths, else those on standard input."""
    paths = [Path(path) for path in parameters.get("paths") or ()]
    typed = typed_kinds(parameters)
    if len(typed) + bool(paths) > 1:
        raise InputError("Give the samples in one way: as files, or with --text, --row or --vector.")
    if typed:
        return _typed(typed[0], parameters[typed[0]], reading)
    if not paths and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("There are no samples. Name files, a folder or a table, pipe them in, or give --text.")
    # A pipe may stay silent, and a large folder takes a while to list.
    waited_for = ", ".join("standard input" if path == STANDARD_INPUT else str(path) for path in paths[:3])
    reminder = threading.Timer(_SILENT_SECONDS, note, [f"Still reading {waited_for or 'standard input'}…"])
    reminder.daemon = True
    reminder.start()
    try:
        return read_data(paths or [STANDARD_INPUT], reading)
    finally:
        reminder.cancel()


def typed_kinds(parameters: dict[str, Any]) -> list[Kind]:
    """The kinds whose options, such as --text, have samples."""
    return [kind for kind in KIND_NAMES if parameters.get(kind)]


def _typed(name: Kind, texts: list[str], reading: Reading) -> Data:
    from edge_cl.datasets.spelling import Speller

    kind, taken = kind_named(name), kind_named(reading.kind or name)
    if taken is not kind and (taken.name, name) != ("row", "vector"):
        raise InputError(f"--{name} gives {kind.plural}, but the learner takes {taken.plural}.")
    if reading.needs_labels:
        raise InputError(f"--{name} needs a label. Give it with --label.")
    label = None if reading.label is None else Speller(reading).label(reading.label)
    items = [Item(text.strip() or f"--{name}", kind.from_option(text), label) for text in texts]
    columns = {name: None for item in items if isinstance(item.sample, dict) for name, _ in flatten(item.sample)}
    known = reading.known_columns
    if known and (new := sorted(columns.keys() - match(columns, known))):
        reading.findings.notes.append(f"The learner has not been taught {quote(new)}; it has {quote(known, 200)}.")
    return Data(taken.name, iter(items), len(items), single=len(items) == 1, findings=reading.findings)


def with_notes(data: Data, schema: bool = False) -> Iterator[Item]:
    """Yield the items, and print the reader's remarks as they come up, and if asked the `schema`."""
    summary, notes, shown = data.findings.summary if schema else [], data.findings.notes, 0
    for item in data:
        note(*summary[shown:], *notes)
        shown = len(summary)
        notes.clear()
        yield item


def all_usable(data: Data, most: int) -> list[Item]:
    """For commands that need every sample at once, where a bad one is an error."""
    items = list(islice(with_notes(data), most + 1))
    if len(items) > most:
        raise InputError(f"There are more than {most:,} samples, which is the limit. Give fewer at a time.")
    for item in items:
        if item.problem:
            raise InputError(f"{item.origin}: {item.problem}")
    return items
