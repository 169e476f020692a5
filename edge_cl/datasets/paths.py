"""Whatever a user points at, be it files, folders, tables or standard input, becomes one stream of items."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from edge_cl import limits
from edge_cl.datasets.items import Data, Item, Reading
from edge_cl.errors import InputError, quote
from edge_cl.kinds import kind_named
from edge_cl.kinds.files import FILE_KINDS, VIDEO_REMEDY, VIDEO_SUFFIXES, sniff
from edge_cl.tables.records import TABLE_SUFFIXES
from edge_cl.types import Kind

STANDARD_INPUT = Path("-")


def read_data(paths: Sequence[Path], reading: Reading) -> Data:
    """Read the paths in order. What makes all of a table or folder unusable raises `InputError` before any item."""
    if reading.decimal not in (None, ".", ","):
        raise InputError(f"--decimal is {quote(reading.decimal)}. Give '.' or ','.")
    parts: list[Data | Item] = []
    # A shell's * also names stray files, which must neither decide the kind nor stop the rest.
    kind = reading.kind or next(filter(None, map(sniff, paths)), None)
    with ExitStack() as files:
        for path in paths:
            try:
                part = _read_path(path, replace(reading, kind=kind), files, several=len(paths) > 1)
                if kind is not None and kind != part.kind:
                    held, taken = kind_named(part.kind).plural, kind_named(kind).plural
                    raise InputError(f"{_name(path)} holds {held}, but the learner takes {taken}.")
            except (InputError, OSError) as error:
                problem = f"Cannot read {_name(path)}: {error.strerror}." if isinstance(error, OSError) else str(error)
                if len(paths) == 1 or (path.suffix.lower() in TABLE_SUFFIXES and kind not in FILE_KINDS):
                    raise InputError(problem) from None
                parts.append(Item(_name(path), problem=problem))
            else:
                parts.append(part)
                kind = part.kind
        if kind is None or all(isinstance(part, Item) for part in parts):
            raise InputError(next(part.problem for part in parts if isinstance(part, Item)))
        return _join(parts, kind, reading, files.pop_all())


def _join(parts: list[Data | Item], kind: Kind, reading: Reading, files: ExitStack) -> Data:
    sources = [part if isinstance(part, Data) else Data(kind, iter([part]), 1) for part in parts]
    notes: list[str] = []

    def items() -> Iterator[Item]:
        with files:
            for source in sources:
                for item in source:
                    notes.extend(source.notes)
                    source.notes.clear()
                    yield item

    found = items()
    if reading.labelled:
        from edge_cl.datasets.spelling import Speller

        found = map(
            Speller(reading, chain.from_iterable(source.first_labels for source in sources), notes).labelled, found
        )
    totals = [source.total for source in sources]
    total = None if None in totals else sum(filter(None, totals))
    live, single = any(source.live for source in sources), len(sources) == 1 and sources[0].single
    return Data(kind, found, total, notes, live=live, single=single)


def _name(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def _read_path(path: Path, reading: Reading, files: ExitStack, several: bool) -> Data:
    """Readers are imported as they are needed, so that asking about one picture stays light."""
    name = _name(path)
    if path == STANDARD_INPUT:
        stream: BinaryIO = files.enter_context(open(sys.stdin.fileno(), "rb", buffering=0, closefd=False))  # noqa: SIM115
    elif path.is_dir():
        from edge_cl.datasets.folders import read_folder

        return read_folder(path, reading, is_label=several)
    elif not path.exists():
        hint = " To give the text itself, use --text." if reading.kind in (None, "text") and not several else ""
        raise InputError(f"There is no file or folder {name}.{hint}")
    elif path.suffix.lower() in VIDEO_SUFFIXES:
        raise InputError(f"{name} is a video. {VIDEO_REMEDY}")
    elif path.is_file() and (kind := sniff(path)):
        return _single(kind, Item(name, path), reading)
    else:
        stream = files.enter_context(path.open("rb", buffering=0))

    start = stream.read(1 << 16)
    if start.startswith(b"PK\3\4") and stream.seekable():
        from edge_cl.datasets.folders import read_archive

        return read_archive(stream, path, reading, is_label=several)
    if kind := sniff(start):
        content = bytearray(start)
        while len(content) <= limits.FILE_BYTES and (more := stream.read(1 << 20)):
            content += more
        return _single(kind, Item(name, bytes(content)), reading)
    from edge_cl.datasets.streams import read_stream

    return read_stream(stream, start, path, name, reading)


def _single(kind: Kind, item: Item, reading: Reading) -> Data:
    if reading.needs_labels and reading.kind in (None, kind):
        raise InputError(f"{item.origin} needs a label. Give --label, or a folder with one sub-folder for each label.")
    return Data(kind, iter([item]), 1, single=True)
