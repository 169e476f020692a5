"""Folders and ZIP archives of pictures, sounds, texts or recordings, whose sub-folders are the labels."""

import os
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO
from zipfile import BadZipFile, ZipFile

from edge_cl import limits
from edge_cl.datasets.files import RECORDINGS, START_BYTES, FileReader, file_kind
from edge_cl.datasets.items import Data, Item, Reading
from edge_cl.datasets.layout import common_top, labels_by_place, refuse_one_file_a_sensor
from edge_cl.errors import InputError
from edge_cl.kinds import kind_named
from edge_cl.kinds.files import FILE_KINDS
from edge_cl.tables.cells import as_text
from edge_cl.tables.records import JSON_SUFFIXES
from edge_cl.types import Kind

_CLUTTER = {"thumbs.db", "desktop.ini", "icon\r", "__macosx", "@eadir", "$recycle.bin", "lost+found"}
_NOT_WESTERN = re.compile("[\u0391-\u25a0]")
_ABOUT_RECORDINGS = "meta/time.csv", "meta/device.csv", "Metadata.csv", "Annotation.csv"  # phyphox's, Sensor Logger's
_SIDE_FILES = 10  # so many texts and tables beside each picture or sound are still only captions and notes


def read_folder(folder: Path, reading: Reading, is_label: bool = False) -> Data:
    """List the files label by label, in sorted order. If the folder `is_label`, files right inside take its name."""
    return _read(folder, {path: file_kind(path) for path in walk(folder)}, lambda path: path, reading, is_label)


def read_archive(stream: BinaryIO, path: Path, reading: Reading, is_label: bool = False) -> Data:
    """Read a ZIP archive as the folder that it would unpack to. Nothing is written."""
    archive = _open_archive(stream, path)
    if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
        raise InputError(f"{path} is a workbook or a document. Save the sheet as CSV.")
    listed = (name for name in archive.namelist() if name[-1:] not in "/\\")
    names = {tuple(part for part in re.split(r"[/\\]", name) if part.strip(".")): name for name in listed}
    members = {path.joinpath(*parts): names[parts] for parts in sorted(names) if parts and not _is_clutter(*parts)}

    def content(member: Path, most: int = limits.FILE_BYTES + 1) -> bytes:
        try:
            with archive.open(members[member]) as file:
                return file.read(most)
        except (BadZipFile, RuntimeError, NotImplementedError, EOFError, OSError, zlib.error):
            raise InputError(
                f"{member} is damaged or has a password. Unpack the archive, and give its folder."
            ) from None

    files = {member: file_kind(member, content(member, START_BYTES)) for member in members}
    # An archive of a folder has that folder at its top.
    places = {member.relative_to(path).parts[:-1] for member in files if files[member]} - {()}
    top, below = common_top(places)
    if top and len(below - {""}) > 1:
        path = path.joinpath(*top)
        files = {member: kind for member, kind in files.items() if path in member.parents}
    try:
        return _read(path, files, content, reading, is_label)
    except InputError as error:
        raise InputError(f"{error} To give a part of an archive, unpack it first.") from None


def walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """All files at any depth, in sorted order, without hidden ones and those that file managers leave behind."""
    if (real := folder.resolve()) in above:  # a link back up
        return
    for path in sorted(folder.iterdir()):
        if _is_clutter(path.name):
            continue
        if path.is_dir() and os.access(path, os.R_OK | os.X_OK):
            yield from walk(path, above | {real})
        else:
            yield path


def _open_archive(stream: BinaryIO, path: Path) -> ZipFile:
    try:
        with suppress(UnicodeDecodeError):  # macOS writes names in UTF-8 without saying so
            return ZipFile(stream, metadata_encoding="utf-8")
        archive = ZipFile(stream)
    except (BadZipFile, ValueError, NotImplementedError):
        raise InputError(f"{path} is a damaged workbook or archive. Save the sheet as CSV, or zip it again.") from None
    # Windows writes them in its country's code page, also without saying so. Only the western ones can be told.
    if any(_NOT_WESTERN.search(file.filename.rpartition("/")[0]) for file in archive.filelist):
        raise InputError(f"The names in {path} are in an unknown encoding. Unpack the archive, and give its folder.")
    return archive


def _is_clutter(*names: str) -> bool:
    return any(name.startswith((".", "~$")) or name.lower() in _CLUTTER for name in names)


def _read(
    folder: Path,
    files: dict[Path, Kind | None],
    fetch: Callable[[Path], Path | bytes],
    reading: Reading,
    is_label: bool,
) -> Data:
    # A learner of texts may be given numbers, and one of motion a recording that does not look like one.
    suffixes = {"text": (".txt",), "motion": RECORDINGS + JSON_SUFFIXES}
    files = {
        path: reading.kind if path.suffix.lower() in suffixes.get(reading.kind or "", ()) else kind
        for path, kind in files.items()
        if not any(map(path.match, _ABOUT_RECORDINGS))
    }
    counts = Counter(filter(None, files.values()))
    weights = {kind: count * (_SIDE_FILES if kind in FILE_KINDS else 1) for kind, count in counts.items()}
    kind = reading.kind if reading.kind in counts else max(weights, key=weights.__getitem__, default=None)
    if kind is None or (kind == "motion" and reading.kind not in (None, kind)):
        hint = "" if reading.kind else " Recordings in JSON need --backbone motion."
        raise InputError(f"There are no {_wanted(reading.kind)} in {folder}. Name a table by its file.{hint}")
    chosen = [path for path in files if files[path] == kind or (kind == "text" and path.suffix.lower() == ".txt")]
    if kind == "motion":
        refuse_one_file_a_sensor(chosen)

    notes: list[str] = []
    labels: dict[Path, str | None] = dict.fromkeys(chosen)
    if reading.needs_labels:
        if is_label and any(path.parent == folder for path in chosen):
            labels = dict.fromkeys(chosen, folder.absolute().name.removesuffix(".zip"))
        else:
            labels |= labels_by_place(folder, chosen, list(files), notes)
    reader = FileReader(kind, reading, notes)

    def items() -> Iterator[Item]:
        for path in files:
            if path not in labels:
                yield Item(str(path), problem=f"This is not {kind_named(kind).noun}.")
            elif labels[path] is None and reading.needs_labels:
                yield Item(str(path), problem="This file is in no label's sub-folder.")
            else:
                try:
                    yield from reader.read(Item(str(path), fetch(path), labels[path]))
                except InputError as error:
                    yield Item(str(path), problem=str(error))

    return Data(kind, items(), len(files), notes, [as_text(label) for label in labels.values()])


def _wanted(kind: Kind | None) -> str:
    return kind_named(kind).plural if kind else "pictures, sounds, recordings or .txt files"
