"""Folders of pictures, sounds or text files, whose sub-folders are the labels."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from edge_cl import limits
from edge_cl.errors import InputError, quote
from edge_cl.inputs.cells import as_text
from edge_cl.inputs.items import Data, Item, Reading
from edge_cl.inputs.kinds import sniff
from edge_cl.inputs.lines import Lines
from edge_cl.types import Kind

_CLUTTER = {"thumbs.db", "desktop.ini", "icon\r", "__macosx", "@eadir", "$recycle.bin", "lost+found"}
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation"}
_NOUNS = {"picture": "a picture", "sound": "a sound", "text": "a .txt file"}


def read_folder(folder: Path, reading: Reading, is_label: bool = False) -> Data:
    """List the files label by label, in sorted order. If the folder `is_label`, files right inside take its name."""
    files = {path: file_kind(path) for path in walk(folder)}
    counts = Counter(filter(None, files.values()))
    # Text files beside pictures and sounds are captions and notes.
    kind = reading.kind if reading.kind in counts else max(counts, key=lambda k: (k != "text", counts[k]), default=None)
    if kind is None:
        raise InputError(f"There are no pictures, sounds or .txt files in {folder}. Name a table by its file.")

    labels: dict[Path, str | None] = dict.fromkeys(files)
    if reading.needs_labels:
        places = [path.relative_to(folder).parts[:-1] for path in files if files[path] == kind]
        if is_label and not all(places):
            labels = dict.fromkeys(files, folder.absolute().name)
        else:
            _check_layout(folder, places)
            labels = {path: path.relative_to(folder).parts[0] for path in files if path.parent != folder}

    def item(path: Path) -> Item:
        if files[path] != kind:
            return Item(str(path), problem=f"This is not {_NOUNS[kind]}.")
        if path not in labels:
            return Item(str(path), problem="This file is in no label's sub-folder.")
        try:
            return Item(str(path), _read_text(path, reading) if kind == "text" else path, labels[path])
        except InputError as error:
            return Item(str(path), problem=str(error))

    return Data(kind, map(item, files), len(files), first_labels=[as_text(label) for label in labels.values()])


def walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """All files at any depth, in sorted order, without hidden ones and those that file managers leave behind."""
    if (real := folder.resolve()) in above:  # a link back up
        return
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "~$")) or path.name.lower() in _CLUTTER:
            continue
        if path.is_dir() and os.access(path, os.R_OK | os.X_OK):
            yield from walk(path, above | {real})
        else:
            yield path


def file_kind(path: Path) -> Kind | None:
    """What a file in a folder holds, going by its first bytes and then by its name."""
    if path.exists() and not path.is_file():
        return None
    return sniff(path) or ("text" if path.suffix.lower() == ".txt" else None)


def _check_layout(folder: Path, places: list[tuple[str, ...]]) -> None:
    """Refuse folders whose sub-folders are plainly not the labels."""
    tops = sorted({place[0] for place in places if place})
    if not tops:
        raise InputError(
            f"{folder} has no sub-folders to take labels from. Sort the files into one sub-folder for each label, "
            "or give them all one with --label."
        )
    inner = {place[1] for place in places if len(place) > 1}
    wrapping = len(tops) == 1 or {top.lower() for top in tops} <= _SPLITS
    if wrapping and len(inner) > 1 and not any(len(place) == 1 for place in places):
        top = next((top for top in tops if top.lower().startswith("train")), tops[0])
        raise InputError(
            f"The labels of {folder} would be {quote(tops)}, but they seem to be one level down: "
            f"{quote(sorted(inner))}. Give the folder {folder / top}, with --label if all of it has one label."
        )


def _read_text(path: Path, reading: Reading) -> str:
    try:
        with path.open("rb") as stream:
            if path.stat().st_size > 4 * limits.TEXT_CHARACTERS:
                raise InputError(f"The text is longer than {limits.TEXT_CHARACTERS:,} characters.")
            return as_text("\n".join(text for _, text in Lines(stream, "the file", reading.encoding)))
    except OSError as error:
        raise InputError(f"The file cannot be read: {error.strerror}.") from None
