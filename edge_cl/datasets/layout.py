"""The labels that files get from where they lie, or from their names. Where those are plainly none, reading stops."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from os.path import commonprefix
from pathlib import Path, PurePath

from edge_cl import limits
from edge_cl.datasets.bundles import File, Member, opened
from edge_cl.datasets.items import Reading
from edge_cl.errors import InputError, quote
from edge_cl.results import Choice
from edge_cl.tables.cells import is_date, mostly
from edge_cl.tables.names import words
from edge_cl.tables.records import UnclearError

Place = tuple[str, ...]
"""The names of a file's folders, and then its own."""

SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev", "eval", "holdout"}
SPLITS |= {"trainset", "testset", "trainingsdaten", "testdaten"}
_MASKS = {"mask", "masks", "gt", "truth", "groundtruth", "label", "labels", "annotations", "segmentation", "seg"}
_CONTAINERS = {"dataset", "data", "images", "img", "photos", "audio", "clips", "recordings", "samples", "export"}
_CONTAINERS |= {"fold", "masks", "labels", "annotations", "jpegimages", "segmentation", "dcim"}
_BATCHES = {"set", "session", "batch", "split", "part", "run", "take", "day", "week", "cam", "camera", *_CONTAINERS}
_BATCHES |= {"user", "subject", "person", "participant", "speaker"}
_SENSORS = {"acc", "accel", "accelerometer", "gyr", "gyro", "gyroscope", "magnetometer", "gravity", "orientation"}
_DATE = re.compile(r"(19|20)\d\d([-_.]?(0[1-9]|1[0-2])([-_.]?[0-3]\d([-_T ].*)?)?)?")
# Teachable Machine's Class 1-!-0.jpg, and Edge Impulse's box.4f73fd94.jpg; but Roboflow's a_jpg.rf.4f73.jpg has none.
_LABEL_IN_NAME = re.compile(r"(.+)-!-.+|([^\W\d][^.]*)\.(?!rf\.)[^.]+(?:\.[^.]+)+")


class Layout:
    """A bundle is often made of a folder, or of one within others. Those around all of its samples do not count."""

    def __init__(self, folder: File, places: list[Place], tables: list[File], reading: Reading, is_label: bool) -> None:
        top = _common_top(places) if isinstance(folder, Member) else ()
        self._folder, self._tables, self._reading = folder.joinpath(*top), tables, reading
        self._places = {place: place[len(top) :] for place in places if len(place) > len(top)}
        self._is_label = is_label or bool(top)
        self._depth = max(map(len, self._places.values()), default=1) - 1

    def labels(self, has_lines: bool) -> dict[Place, str]:
        reading, level = self._reading, self._reading.label_level
        reading.findings.choices += self._choices()
        if not reading.needs_labels:
            return {}
        if level is not None:
            return self._told(self._at(level), f"the folders at level {level}" if level else "the files' names")
        if named := self._in_names():
            return self._told(named, "those that were exported with the files")
        if self._depth and not (self._is_label and min(map(len, self._places.values())) == 1):
            self._refuse_other_folders()
            return self._told(self._at(1), "the sub-folders")
        name = (self._folder.absolute() if isinstance(self._folder, Path) else self._folder).name
        if self._is_label and not has_lines:
            return self._told(dict.fromkeys(self._places, name.removesuffix(".zip")), "the folders")
        raise self._flat(name)

    def _told(self, labels: dict[Place, str], source: str) -> dict[Place, str]:
        self._reading.findings.tell(f"Labels: {source}")
        return labels

    def _at(self, level: int) -> dict[Place, str]:
        inner = ((place, (PurePath(own[-1]).stem, *own[:-1])) for place, own in self._places.items())
        return {place: names[level] for place, names in inner if level < len(names)}

    def _choices(self) -> list[Choice]:
        levels = {level: sorted(set(self._at(level).values())) for level in range(bool(self._depth), self._depth + 1)}
        return [
            Choice(f"The labels are {quote(names)}", {"label": None, "label_level": level})
            for level, names in levels.items()
            if 1 < len(names) <= (limits.LABELS if level else 20)
        ]

    def _in_names(self) -> dict[Place, str]:
        """Edge Impulse lists its files' labels, which may have been changed since the files were named."""
        with suppress(InputError, ValueError, LookupError, TypeError, RecursionError):
            if (listing := self._folder.joinpath("info.labels")).is_file():
                with opened(listing) as stream:
                    files = json.loads(stream.read(limits.JSON_BYTES))["files"]
                listed = {file["path"]: file["label"].get("label", "") for file in files}
                if listed.keys() & (paths := {"/".join(own): place for place, own in self._places.items()}):
                    return {place: str(listed.get(path, "")) for path, place in paths.items()}
        return {} if self._depth else _labels_in_names(self._places)

    def _flat(self, name: str) -> InputError:
        choices = [Choice(f"All are {quote(name)}", {"label": name})] * bool(name)
        choices += [Choice(f"The table {table}", {"folder": str(table)}) for table in self._tables]
        table = f" If {self._tables[0]} has the labels, give that." if self._tables else ""
        return UnclearError(
            f"{self._folder} has no sub-folders to take labels from.",
            "Sort the files into one sub-folder for each label, give them all one with --label, or take their names "
            f"with --label-level 0.{table}",
            choices + self._choices(),
        )

    def _refuse_other_folders(self) -> None:
        top = _common_top(self._places.values())[:-1]
        inner: dict[str, set[str]] = defaultdict(set)  # each sub-folder's own, with "" for files right inside it
        for first, *below in (own[len(top) : -1] for own in self._places.values() if own[len(top) + 1 :]):
            inner[first].update(below[:1] or [""])
        if not (found := _are_wrappers(inner) or _are_batches(inner) or _have_splits(self._places.values())):
            return
        cause, parts = found
        part = self._folder.joinpath(*top, *next((one for one in parts if "train" in one[-1].lower()), parts[0]))
        raise UnclearError(
            f"The labels of {self._folder} would be {quote(sorted(set(self._at(1).values())))}, {cause}.",
            f"Give the folder {part}, with --label if all of it has one label; or a table of labels; or say with "
            "--label-level which folders are the labels.",
            [Choice(f"Only the folder {part}", {"folder": str(part)}), *self._choices()],
        )


