"""From a command's parameters to the items that it works on."""

import queue
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import fields
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edge_cl.cli.output import note
from edge_cl.datasets.items import Data, Item, Reading
from edge_cl.datasets.paths import STANDARD_INPUT, read_data
from edge_cl.errors import InputError, quote
from edge_cl.kinds import KIND_NAMES, kind_named

if TYPE_CHECKING:
    from edge_cl.results import Status
    from edge_cl.types import Kind, Label

_RUN_ITEMS = 2_000
_RUN_SECONDS = 1.0
_PAUSE_SECONDS = 0.1


def reading_for(parameters: dict[str, Any], status: "Status | None", **chosen: Any) -> Reading:
    """Combine a command's options with what the learner, if it exists, already knows."""
    options = {
        field.name: parameters[field.name] for field in fields(Reading) if parameters.get(field.name) is not None
    }
    if status:
        options |= {"kind": status.kind, "task": status.task, "known_columns": status.columns}
        options["known_labels"] = list(status.labels) if status.task == "classify" else []
        options["known_window"] = status.window
    options |= chosen
    if "window" in options or "stride" in options:
        if (kind := options.get("kind") or "motion") != "motion":
            raise InputError(
                f"--window and --stride cut recordings of motion, but the learner takes {kind_named(kind).plural}. "
                "Leave them out, or name a new learner."
            )
        options["kind"] = kind
    return Reading(**options)


def read_label(text: str, parameters: dict[str, Any], status: "Status") -> "Label":
    """A label that was typed, in the learner's spelling and its task's type."""
    from edge_cl.datasets.spelling import Speller

    notes: list[str] = []
    label = Speller(reading_for(parameters, status, label=text), notes=notes).label(text)
    note(*notes)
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
    return read_data(paths or [STANDARD_INPUT], reading)


def typed_kinds(parameters: dict[str, Any]) -> list["Kind"]:
    """The kinds whose options, such as --text, have samples."""
    return [kind for kind in KIND_NAMES if parameters.get(kind)]


def _typed(name: "Kind", texts: list[str], reading: Reading) -> Data:
    from edge_cl.datasets.spelling import Speller
    from edge_cl.tables.cells import folded

    kind, taken = kind_named(name), kind_named(reading.kind or name)
    if taken is not kind and (taken.name, name) != ("row", "vector"):
        raise InputError(f"--{name} gives {kind.plural}, but the learner takes {taken.plural}.")
    if reading.needs_labels:
        raise InputError(f"--{name} needs a label. Give it with --label.")
    notes: list[str] = []
    label = None if reading.label is None else Speller(reading, notes=notes).label(reading.label)
    items = [Item(text.strip() or f"--{name}", kind.from_option(text), label) for text in texts]
    known = set(map(folded, reading.known_columns))
    columns = {column: None for item in items if isinstance(item.sample, dict) for column in item.sample}
    if known and (new := [column for column in columns if folded(column) not in known]):
        notes.append(
            f"The learner has not been taught {quote(new)}; its columns are {quote(reading.known_columns, 200)}."
        )
    return Data(taken.name, iter(items), len(items), notes, single=len(items) == 1)


def with_notes(data: Data) -> Iterator[Item]:
    """Yield the items, and print the reader's notes as they come up."""
    shown = 0
    for item in data:
        note(*data.notes[shown:])
        shown = len(data.notes)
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


def in_runs(items: Iterator[Item], live: bool) -> Iterator[Iterator[Item]]:
    """Cut a stream into runs of bounded length. If it is `live`, a pause ends a run, so nothing waits unlearned."""
    if not live:
        for first in items:
            yield chain([first], islice(items, _RUN_ITEMS - 1))
        return

    arrivals: queue.Queue[Item | Exception | None] = queue.Queue(_RUN_ITEMS)

    def read() -> None:
        try:
            for item in items:
                arrivals.put(item)
            arrivals.put(None)
        except Exception as error:
            arrivals.put(error)

    threading.Thread(target=read, daemon=True).start()
    while True:
        run, arrival = [], arrivals.get()
        deadline = time.monotonic() + _RUN_SECONDS
        while arrival is not None and not isinstance(arrival, Exception):
            run.append(arrival)
            if len(run) == _RUN_ITEMS or time.monotonic() > deadline:
                break
            try:
                arrival = arrivals.get(timeout=_PAUSE_SECONDS)
            except queue.Empty:
                break
        if run:
            yield iter(run)
        if isinstance(arrival, Exception):
            raise arrival
        if arrival is None:
            return
