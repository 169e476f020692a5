"""A folder or bundle of pictures, sounds, texts or recordings, and the labels that its layout gives them."""

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePath

from edge_cl import limits
from edge_cl.datasets.bundles import File, Member, opened
from edge_cl.datasets.files import file_kind, read_files, usual_channels
from edge_cl.datasets.items import Data, Item, Reading
from edge_cl.errors import InputError, quote
from edge_cl.kinds import kind_named
from edge_cl.kinds.files import FILE_KINDS
from edge_cl.naming import words
from edge_cl.results import Choice
from edge_cl.tables.cells import is_date, mostly
from edge_cl.tables.records import SPLITS, TABLE_SUFFIXES, UnclearError
from edge_cl.types import Kind

Place = tuple[str, ...]
"""The names of a file's folders, and then its own."""

_CLUTTER = {"thumbs.db", "desktop.ini", "icon\r", "__macosx", "@eadir", "$recycle.bin", "lost+found"}
# Phyphox, Sensor Logger, Edge Impulse and Teachable Machine describe their samples in these.
_ABOUT_SAMPLES = "meta/time.csv", "meta/device.csv", "Metadata.csv", "Annotation.csv", "info.labels", "manifest.json"
_WEIGHTS = dict.fromkeys(FILE_KINDS, 10)  # so many texts and tables beside each picture or sound are only notes
_CALLED_MASK = re.compile(r"\b(?:mask\w*|gt|ground ?truth|annotations|segmentation|(?:labels?|seg)(?=/| \w+$))\b")
_PLACES = {"dataset", "data", "set", "images", "img", "photos", "audio", "clips", "recordings", "samples", "fold"}
_PLACES |= {"dcim", "labels", "export", "masks", "annotations", *SPLITS}
_BATCHES = {"session", "batch", "run", "take", "day", "week", "cam", "camera", "user", "subject", "person", "speaker"}
_SENSORS = {"acc", "accel", "accelerometer", "gyr", "gyro", "gyroscope", "magnetometer", "gravity", "orientation"}
_DAY_OR_CAMERA = re.compile(r"(19|20)\d\d[-_.]?(0[1-9]|1[0-2])([-_.]?[0-3]\d([-_T ].*)?)?|[1-9]\d\d[A-Z_]{5}")
# Teachable Machine's Class 1-!-0.jpg, and Edge Impulse's box.4f73fd94.jpg; but Roboflow's a_jpg.rf.4f73.jpg has none.
_LABEL_IN_NAME = re.compile(r"(.+)-!-.+|([^\W\d][^./]*)\.(?!rf\.| )[^./]+(?:\.[^./]+)+")
_EXPORTED_NAME = re.compile(r"-!-|\.ingestion-|\.json$")


def read_folder(folder: File, reading: Reading, is_label: bool = False) -> Data:
    """List the files label by label, in sorted order. If the folder `is_label`, files right inside take its name."""
    files = {place: file for place, file in walk(folder) if not "/".join(place[-2:]).endswith(_ABOUT_SAMPLES)}
    kind, samples = _samples(folder, files, reading.kind)
    if kind == "motion":
        _refuse_one_file_a_sensor(samples)
        reading = replace(reading, known_columns=reading.known_columns or usual_channels([*samples.values()], reading))
    if kind == "picture" and (masks := _masks(samples)):
        reading.findings.tell(f"Left out: {len(masks):,} masks, such as {samples[masks[0]]}")
        for place in masks:
            del files[place], samples[place]
        if not samples:
            raise InputError(f"{folder} holds only masks, which are never taught. Give the folder of the photos.")
    labels = _Layout(folder, samples, files, reading).labels(
        is_label, has_lines=kind == "text" and reading.lines and len(samples) > 1
    )

    def item(place: Place) -> Item:
        if place not in samples:
            return Item(str(files[place]), problem=f"This is not {kind_named(kind).noun}.")
        if reading.needs_labels and not labels.get(place):
            return Item(str(files[place]), problem="This file is in no label's sub-folder.")
        return Item(str(files[place]), files[place], labels.get(place))

    return Data(kind, read_files(map(item, files), kind, reading), len(files), list(labels.values()))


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
    kind = max(counts, key=lambda kind: (kind == wanted, counts[kind] * _WEIGHTS.get(kind, 1)), default=None)
    if kind is None or (kind == "motion" and wanted not in (None, kind)):
        what = kind_named(wanted).plural if wanted else "pictures, sounds, recordings or .txt files"
        inner = [file for file in files.values() if file.suffix.lower() in (*TABLE_SUFFIXES, ".zip")]
        remedy = "".join(f"Name tables and archives themselves, as in {file}. " for file in inner[:1])
        remedy += "Recordings may be CSV, or JSON with --backbone motion, but not CBOR; sounds may be WAV, not WebM."
        raise UnclearError(f"There are no {what} in {folder}.", remedy, _tables_among(files))
    if kind == "text" != wanted:  # a text may hold mostly numbers
        return _samples(folder, files, kind)
    return kind, {place: file for place, file in files.items() if kinds[place] == kind}


