"""One file among many, be it in a folder or named by a table: what it holds, and its items."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from edge_cl import limits
from edge_cl.charsets import decode_text
from edge_cl.datasets.bundles import File, opened
from edge_cl.datasets.items import Item, Reading
from edge_cl.datasets.windows import Windows
from edge_cl.errors import InputError, quote
from edge_cl.kinds.files import FILE_KINDS, sniff
from edge_cl.tables.cells import is_value, mostly
from edge_cl.tables.lines import Lines
from edge_cl.tables.reader import read_table
from edge_cl.tables.recordings import Recording
from edge_cl.tables.records import JSON_SUFFIXES
from edge_cl.types import Kind

_RECORDINGS = ".csv", ".tsv", ".txt", ".log", ".dat"
_START_BYTES = 4_096
_MOST_SUB_FOLDERS = 100


def file_kind(file: File, wanted: Kind | None = None) -> Kind | None:
    """What a file holds, going by its first bytes and then by its name, which is enough for the `wanted` kind."""
    start, suffix = b"", file.suffix.lower()
    with suppress(InputError, OSError, ValueError):
        if not file.is_file():
            return None
        with opened(file) as stream:
            start = stream.read(_START_BYTES)
    if kind := sniff(start, suffix):
        return kind
    if (wanted, suffix) == ("text", ".txt") or (wanted == "motion" and suffix in _RECORDINGS + JSON_SUFFIXES):
        return wanted
    text = start.replace(b"\0", b"").decode("latin-1")  # digits look the same in every encoding, but for those zeros
    if holds_readings(text.splitlines()[-20:]) if suffix in _RECORDINGS else '"interval_ms"' in text:
        return "motion"
    return "text" if suffix == ".txt" else None


def holds_readings(lines: list[str]) -> bool:
    """Whether several lines, and most of them, are mostly numbers."""
    fields = (re.findall(r'[^\s,;|"()]+', re.sub(r"\b[A-Za-z]\w* ?[:=]", " ", line)) for line in lines if line.strip())
    numeric = [mostly(map(is_value, line)) for line in fields]
    return sum(numeric) > 1 and mostly(numeric)


def text_lines(lines: Lines) -> Iterator[Item]:
    return (Item(f"{lines.name} line {lines.number}", text.strip()) for text in lines if text.strip())


def usual_channels(recordings: list[File], reading: Reading) -> Sequence[str]:
    """Those that most of them have, so that a stray table does not decide."""
    found = Counter[tuple[str, ...]]()
    for file in recordings[:: len(recordings) // 5 + 1]:
        with suppress(InputError), opened(file) as stream:
            found[tuple(Recording(read_table(Lines(stream, str(file), reading.encoding), reading), reading).names)] += 1
    return max(found, key=found.__getitem__, default=())


def read_files(items: Iterator[Item], kind: Kind, reading: Reading) -> Iterator[Item]:
    """Each item's sample is a file. Pictures and sounds are left to their backbones to decode."""
    windows = Windows(reading)

    def read(file: File, stream: BinaryIO) -> Iterator[Item]:
        if kind == "motion":
            return windows.of_one_among_many(read_table(Lines(stream, str(file), reading.encoding), reading))
        if kind == "text" and reading.lines:
            return text_lines(Lines(stream, str(file), reading.encoding))
        most = limits.FILE_BYTES if kind in FILE_KINDS else 4 * (limits.TEXT_CHARACTERS + 1)
        if len(content := stream.read(most + 1)) > most:
            raise InputError(f"The file is larger than {most:,} bytes, which is too much for one sample.")
        text = None if kind in FILE_KINDS else re.sub(r"\r\n?", "\n", decode_text(content, encoding=reading.encoding))
        return iter([Item(str(file), content if text is None else text.strip())])

    for item in items:
        if item.problem or (kind in FILE_KINDS and isinstance(item.sample, Path)):
            yield item
            continue
        try:
            if not item.sample.is_file():
                raise InputError(f"There is no file {item.sample}.")
            with opened(item.sample) as stream:
                yield from (part._replace(label=item.label, columns=item.columns) for part in read(item.sample, stream))
        except InputError as error:
            yield Item(item.origin, problem=str(error))


def folder_of(names: list[str], beside: File) -> File | None:
    """Where the files are that a table names: beside it, or all in one folder near it, such as images/."""
    names = [name for name in names if re.fullmatch(r"[^\n\0]{1,250}\.[^\W\d]\w{2,3}", name)]
    folders = [beside, *_nearby(beside)] if names else []
    found = [folder for folder in folders if any(file_kind(named_file(folder, name)) for name in names)]
    if len(found) > 1 and found[0] is not beside:
        raise InputError(
            f"{quote(names[0])} is in both {found[0]} and {found[1]}. Put the table in the right folder, or write "
            "the folder before each name."
        )
    return next(iter(found), None)


def _nearby(folder: File) -> list[File]:
    with suppress(OSError):
        inside: list[File] = [one for one in folder.iterdir() if one.is_dir() and one.name[0] != "."]
        return [*sorted(inside, key=str)[:_MOST_SUB_FOLDERS], folder.joinpath("..")]
    return []


def named_file(folder: File, name: str) -> File:
    """A path from Windows has backslashes. Of a full path from another machine, only the end still holds."""
    written = PureWindowsPath(name)
    parts = written.parts[bool(written.anchor) :]
    places = [folder.joinpath(*parts[start:]) for start in range(len(parts) if written.anchor else 1)]
    with suppress(OSError, ValueError, StopIteration):
        return next(file for file in (folder.joinpath(name), *places) if file.is_file())
    return folder.joinpath(name)
