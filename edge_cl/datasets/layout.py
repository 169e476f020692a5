"""The labels that files get from where they lie. Where those are plainly not the labels, reading stops."""

import re
from collections import defaultdict
from collections.abc import Sequence
from os.path import commonprefix
from pathlib import Path

from edge_cl.errors import InputError, quote
from edge_cl.tables.cells import is_date, mostly, words
from edge_cl.tables.records import TABLE_SUFFIXES

SPLITS = {
    *("train", "training", "test", "testing", "val", "valid", "validation", "dev", "eval", "holdout"),
    *("trainset", "testset", "trainingsdaten", "testdaten"),
}
_CONTAINERS = {
    *("dataset", "data", "images", "img", "photos", "audio", "clips", "recordings", "samples", "export", "fold"),
    *("masks", "labels", "annotations", "jpegimages", "segmentation", "dcim"),
}
_BATCHES = _CONTAINERS | {
    *("set", "session", "batch", "split", "part", "run", "take", "day", "week", "cam", "camera"),
    *("user", "subject", "person", "participant", "speaker"),
}
_DATE = re.compile(r"(19|20)\d\d([-_.]?(0[1-9]|1[0-2])([-_.]?[0-3]\d([-_T ].*)?)?)?")
_CAMERA_FOLDER = re.compile(r"[1-9]\d\d[A-Z_]{5}")
# As Edge Impulse names them, box.4f73fd94.jpg; but Roboflow's photo_jpg.rf.4f73.jpg has no label.
_LABEL_IN_NAME = re.compile(r"([^\W\d][^.]*)\.(?!rf\.)[^.]+(\.[^.]+)+")
_SENSORS = {"acc", "accel", "accelerometer", "gyr", "gyro", "gyroscope", "magnetometer", "gravity", "orientation"}


def labels_by_place(folder: Path, samples: list[Path], files: list[Path], notes: list[str]) -> dict[Path, str]:
    """The label of each of the `samples` that has one. `files` are all that the folder holds."""
    places = {path: path.relative_to(folder).parts[:-1] for path in samples}
    if not any(places.values()):
        return _labels_in_names(folder, samples, files, notes)
    inner: dict[str, set[str]] = defaultdict(set)
    for top, *below in filter(None, places.values()):
        inner[top].update(below[:1] or [""])
    wrapper, wrapped = common_top(set(places.values()) - {()})
    if len(wrapper) > 1 and len(wrapped) > 1 and "" not in wrapped:
        inner = {str(Path(*wrapper)): wrapped}
    _refuse_wrappers(folder, inner)
    shared = set.intersection(*inner.values()) - {""}
    if len(inner) > 1 and len(shared) > 1 and not mostly(map(_is_batch, shared)):
        notes.append(
            f"The labels are {quote(sorted(inner))}, though each has the sub-folders {quote(sorted(shared))}. "
            f"If those are the labels, undo this and give {folder / '*'}."
        )
    return {path: place[0] for path, place in places.items() if place}


def common_top(places: set[tuple[str, ...]]) -> tuple[Sequence[str], set[str]]:
    """The folders that all places begin with, and the names that come next: "" for a place that ends there."""
    top = commonprefix(list(places))  # noqa: RUF071  # of tuples, so name by name
    return top, {"".join(place[len(top) :][:1]) for place in places}


def refuse_one_file_a_sensor(recordings: list[Path]) -> None:
    """Phones' loggers write so. Taken for separate recordings, the sensors would all pass for one."""
    first: dict[Path, Path] = {}
    for path in recordings:
        if sensor := _SENSORS.intersection(words(path.stem)):
            other = first.setdefault(path.parent, path)
            if sensor.isdisjoint(words(other.stem)):
                raise InputError(
                    f"{path.parent} has one file a sensor, such as {other.name} and {path.name}. "
                    "Keep only one sensor's files, or put their columns side by side in one."
                )


def _refuse_wrappers(folder: Path, inner: dict[str, set[str]]) -> None:
    """`inner` has the names of each sub-folder's own sub-folders, and "" for files right inside it."""
    tops = sorted(inner)
    nested = [top for top in tops if len(inner[top] - {""}) > 1 and not mostly(map(_is_batch, inner[top] - {""}))]
    if len(tops) == 1:
        nested = tops if len(inner[tops[0]]) > 1 and "" not in inner[tops[0]] else []
    if nested and (len(tops) == 1 or mostly(map(_is_batch, tops))):
        top = _training(nested)
        choice = f"{folder / top}" + (f", or {folder / '*'} for all of them" if nested == tops != [top] else "")
        raise InputError(
            f"The labels of {folder} would be {quote(tops)}, but they seem to be one level down: "
            f"{quote(sorted(inner[top] - {''}))}. Give the folder {choice}, with --label if all of it has one label."
        )
    splits = {word[:3] for top in tops for word in words(top) if word in SPLITS}
    # A year alone may be a label, but not with its months below it.
    days = [top if len(top) > 4 else top + min(inner[top]) for top in tops]
    if all(is_date(day) or (len(day) > 4 and _DATE.fullmatch(day)) for day in days):
        what = "dates"
    elif len(splits) > 1 and mostly(map(_is_batch, tops)):
        what = "splits of a data set"
    elif all(_CAMERA_FOLDER.fullmatch(top) or _is_container(top) for top in tops):
        what = "only places for files"
    else:
        return
    raise InputError(
        f"The labels of {folder} would be {quote(tops)}, which are {what}. Give the folder {folder / _training(tops)}, "
        "with --label if all of it has one label; or a table of labels; or sort the files into a sub-folder a label."
    )


def _training(tops: list[str]) -> str:
    return next((top for top in tops if "train" in top.lower()), tops[0])


def _is_container(name: str) -> bool:
    found = set(words(name)) - {"class", "object"}
    return bool(found) and found <= _CONTAINERS | SPLITS - {"valid"}


def _is_batch(name: str) -> bool:
    """Whether a folder's name tells when or for what its files were gathered, rather than what they show."""
    found = set(words(name))
    return bool(found & SPLITS or (found and found <= _BATCHES) or is_date(name) or _DATE.fullmatch(name))


def _labels_in_names(folder: Path, samples: list[Path], files: list[Path], notes: list[str]) -> dict[Path, str]:
    tables = [path for path in files if path.suffix.lower() in TABLE_SUFFIXES]
    labels = {path: match[1] for path in samples if (match := _LABEL_IN_NAME.fullmatch(path.name))}
    named = set(labels.values())
    if len(labels) == len(samples) and 1 < len(named) <= len(samples) / 2 and not re.search(r"\d\d", "".join(named)):
        notes.append(f"{folder} has no sub-folders, so each label is the start of its file's name, up to the dot.")
        return labels
    table = f" If {tables[0]} has the labels, give that." if tables else ""
    raise InputError(
        f"{folder} has no sub-folders to take labels from. Sort the files into one sub-folder for each label, "
        f"or give them all one with --label.{table}"
    )
