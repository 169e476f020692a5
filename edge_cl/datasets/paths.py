"""Whatever a user points at, be it files, folders, tables or standard input, becomes one stream of items."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import BinaryIO, cast

from edge_cl import limits
from edge_cl.datasets.bundles import File, open_archive, opened
from edge_cl.datasets.items import Data, Findings, Item, Reading
from edge_cl.errors import InputError, quote
from edge_cl.kinds import kind_named
from edge_cl.kinds.files import FILE_KINDS, VIDEO_REMEDY, VIDEO_SUFFIXES, sniff
from edge_cl.tables.records import TABLE_SUFFIXES, UnclearError
from edge_cl.types import Kind

STANDARD_INPUT = Path("-")


def read_data(files: Sequence[File], reading: Reading) -> Data:
    """Read them in order. What makes all of a table or folder unusable raises `InputError` before any item."""
    # A shell's * also names stray files, which must neither decide the kind nor stop the rest.
    kinds = (sniff(file) for file in files if isinstance(file, Path))
    reading = replace(reading, kind=reading.kind or next(filter(None, kinds), None), findings=Findings())
    parts: list[Data | Item] = []
    with ExitStack() as held:
        for file in files:
            try:
                parts.append(part := _of_kind(file, reading, held, several=len(files) > 1))
                reading = replace(reading, kind=part.kind)
            except InputError as error:
                if len(files) == 1 or (file.suffix.lower() in TABLE_SUFFIXES and reading.kind not in FILE_KINDS):
                    raise
                parts.append(Item(_name(file), problem=str(error)))
        return _join(parts, reading, held)


def _join(parts: list[Data | Item], reading: Reading, held: ExitStack) -> Data:
    if reading.kind is None or Data not in map(type, parts):
        raise InputError(cast(Item, parts[0]).problem)
    sources = [part if isinstance(part, Data) else Data(reading.kind, iter([part]), 1) for part in parts]
    totals = [source.total for source in sources]
    total = None if None in totals else sum(filter(None, totals))
    live, single = any(source.live for source in sources), sources[0].single and len(sources) == 1
    return Data(reading.kind, _items(sources, reading, held.pop_all()), total, (), live, single, reading.findings)


def _items(sources: list[Data], reading: Reading, held: ExitStack) -> Iterator[Item]:
    with held:
        items: Iterator[Item] = chain(*sources)
        if reading.labelled:
            from edge_cl.datasets.spelling import Speller

            items = map(Speller(reading, chain(*(source.first_labels for source in sources))).labelled, items)
        yield from items


def _name(file: File) -> str:
    return "standard input" if file == STANDARD_INPUT else str(file)


def _of_kind(file: File, reading: Reading, held: ExitStack, several: bool) -> Data:
    try:
        data = _read(_within_archive(file, held), reading, held, several)
    except OSError as error:
        raise InputError(f"Cannot read {_name(file)}: {error.strerror}.") from None
    if reading.kind not in (None, data.kind):
        found, taken = kind_named(data.kind).plural, kind_named(reading.kind or data.kind).plural
        raise InputError(f"{_name(file)} holds {found}, but the learner takes {taken}.")
    return data


def _within_archive(file: File, held: ExitStack) -> File:
    """A path may lead into an archive, as photos.zip/train does."""
    inner, outer = list[str](), file
    while not outer.is_file() and not outer.is_dir() and outer.parent != outer:
        inner, outer = [outer.name, *inner], outer.parent
    if inner and outer.is_file():
        return open_archive(held.enter_context(opened(outer)), outer).joinpath(*inner)
    return file


def _read(file: File, reading: Reading, held: ExitStack, several: bool) -> Data:
    """Readers are imported as they are needed, so that asking about one picture stays light."""
    if file == STANDARD_INPUT:
        stream: BinaryIO = held.enter_context(open(sys.stdin.fileno(), "rb", buffering=0, closefd=False))  # noqa: SIM115
    elif file.is_dir():
        from edge_cl.datasets.folders import read_folder

        return read_folder(file, reading, is_label=several)
    elif not (file.exists() if isinstance(file, Path) else file.is_file()):
        hint = " To give the text itself, use --text." if reading.kind in (None, "text") and not several else ""
        raise InputError(f"There is no file or folder {file}.{hint}")
    elif file.suffix.lower() in VIDEO_SUFFIXES:
        raise InputError(f"{file} is a video. {VIDEO_REMEDY}")
    elif isinstance(file, Path) and file.is_file() and (kind := sniff(file)):  # thousands could not all stay open
        return _single(kind, Item(str(file), file), reading)
    else:
        stream = held.enter_context(opened(file))
    start = stream.read(1 << 16)
    if start.startswith(b"PK\3\4") and stream.seekable():
        return _read(open_archive(stream, file), reading, held, several)
    return _read_stream(stream, start, file, reading)


def _read_stream(stream: BinaryIO, start: bytes, file: File, reading: Reading) -> Data:
    if kind := sniff(start, file.suffix):
        content = bytearray(start)
        while len(content) <= limits.FILE_BYTES and (more := stream.read(1 << 20)):
            content += more
        return _single(kind, Item(_name(file), bytes(content)), reading)
    _refuse_what_is_no_text(start, file, reading.kind)

    from edge_cl.datasets.tables import read_text_file
    from edge_cl.tables.lines import Lines

    data = read_text_file(lines := Lines(stream, _name(file), reading.encoding, start), file, reading)
    if word := lines.decoder.doubtful_word:
        reading.findings.tell(f"Encoding: Windows-1252, as in {quote(word)}")
        reading.findings.choices += lines.decoder.choices()
    size = file.stat().st_size if isinstance(file, Path) and file.is_file() else getattr(stream, "size", 0)
    total = round(start.count(b"\n") * size / len(start)) if size and data.kind != "motion" else None
    return replace(data, total=total, live=lines.live)


def _single(kind: Kind, item: Item, reading: Reading) -> Data:
    if reading.needs_labels and reading.kind in (None, kind):
        raise UnclearError(f"{item.origin} needs a label.", "Give --label, or a folder with a sub-folder for each.")
    return Data(kind, iter([item]), 1, single=True)


def _refuse_what_is_no_text(start: bytes, file: File, kind: Kind | None) -> None:
    import filetype

    if kind in FILE_KINDS and file.suffix.lower() not in ("", *TABLE_SUFFIXES):
        raise InputError(f"{_name(file)} is not {kind_named(kind).noun}.")
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{_name(file)} is an Excel workbook. Save the sheet as CSV.")
    if min(start[:512], default=9) < 9 and (found := filetype.archive_match(start)):
        raise InputError(f"{_name(file)} is in the format {found.extension}. Unpack or convert it, or name a ZIP file.")
