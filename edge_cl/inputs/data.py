"""Whatever a user points at, be it files, folders, tables or standard input, becomes one stream of items."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from edge_cl import limits
from edge_cl.errors import InputError, quote
from edge_cl.inputs.cells import as_text
from edge_cl.inputs.delimited import has_header, read_delimited
from edge_cl.inputs.folders import read_folder
from edge_cl.inputs.items import Data, Item, Reading
from edge_cl.inputs.json_lines import looks_like_json, read_json
from edge_cl.inputs.kinds import sniff
from edge_cl.inputs.lines import Lines
from edge_cl.inputs.spelling import Speller
from edge_cl.inputs.tables import read_table
from edge_cl.types import Kind

STANDARD_INPUT = Path("-")
PLURALS = {"picture": "pictures", "sound": "sounds", "text": "text", "vector": "vectors", "row": "table rows"}
_TABLES = (".csv", ".tsv")
_JSON = (".jsonl", ".ndjson", ".json")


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
                if kind not in (None, part.kind):
                    raise InputError(
                        f"{_name(path)} holds {PLURALS[part.kind]}, but the learner takes {PLURALS[kind]}."
                    )
            except (InputError, OSError) as error:
                problem = f"Cannot read {_name(path)}: {error.strerror}." if isinstance(error, OSError) else str(error)
                if len(paths) == 1 or (path.suffix.lower() in _TABLES + _JSON and kind not in ("picture", "sound")):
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
    speller = Speller(reading, chain.from_iterable(source.first_labels for source in sources), notes)

    fixed = None if reading.label is None else speller.label(reading.label)

    def labelled(item: Item) -> Item:
        try:
            return replace(item, label=speller.label(item.label) if fixed is None else fixed)
        except InputError as error:
            return replace(item, problem=str(error))

    def items() -> Iterator[Item]:
        with files:
            for source in sources:
                for item in source:
                    notes.extend(source.notes)
                    source.notes.clear()
                    yield item if item.problem or not reading.labelled else labelled(item)

    totals = [source.total for source in sources]
    total = None if None in totals else sum(filter(None, totals))
    live, single = any(source.live for source in sources), len(sources) == 1 and sources[0].single
    return Data(kind, items(), total, notes, live=live, single=single)


def _name(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def _read_path(path: Path, reading: Reading, files: ExitStack, several: bool) -> Data:
    name = _name(path)
    if path == STANDARD_INPUT:
        stream: BinaryIO = files.enter_context(open(sys.stdin.fileno(), "rb", buffering=0, closefd=False))  # noqa: SIM115
    elif path.is_dir():
        return read_folder(path, reading, is_label=several)
    elif not path.exists():
        hint = " To give the text itself, use --text." if reading.kind in (None, "text") and not several else ""
        raise InputError(f"There is no file or folder {name}.{hint}")
    elif path.is_file() and (kind := sniff(path)):
        return _single(kind, Item(name, path), reading)
    else:
        stream = files.enter_context(path.open("rb", buffering=0))

    total = _count_lines(stream)
    start = stream.read(1 << 16)
    if kind := sniff(start):
        content = bytearray(start)
        while len(content) <= limits.FILE_BYTES and (more := stream.read(1 << 20)):
            content += more
        return _single(kind, Item(name, bytes(content)), reading)
    if reading.kind in ("picture", "sound") and path.suffix.lower() not in ("", *_TABLES, *_JSON):
        raise InputError(f"{name} is not a {reading.kind}.")
    lines = Lines(stream, name, reading.encoding, start)
    data = _read_lines(lines, path, reading)
    lines.notes.extend(data.notes)
    return replace(data, total=total, live=lines.live, notes=lines.notes)


def _single(kind: Kind, item: Item, reading: Reading) -> Data:
    if reading.needs_labels and reading.kind in (None, kind):
        raise InputError(f"{item.origin} needs a label. Give --label, or a folder with one sub-folder for each label.")
    return Data(kind, iter([item]), 1, single=True)


def _read_lines(lines: Lines, path: Path, reading: Reading) -> Data:
    suffix, first = path.suffix.lower(), lines.first()
    if suffix in _JSON or (suffix not in _TABLES and looks_like_json(first)):
        return read_table(read_json(lines), reading, lines.name, path.parent)
    tabular = (
        suffix in _TABLES
        or reading.needs_labels
        or reading.kind not in (None, "text")
        or reading.separator
        or reading.text_column
        or reading.header_line is not None
        or has_header(first)
        or (reading.kind is None and not any(map(str.isalpha, first)))
    )
    if tabular:
        return read_table(read_delimited(lines, reading), reading, lines.name, path.parent)
    return Data("text", (Item(f"{lines.name} line {number}", as_text(text)) for number, text in lines if text.strip()))


def _count_lines(stream: BinaryIO) -> int | None:
    if not stream.seekable():
        return None
    start, size = stream.tell(), stream.seek(0, 2)
    stream.seek(start)
    # The first megabyte tells enough about the rest.
    chunk = stream.read(1 << 20)
    stream.seek(start)
    return max(1, round(chunk.count(b"\n") * (size - start) / max(1, len(chunk))))