def _are_wrappers(inner: dict[str, set[str]]) -> tuple[str, list[Place]] | None:
    deeper = {top: sorted(names - {""}) for top, names in inner.items()}
    if len(inner) == 1:
        wrappers = [top for top in inner if len(deeper[top]) > 1 and "" not in inner[top]]
    else:
        wrappers = [top for top in inner if deeper[top] and not mostly(map(_is_batch, deeper[top]))]
        wrappers *= mostly(map(_is_batch, inner))
    names = sorted(set().union(*map(deeper.__getitem__, wrappers)))
    parts: list[Place] = [(top,) for top in wrappers]
    return (f"but they seem to be one level down: {quote(names)}", parts) if parts else None


def _are_batches(tops: Collection[str]) -> tuple[str, list[Place]] | None:
    splits = {word[:3] for top in tops for word in words(top) if word in SPLITS}
    causes = {
        "dates": all(is_date(top) or (top[4:] and _DATE.fullmatch(top)) for top in tops),  # a year may be a label
        "splits of a data set": len(splits) > 1 and mostly(map(_is_batch, tops)),
        "only places for files": all(map(_is_container, tops)),
    }
    return next(((f"which are {what}", [(top,) for top in tops]) for what in causes if causes[what]), None)


def _have_splits(places: Iterable[Place]) -> tuple[str, list[Place]] | None:
    """As in MVTec's bottle/test/crack: each is a data set of its own."""
    deep = [place for place in places if place[3:] and place[1].lower() in SPLITS and not _is_batch(place[2])]
    return ("but each is a data set of its own", sorted({place[:2] for place in deep})) if deep else None


def _common_top(places: Iterable[Place]) -> Place:
    return tuple(commonprefix([place[:-1] for place in places if place[1:]]))  # noqa: RUF071  # name by name


def _is_container(name: str) -> bool:
    found = set(words(name)) - {"class", "object"}
    return bool(found and found <= _CONTAINERS | SPLITS - {"valid"}) or bool(re.fullmatch(r"[1-9]\d\d[A-Z_]{5}", name))


def _is_batch(name: str) -> bool:
    """Whether a folder's name tells when or for what its files were gathered, rather than what they show."""
    found = set(words(name))
    return bool(found & SPLITS or (found and found <= _BATCHES) or is_date(name) or _DATE.fullmatch(name))


def _labels_in_names(places: Iterable[Place]) -> dict[Place, str]:
    found = {place: _LABEL_IN_NAME.fullmatch(place[-1]) for place in places}
    labels = {place: match[1] or match[2] for place, match in found.items() if match}
    named = set(labels.values())
    repeat = 1 < len(named) <= len(found) / 2 and not re.search(r"\d\d", "".join(named))
    return labels if len(labels) == len(found) and (repeat or all("-!-" in place[-1] for place in labels)) else {}


def masks_among(pictures: dict[Place, File]) -> set[Place]:
    """Those that are called masks, or lie in a folder that is, and look it. A face with a mask is no such picture."""
    groups: dict[tuple[Place, bool], list[Place]] = defaultdict(list)
    for place in pictures:
        groups[place[:-1], not _MASKS.isdisjoint(words(place[-1]))].append(place)
    called = (group for (folder, own), group in groups.items() if own or _MASKS.intersection(words(" ".join(folder))))
    return {place for group in called if all(_is_flat(pictures[one]) for one in group[:3]) for place in group}


def _is_flat(picture: File) -> bool:
    """Whether nearly all of it is in a few exact shades, as no photo is."""
    from edge_cl.kinds.picture.decoding import open_picture

    with suppress(InputError), opened(picture) as stream:
        shades = sorted(open_picture(stream, 224).convert("L").histogram())
        return sum(shades[-6:]) > 0.9 * sum(shades)
    return False


def refuse_one_file_a_sensor(recordings: dict[Place, File]) -> None:
    """Phones' loggers write so. Taken for separate recordings, the sensors would all pass for one."""
    first: dict[Place, File] = {}
    for place, file in recordings.items():
        sensor = _SENSORS.intersection(words(file.stem))
        if sensor and sensor.isdisjoint(words((other := first.setdefault(place[:-1], file)).stem)):
            raise InputError(
                f"{file.parent} has one file a sensor, such as {other.name} and {file.name}. "
                "Keep only one sensor's files, or put their columns side by side in one."
            )
