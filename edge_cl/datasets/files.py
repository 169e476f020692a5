"""One file among many, be it in a folder, in an archive or named by a table: what it holds, and its items."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from io import BytesIO
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from edge_cl import limits
from edge_cl.charsets import decode_text
from edge_cl.datasets.items import Item, Reading
from edge_cl.datasets.windows import Windows
from edge_cl.errors import InputError, quote
from edge_cl.kinds.files import FILE_KINDS, sniff
from edge_cl.tables.cells import as_text, is_value, mostly
from edge_cl.tables.lines import Lines
from edge_cl.tables.reader import read_table
from edge_cl.types import Kind

START_BYTES = 4_096
_FILE_NAME = re.compile(r"[^\n\0]{1,250}\.\w{3,4}")
RECORDINGS = ".csv", ".tsv", ".txt", ".log", ".dat"
_MOST_SUB_FOLDERS = 100


def file_kind(path: Path, start: bytes | None = None) -> Kind | None:
    """What a file holds, going by its first bytes and then by its name. Those of one in an archive are given."""
    if start is None:
        start = b""
        with suppress(OSError, ValueError):
            if path.exists() and not path.is_file():
                return None
            with path.open("rb") as file:
                start = file.read(START_BYTES)
    suffix = path.suffix.lower()
    if kind := sniff(start, suffix):
        return kind
    # Digits look the same in every encoding, but for UTF-16's zeros.
    if suffix in RECORDINGS and holds_readings(start.replace(b"\0", b"").decode("latin-1").splitlines()[-20:]):
        return "motion"
    return "text" if suffix == ".txt" else None


def holds_readings(lines: list[str]) -> bool:
    """Whether several lines, and most of them, are mostly numbers."""
    fields = (re.findall(r'[^\s,;|"()]+', re.sub(r"[A-Za-z]\w* ?[:=]", " ", line)) for line in lines if line.strip())
    numeric = [mostly(map(is_value, line)) for line in fields]
    return sum(numeric) > 1 and mostly(numeric)


class FileReader:
    """Makes items of files of one kind. Pictures and sounds stay files, which their backbones decode."""

    def __init__(self, kind: Kind, reading: Reading, notes: list[str]) -> None:
        self._kind, self._reading, self._windows = kind, reading, Windows(reading, notes)

    def read(self, item: Item) -> Iterator[Item]:
        """`item.sample` is the file's path or content."""
        if self._kind in FILE_KINDS:
            yield item
            return
        try:
            with BytesIO(item.sample) if isinstance(item.sample, bytes) else item.sample.open("rb") as file:
                if self._kind == "text":
                    yield replace(item, sample=self._text(file))
                else:
                    table = read_table(Lines(file, item.origin, self._reading.encoding), self._reading)
                    for window in self._windows.items(table, item.label):
                        yield replace(window, columns=item.columns)
        except (InputError, OSError) as error:
            problem = f"The file cannot be read: {error.strerror}." if isinstance(error, OSError) else str(error)
            yield Item(item.origin, problem=problem)

    def _text(self, file: BinaryIO) -> str:
        most = 4 * (limits.TEXT_CHARACTERS + 1)
        if len(content := file.read(most + 1)) > most:
            raise InputError(f"The text is longer than {limits.TEXT_CHARACTERS:,} characters.")
        return as_text(re.sub(r"\r\n?", "\n", decode_text(content, encoding=self._reading.encoding)))


class Finder:
    """Finds the files that a table names: beside it, or all in one folder near it, such as images/."""

    def __init__(self, folder: Path) -> None:
        self._folder = self._base = folder
        self._found = False

    def finds(self, names: list[str]) -> bool:
        """Whether these are names of files. The first that are tell where `path` looks."""
        if not (names := list(filter(_FILE_NAME.fullmatch, names))):
            return False
        bases = [self._base] if self._found else [self._folder, *self._nearby]
        counts = {base: sum(_is_sample(_within(base, name)) for name in names) for base in bases}
        best = [base for base in bases if counts[base] == max(counts.values()) > 0]
        if len(best) > 1 and not counts.get(self._folder):
            raise InputError(
                f"{quote(names[0])} is in both {best[0]} and {best[1]}. Put the table in the right folder, or write "
                "the folder before each name."
            )
        if best:
            self._base, self._found = self._folder if counts.get(self._folder) else best[0], True
        return bool(best) or any(sniff(b"", Path(name).suffix) for name in names)

    def kind(self, names: list[str]) -> Kind:
        """What the files hold, once they are found."""
        return next(filter(None, (file_kind(self.path(name)) for name in names)))

    def path(self, name: str) -> Path:
        return _within(self._base, name)

    @cached_property
    def _nearby(self) -> list[Path]:
        with suppress(OSError):
            inside = [path for path in sorted(self._folder.iterdir()) if path.is_dir() and path.name[0] != "."]
            return [*inside[:_MOST_SUB_FOLDERS], self._folder / ".."]
        return []


def _is_sample(path: Path) -> bool:
    return os.path.isfile(path) and file_kind(path) is not None  # noqa: PTH113  # Path's raises for a long name


def _within(base: Path, name: str) -> Path:
    """A path from Windows has backslashes. Of a full path from another machine, only the end still holds."""
    written = PureWindowsPath(name)
    parts = written.parts[bool(written.anchor) :]
    tails = [base.joinpath(*parts[start:]) for start in range(len(parts) if written.anchor else 1)]
    return next(filter(os.path.isfile, [base / name, *tails]), base / name)