def _tables_among(files: dict[Place, File]) -> list[Choice]:
    tables = [str(file) for file in files.values() if file.suffix.lower() in TABLE_SUFFIXES]
    return [Choice(f"The table {table}", {"folder": table}) for table in tables[:5]]


class _Layout:
    """A bundle is often made of a folder, or of one within others. Those around all of its samples do not count."""

    def __init__(self, folder: File, samples: Collection[Place], files: dict[Place, File], reading: Reading) -> None:
        self._top = _common_top(samples) if isinstance(folder, Member) and folder.suffix != ".tm" else ()
        self._folder, self._files, self._reading = folder.joinpath(*self._top), files, reading
        self._places = {place: place[len(self._top) :] for place in samples if place[len(self._top) :]}
        self._depths = {len(own) - 1 for own in self._places.values()} or {0}

    def labels(self, is_label: bool, has_lines: bool) -> dict[Place, str]:
        is_split = {"train", "test"} <= {name.lower() for name in self._at(1).values()}
        if self._reading.label and is_split and len(set(self._at(2).values())) > 1:
            self._refuse_other_folders()  # or the faulty parts of a test set would be taught as "good"
        labels: dict[Place, str] = {}
        if self._reading.needs_labels:
            source, labels = self._found(is_label or self._is_one_label(), has_lines)
            self._reading.findings.tell(f"Labels: {source}")
        self._reading.findings.choices += self._choices(but=set(labels.values()))
        return labels

    def _is_one_label(self) -> bool:
        """Whether the folder that a bundle was made of is a label, rather than labels' folders and a stray file."""
        inside = self._at(1)
        return bool(self._top) and (len(set(inside.values())) < 2 or len(inside) < len(self._places) / 2)

    def _found(self, is_label: bool, has_lines: bool) -> tuple[str, dict[Place, str]]:
        name = (self._folder.absolute() if isinstance(self._folder, Path) else self._folder).name
        name = re.sub(r"(-samples)?\.zip$", "", name)  # Teachable Machine saves a class as "Class 1-samples.zip"
        if (level := self._reading.label_level) is not None:
            return f"the folders at level {level}" if level else "the files' names", self._at(level)
        if exported := self._listed() or _labels_in_names(self._places):
            return "those that were exported with the files", exported
        if is_label and 0 in self._depths and not has_lines:
            return "the folders", dict.fromkeys(self._places, name)
        if self._depths == {0}:
            raise self._flat(name)
        self._refuse_other_folders()
        return "the sub-folders", self._at(1)

    def _at(self, level: int) -> dict[Place, str]:
        if level:
            return {place: own[level - 1] for place, own in self._places.items() if level < len(own)}
        exported = {place: label for place in self._places if (label := _label_in(place[-1]))}
        stems = {place: PurePath(place[-1]).stem for place in self._places}
        return exported if len(exported) == len(stems) else stems

    def _choices(self, but: Collection[str] = ()) -> list[Choice]:
        levels = {level: sorted(set(self._at(level).values())) for level in range(1, max(self._depths) + 1) or [0]}
        return [
            Choice(f"The labels are {quote(names)}", {"label": None, "label_level": level})
            for level, names in levels.items()
            if 1 < len(names) <= limits.LABELS and names != sorted(but)
            if level or not re.search(r"\d", "".join(names))
        ]

    def _listed(self) -> dict[Place, str]:
        """Edge Impulse lists its files' labels, which may have been changed since the files were named."""
        with suppress(InputError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            if (listing := self._folder.joinpath("info.labels")).is_file():
                with opened(listing) as stream:
                    files = json.loads(stream.read(limits.JSON_BYTES))["files"]
                listed = {tuple(file["path"].split("/")): str(file["label"].get("label", "")) for file in files}
                return {place: listed[own] for place, own in self._places.items() if own in listed}
        return {}

    def _flat(self, name: str) -> InputError:
        tables = _tables_among({place: file for place, file in self._files.items() if place not in self._places})
        return UnclearError(
            f"{self._folder} has no sub-folders to take labels from.",
            "Sort the files into one for each label, give them all one with --label, or take their names with "
            "--label-level 0." + "".join(f" {table.title} may have the labels." for table in tables[:1]),
            [Choice(f"All are {quote(name)}", {"label": name})] * bool(name) + tables + self._choices(),
        )

    def _refuse_other_folders(self) -> None:
        if not (parts := _parts_to_give([own[:-1] for own in self._places.values() if own[1:]])):
            return
        training = min(parts, key=lambda part: ("train" not in part[-1].lower(), part))
        part, inner = self._folder.joinpath(*training), sorted(parts[training] - {""})
        cause = f"but they seem to be one level down: {quote(inner)}" if inner else "which are only places for files"
        raise UnclearError(
            f"The labels of {self._folder} would be {quote(sorted(set(self._at(1).values())))}, {cause}.",
            f"Give the folder {part}, with --label if all of it has one label; or a table of labels; or say with "
            "--label-level which folders are the labels.",
            [Choice(f"Only the folder {part}", {"folder": str(part)}), *self._choices()],
        )


def _parts_to_give(folders: list[Place]) -> dict[Place, set[str]]:
    """If the outermost folders are no labels, those that may be data sets, each with the names of its sub-folders."""
    top = _common_top((*folder, "") for folder in folders)
    if len(around := _inside(folders, len(top)).get(top, ())) > 1 and top and "" not in around:
        return _inside(folders, len(top))  # one folder around all others
    tops = _inside(folders, 1)
    nested = _with_labels(tops)
    if mostly(_is_place(name) for (name,) in tops) or (nested and mostly(_is_batch(name) for (name,) in tops)):
        return nested or tops
    return _with_labels(_inside((folder for folder in folders if SPLITS.intersection(folder[1:2])), 2))  # bottle/train


def _inside(folders: Iterable[Place], depth: int) -> dict[Place, set[str]]:
    """The sub-folders of those at a depth, with "" for files right inside."""
    inside = defaultdict(set)
    for folder in folders:
        inside[folder[:depth]].add("".join(folder[depth:][:1]))
    return inside


def _with_labels(parts: dict[Place, set[str]]) -> dict[Place, set[str]]:
    return {part: names for part, names in parts.items() if mostly(not _is_batch(name) for name in names - {""})}


def _common_top(places: Iterable[Place]) -> Place:
    return tuple(os.path.commonprefix([place[:-1] for place in places if place[1:]]))  # noqa: RUF071  # name by name


def _is_place(name: str) -> bool:
    """Whether a folder is a split, a day, or just where files are kept. That is never a label."""
    return bool(set() < set(words(name)) <= _PLACES or is_date(name) or _DAY_OR_CAMERA.fullmatch(name))


def _is_batch(name: str) -> bool:
    """Whether it may tell when or by whom its files were gathered, rather than what they show."""
    found = set(words(name))
    return _is_place(name) or bool(found & SPLITS or (found and found <= _BATCHES) or re.fullmatch(r"20\d\d", name))


def _label_in(name: str) -> str | None:
    return (match[1] or match[2]) if (match := _LABEL_IN_NAME.fullmatch(name)) else None


def _labels_in_names(places: dict[Place, Place]) -> dict[Place, str]:
    """Any name may have dots, so these count only if a tool plainly wrote them, or if they come again."""
    names = {place: "/".join(own) for place, own in places.items()}
    labels = {place: label for place, name in names.items() if (label := _label_in(name))}
    named = set(labels.values())
    repeat = 1 < len(named) <= len(names) / 2 and not re.search(r"\d\d", "".join(named))
    return labels if len(labels) == len(names) and (repeat or all(map(_EXPORTED_NAME.search, names.values()))) else {}


def _masks(pictures: dict[Place, File]) -> list[Place]:
    """The ground truth, and what is called a mask and looks it. A face with a mask is no such picture."""
    groups = defaultdict(list)
    for place in pictures:
        if called := _CALLED_MASK.findall("/".join(" ".join(words(name)) for name in place)):
            groups[place[:-1], *called].append(place)
    has_photos = sum(map(len, groups.values())) < len(pictures)  # else "ground truth" is the name of the data set
    return [
        place
        for (_, *called), group in groups.items()
        if (has_photos and "ground truth" in called) or all(_is_flat(pictures[one]) for one in group[:3])
        for place in group
    ]


def _is_flat(picture: File) -> bool:
    """Whether it is in black and white, or nearly all in a few exact shades and much of it black, as no photo is."""
    from edge_cl.kinds.picture.decoding import open_picture

    with suppress(InputError), opened(picture) as stream:
        shades = open_picture(stream, 224).convert("L").histogram()
        pixels, black, white = sum(shades), sum(shades[:8]), shades[-1]
        is_stencil = black > 0 and black + white > 0.99 * pixels
        return is_stencil or (sum(sorted(shades)[-6:]) > 0.9 * pixels and black > 0.1 * pixels)
    return False


def _refuse_one_file_a_sensor(recordings: dict[Place, File]) -> None:
    """Phones' loggers write so. Taken for separate recordings, the sensors would all pass for one."""
    first: dict[Place, File] = {}
    for place, file in recordings.items():
        sensor = _SENSORS.intersection(words(file.stem))
        if sensor and sensor.isdisjoint(words((other := first.setdefault(place[:-1], file)).stem)):
            raise InputError(
                f"{file.parent} has one file a sensor, such as {other.name} and {file.name}. "
                "Keep only one sensor's files, or put their columns side by side in one."
            )
