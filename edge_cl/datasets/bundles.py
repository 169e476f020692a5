"""Files that come together, in a ZIP archive or an upload, are read as a folder is. Nothing is unpacked."""

import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from functools import partial
from pathlib import Path, PurePath
from typing import BinaryIO, TypeAlias, cast
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from edge_cl import limits
from edge_cl.errors import InputError

Opener: TypeAlias = Callable[[], BinaryIO]
_UNPACK = "Unpack the archive, and give its folder."


class Member:
    """A file or folder in a bundle, with the part of `Path`'s interface that the readers use. It leads to no disk."""

    def __init__(self, shown: PurePath, parent: "Member | None" = None, called: str = "") -> None:
        self.name, self.suffix, self.stem, self.parent = shown.name, shown.suffix, shown.stem, parent or self
        self._shown, self._called, self._inside = shown, called, dict[str, Member]()
        self._open: Opener | None = None

    def add(self, name: str, opener: Opener) -> None:
        member = self
        for part in filter(lambda part: part.strip("."), re.split(r"[/\\]", name, maxsplit=limits.FOLDER_DEPTH)):
            member = member._inside.setdefault(part, member.joinpath(part))
        member._open = opener

    def joinpath(self, *parts: str) -> "Member":
        member = self
        for part in parts:
            member = member.parent if part == ".." else member._inside.get(part) or Member(member._shown / part, member)
        return member

    def iterdir(self) -> Iterable["Member"]:
        return self._inside.values()

    def is_dir(self) -> bool:
        return bool(self._inside)

    def is_file(self) -> bool:
        return self._open is not None

    def __str__(self) -> str:
        return self._called or str(self._shown)


File: TypeAlias = Path | Member


@contextmanager
def opened(file: File) -> Iterator[BinaryIO]:
    """Whatever goes wrong with the file while it is read becomes an `InputError` that names it."""
    try:
        with file.open("rb", buffering=0) if isinstance(file, Path) else cast(Opener, file._open)() as stream:
            yield stream
    except (BadZipFile, EOFError, OSError, zlib.error) as error:
        raise InputError(f"Cannot read {file}: {getattr(error, 'strerror', None) or 'it is damaged'}.") from None


def open_archive(stream: BinaryIO, file: File) -> Member:
    archive, root = _zip_file(stream, file), Member(PurePath(str(file)))
    if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
        raise InputError(f"{file} is a workbook or a document. Save the sheet as CSV.")
    for entry in archive.infolist():
        if entry.flag_bits & 1 or entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED, ZIP_BZIP2):
            raise InputError(f"{entry.filename} in {file} has a password, or a rare compression. {_UNPACK}")
        if not entry.filename.endswith(("/", "\\")):
            root.add(entry.filename, partial(_open_entry, archive, entry))
    return root


def _zip_file(stream: BinaryIO, file: File) -> ZipFile:
    try:
        with suppress(UnicodeDecodeError):  # macOS writes names in UTF-8 without saying so
            return ZipFile(stream, metadata_encoding="utf-8")
        archive = ZipFile(stream)
    except (BadZipFile, ValueError, NotImplementedError):
        raise InputError(f"{file} is a damaged workbook or archive. Save the sheet as CSV, or zip it again.") from None
    # Windows writes them in its country's code page, also without saying so. Only the western ones can be told.
    if any(re.search("[\u0391-\u25a0].*/", name) for name in archive.namelist()):
        raise InputError(f"The names in {file} are in an unknown encoding. {_UNPACK}")
    return archive


def _open_entry(archive: ZipFile, entry: ZipInfo) -> BinaryIO:
    if entry.compress_type != ZIP_BZIP2:
        return cast(BinaryIO, archive.open(entry))
    import bz2

    # `zipfile` expands bzip2 without bound: a few bytes may give gigabytes. `bz2` does not, and has its own checksums.
    packed = copy(entry)
    packed.compress_type, packed.file_size = ZIP_STORED, entry.compress_size
    del packed.CRC
    return cast(BinaryIO, bz2.open(archive.open(packed)))
