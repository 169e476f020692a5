"""A window of raw samples from a sensor, such as an accelerometer."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from datetime import datetime
from io import BytesIO
from itertools import islice, pairwise
from pathlib import Path
from statistics import median
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from edge_cl import limits
from edge_cl.errors import InputError, quote
from edge_cl.kinds.base import SampleKind, SmallCopy, Wire
from edge_cl.kinds.files import open_file, sniff
from edge_cl.naming import words
from edge_cl.tables.cells import read_number, split_unit
from edge_cl.tables.clocks import COUNTS, EPOCH, SECONDS_IN
from edge_cl.tables.columns import holding
from edge_cl.tables.json_lines import table_of
from edge_cl.tables.lines import Lines
from edge_cl.tables.reader import read_table
from edge_cl.tables.recordings import Recording, pick_channels
from edge_cl.tables.records import Record, Table, TableOptions, UnclearError
from edge_cl.types import Matrix, Sample

_PLAUSIBLE_CHANNELS = 16
_NUMBERS = {"type": "array", "items": {"type": "number"}, "minItems": 1}
_TOO_LONG = f"The window has more than {limits.MOTION_NUMBERS:,} numbers. Cut it up, as `edge-cl learn` does."


class Window(NamedTuple):
    """Finite float64 (samples, channels), and the channels' names if they have any."""

    values: Matrix
    channels: tuple[str, ...] = ()

    def as_sample(self) -> Sample:
        return dict(zip(self.channels, self.values.T, strict=False)) or self.values


def read_motion(sample: Sample) -> Matrix:
    return read_window(sample).values


def read_window(sample: Sample, taught: Sequence[str] = ()) -> Window:
    """Read an array, channels by name, records, a data frame, or a CSV's path, bytes or file.

    Of named channels it takes those that were `taught`, in their order.
    """
    if hasattr(sample, "to_csv"):  # its columns have names, by which clocks are left out
        sample = sample.to_csv(index=False).encode()
    if (file := open_file(sample, KIND)) is not None:
        with file:
            sample = _from_file(file.read(), taught)
    if isinstance(sample, list) and sample and isinstance(sample[0], dict):
        sample = window_of(sample, taught)
    if not isinstance(sample, dict) or not all(isinstance(name, str) for name in sample):
        return Window(_checked(sample))

    if len(sample) > limits.COLUMNS or any(len(name) > limits.CELL_CHARACTERS for name in sample):
        raise InputError(f"A window has at most {limits.MOTION_CHANNELS} channels, with short names.")
    channels = pick_channels(list(sample), taught) if taught else list(sample)
    return Window(_checked([sample[name] for name in channels], by_channel=True), tuple(taught or channels))


def window_of(readings: list[Any], taught: Sequence[str]) -> Sample:
    """The window in JSON records or lists, one a sample, which are read as a file of them would be."""
    return _whole(table_of("The window", readings), taught)


def stream(source: Sample, taught: Sequence[str] = ()) -> Iterator[tuple[float | None, list[float] | None]]:
    """Each row of a recording of any length: its seconds since the first, and its values. Either may be lacking."""
    with ExitStack() as held:
        if isinstance(source, str | os.PathLike):
            source = held.enter_context(Path(source).open("rb"))
        table = _table(BytesIO(source) if isinstance(source, bytes) else source, taught)
        recording, start = Recording(table, TableOptions(known_columns=taught)), None
        clock = _clock(recording)
        for record in recording.table.records():
            values, seconds = recording.values(record), clock(record)
            start = seconds if start is None else start
            yield None if seconds is None or start is None else seconds - start, values


def _clock(recording: Recording) -> Callable[[Record], float | None]:
    """The function that gives a row's time in seconds, or None if no column tells it."""
    mark = recording.formats[recording.channels[0]].mark or "."
    for column in holding(recording.columns, "clock"):
        if read := _seconds_reader(column.own_name, column.cells, mark):
            return lambda record: read(record.cells.get(column.name))
    return lambda record: None


def _seconds_reader(name: str, cells: Sequence[object], mark: str) -> Callable[[object], float | None] | None:
    """The function that reads a clock's cells as seconds, if it tells the time rather than counts rows."""
    named = words(f"{name} {split_unit(cells[0]).unit}")
    if _iso_seconds(cells[0]) is not None:
        return _iso_seconds
    numbers = [number for cell in cells if (number := read_number(split_unit(cell).number, mark)) is not None]
    if len(numbers) < 2 or COUNTS.intersection(named):
        return None
    unit = next((SECONDS_IN[word] for word in named if word in SECONDS_IN), None) or _unnamed_unit(numbers)
    return lambda cell: None if (number := read_number(split_unit(cell).number, mark)) is None else number * unit


