"""A folder or a bundle of pictures, sounds, texts or recordings."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from edge_cl.datasets.bundles import File
from edge_cl.datasets.files import file_kind, read_files, usual_channels
from edge_cl.datasets.items import Data, Item, Reading
from edge_cl.datasets.layout import Layout, Place, masks_among, refuse_one_file_a_sensor
from edge_cl.errors import InputError
from edge_cl.kinds import kind_named
from edge_cl.kinds.files import FILE_KINDS
from edge_cl.results import Choice
from edge_cl.tables.records import TABLE_SUFFIXES, UnclearError
from edge_cl.types import Kind

_CLUTTER = {"thumbs.db", "desktop.ini", "icon\r", "__macosx", "@eadir", "$recycle.bin", "lost+found"}
# Phyphox, Sensor Logger, Edge Impulse and Teachable Machine describe their samples in these.
_ABOUT_SAMPLES = "meta/time.csv", "meta/device.csv", "Metadata.csv", "Annotation.csv", "info.labels", "manifest.json"
_WEIGHTS = dict.fromkeys(
    FILE_KINDS, 10
)  # so many texts and tables beside each picture or sound are still only captions and notes


def read_folder(folder: File, reading: Reading, is_label: bool = False) -> Data:
    """List the files label by label, in sorted order. If the folder `is_label`, files right inside take its name."""
    files = {place: file for place, file in walk(folder) if not "/".join(place[-2:]).endswith(_ABOUT_SAMPLES)}
    kind, samples = _samples(folder, files, reading.kind)
    if kind == "motion":
        refuse_one_file_a_sensor(samples)
        reading = replace(reading, known_columns=reading.known_columns or usual_channels([*samples.values()], reading))
    if masks := masks_among(samples) if kind == "picture" else set():
        reading.findings.tell(f"Left out: {len(masks):,} masks, such as {samples[min(masks)]}")
    samples = {place: file for place, file in samples.items() if place not in masks}
    layout = Layout(folder, list(samples), _tables(files), reading, is_label)
    labels = layout.labels(has_lines=kind == "text" and reading.lines) if reading.labelled else {}

    def item(place: Place, file: File) -> Item:
        if place not in samples:
            return Item(str(file), problem=f"This is not {kind_named(kind).noun}.")
        if reading.needs_labels and not labels.get(place):
            return Item(str(file), problem="This file is in no label's sub-folder.")
        return Item(str(file), file, labels.get(place))

    items = (item(place, file) for place, file in files.items() if place not in masks)
    is_counted = kind in FILE_KINDS or (kind == "text" and not reading.lines)
    total = len(files) - len(masks) if is_counted else None
    return Data(kind, read_files(items, kind, reading), total, list(labels.values()))


def walk(folder: File, place: Place = (), above: frozenset[str] = frozenset()) -> Iterator[tuple[Place, File]]:
    """All files at any depth, in sorted order, without hidden ones and those that file managers leave behind."""
    if (real := os.path.realpath(folder) if isinstance(folder, Path) else str(folder)) in above:  # a link back up
        return
    for file in sorted(list[File](folder.iterdir()), key=lambda file: file.name):
        if file.name.startswith((".", "~$")) or file.name.lower() in _CLUTTER:
            continue
        if file.is_dir() and (not isinstance(file, Path) or os.access(file, os.R_OK | os.X_OK)):
            yield from walk(file, (*place, file.name), above | {real})
        else:
            yield (*place, file.name), file


def _samples(folder: File, files: dict[Place, File], wanted: Kind | None) -> tuple[Kind, dict[Place, File]]:
    """The kind that most of the files have, unless the learner's is among them, and those files."""
    kinds = {place: file_kind(file, wanted) for place, file in files.items()}
    counts = Counter(filter(None, kinds.values()))
    by_weight = sorted(counts, key=lambda kind: (kind == wanted, counts[kind] * _WEIGHTS.get(kind, 1)))
    if not by_weight or (by_weight[-1] == "motion" and wanted not in (None, "motion")):
        raise _no_samples(folder, files, wanted)
    if by_weight[-1] == "text" != wanted:  # a text may hold mostly numbers
        return _samples(folder, files, "text")
    return by_weight[-1], {place: file for place, file in files.items() if kinds[place] == by_weight[-1]}


def _tables(files: dict[Place, File]) -> list[File]:
    return [file for file in files.values() if file.suffix.lower() in TABLE_SUFFIXES][:5]


def _no_samples(folder: File, files: dict[Place, File], kind: Kind | None) -> InputError:
    wanted = kind_named(kind).plural if kind else "pictures, sounds, recordings or .txt files"
    remedy = "Name a table by its file. Recordings in JSON need --backbone motion." if _tables(files) else ""
    if any(file.suffix == ".cbor" for file in files.values()):
        return InputError(f"{folder} has recordings in CBOR. Export them from Edge Impulse as JSON, CSV or WAV.")
    choices = [Choice(f"The table {table}", {"folder": str(table)}) for table in _tables(files)]
    return UnclearError(f"There are no {wanted} in {folder}.", remedy, choices)