def _unnamed_unit(numbers: list[float]) -> float:
    """Unix times show it in their length. Other clocks are in seconds if they have decimals, else in milliseconds."""
    if EPOCH.fullmatch(digits := f"{numbers[0]:.0f}"):
        return 10.0 ** (10 - len(digits))
    step = median(later - earlier for earlier, later in pairwise(numbers))
    return 1.0 if step < 1 else 1e-3 if step <= 1e3 else 1e-6 if step <= 1e6 else 1e-9


def _iso_seconds(cell: object) -> float | None:
    if isinstance(cell, str) and ":" in cell:
        with suppress(ValueError, OverflowError):
            return datetime.fromisoformat(cell if "-" in cell[:5] else f"2000-01-01 {cell}").timestamp()
    return None


def _checked(sample: Sample, by_channel: bool = False) -> Matrix:
    try:
        window = np.asarray(sample).T if by_channel else np.asarray(sample)
    except (ValueError, TypeError, RuntimeError):
        window = np.array(None)
    if window.dtype.kind not in "fiub" or window.ndim not in (1, 2):
        raise InputError(
            "This learner takes a window of motion: one row of numbers for each sample, all of one length, "
            f"or a CSV file. It got {quote(sample)}."
        )
    window = (window[:, None] if window.ndim == 1 else window).astype(np.float64)
    _check_shape(*window.shape)
    if not (usable := np.abs(window) <= limits.MOTION_MAGNITUDE).all():
        row, channel = np.argwhere(~usable)[0]
        raise InputError(
            f"Sample {row + 1} of the window has {window[row, channel]:g} in channel {channel + 1}. "
            f"Every reading must be a number within ±{limits.MOTION_MAGNITUDE:g}."
        )
    return window


def _check_shape(samples: int, channels: int) -> None:
    if samples < 2:
        raise InputError(
            "The window has fewer than 2 samples. Record for longer, or teach single rows to a table learner."
        )
    if not 0 < channels <= min(limits.MOTION_CHANNELS, max(_PLAUSIBLE_CHANNELS, 2 * samples)):
        raise InputError(
            f"The window has {samples:,} samples of {channels:,} channels. Give one row a sample, transposing it if "
            f"need be, and from 1 to {limits.MOTION_CHANNELS} channels."
        )
    if samples * channels > limits.MOTION_NUMBERS:
        raise InputError(_TOO_LONG)


def _from_file(content: bytes, taught: Sequence[str]) -> Sample:
    if kind := sniff(content):
        raise InputError(f"This learner takes windows of motion, but got a {kind}. Send a CSV file.")
    if sum(map(content.count, b",[{")) > 4 * limits.MOTION_NUMBERS:  # before they cost memory
        raise InputError(_TOO_LONG)
    if re.match(rb"\[\[[-\d]", content) and content.endswith(b"]]"):  # JSON of an array, as a small copy is
        return KIND.from_json(content)
    return _whole(_table(BytesIO(content), taught), taught)


def _table(file: BinaryIO, taught: Sequence[str]) -> Table:
    try:
        return read_table(Lines(file, "The recording"), TableOptions(known_columns=taught))
    except UnclearError as error:  # whose remedies are the command line's options
        raise InputError("This is not a recording. Send a UTF-8 CSV file with a row of numbers a sample.") from error


def _whole(table: Table, taught: Sequence[str]) -> Sample:
    recording = Recording(table, TableOptions(known_columns=taught))
    most = limits.MOTION_NUMBERS // len(recording.channels) + 3
    return recording.window(list(islice(recording.table.records(), most)))


class Motion(SampleKind):
    name, noun, plural = "motion", "a window of motion", "windows of motion"
    sent_as = 'as {"motion": [[x, y, z], …]} or as a CSV file'
    schema = {  # noqa: RUF012
        "anyOf": [
            {"type": "array", "items": _NUMBERS | {"maxItems": limits.MOTION_CHANNELS}, "minItems": 2},
            {"type": "object", "additionalProperties": _NUMBERS, "minProperties": 1},
        ]
    }
    backbone = "motion"

    def fit(self, sample: Sample, columns: Sequence[str]) -> Sample:
        return read_window(sample, columns).as_sample()

    def named(self, sample: Sample, columns: Sequence[str]) -> Sample:
        return Window(read_motion(sample), tuple(columns)).as_sample()

    def to_wire(self, sample: Sample) -> Wire:
        values, channels = read_window(sample)
        return {"motion": dict(zip(channels, values.T.tolist(), strict=False)) or values.tolist()}

    def small_copy(self, sample: Sample, share: float = 1.0) -> SmallCopy:
        return super().small_copy(read_motion(sample))

    def accepts(self, field: str, value: object) -> bool:
        return isinstance(value, list | dict)  # text would be read as a path

    def from_file(self, content: bytes) -> Sample:
        return content

    def example(self, seed: int) -> Sample:
        """200 samples of three channels."""
        return np.random.default_rng(seed).normal(size=(200, 3))


KIND = Motion()
