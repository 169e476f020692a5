"""A window of raw samples from a sensor, such as an accelerometer."""

import re
from io import BytesIO
from itertools import islice

import numpy as np

from edge_cl import limits
from edge_cl.errors import InputError, quote
from edge_cl.kinds.base import SampleKind, Wire
from edge_cl.kinds.files import open_file, sniff
from edge_cl.types import Matrix, Sample

_PLAUSIBLE_CHANNELS = 16
_TOO_LONG = f"The window has more than {limits.MOTION_NUMBERS:,} numbers. Cut it up, as `edge-cl learn` does."


def read_motion(sample: Sample) -> Matrix:
    """Return finite float64 (samples, channels) from an array, a data frame, or a CSV's path, bytes or file."""
    if hasattr(sample, "to_csv"):  # its columns have names, by which clocks are left out
        sample = sample.to_csv(index=False).encode()
    if (file := open_file(sample, KIND)) is not None:
        with file:
            sample = _from_file(file.read())
    try:
        window = np.asarray(sample)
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


def _from_file(content: bytes) -> object:
    from edge_cl.tables.lines import Lines
    from edge_cl.tables.reader import read_table
    from edge_cl.tables.recordings import Recording
    from edge_cl.tables.records import TableOptions

    if kind := sniff(content):
        raise InputError(f"This learner takes windows of motion, but got a {kind}. Send a CSV file.")
    if sum(map(content.count, b",[{")) > 4 * limits.MOTION_NUMBERS:  # before they cost memory
        raise InputError(_TOO_LONG)
    if re.match(rb"\[\[[-\d]", content) and content.endswith(b"]]"):  # JSON of an array, as a small copy is
        return KIND.from_json(content)
    try:
        table = read_table(Lines(BytesIO(content), "The recording"), TableOptions())
    except InputError as error:  # whose remedies are the command line's options
        raise InputError("This is not a recording. Send a UTF-8 CSV file with a row of numbers a sample.") from error
    recording = Recording(table, TableOptions())
    return recording.window(list(islice(recording.table.records, limits.MOTION_NUMBERS // len(recording.channels) + 3)))


class Motion(SampleKind):
    name, noun, plural = "motion", "a window of motion", "windows of motion"
    sent_as = 'as {"motion": [[x, y, z], …]} or as a CSV file'
    schema = {  # noqa: RUF012
        "type": "array",
        "items": {"type": "array", "items": {"type": "number"}, "minItems": 1, "maxItems": limits.MOTION_CHANNELS},
        "minItems": 2,
    }
    backbone = "motion"

    def to_wire(self, sample: Sample) -> Wire:
        return {"motion": read_motion(sample).tolist()}

    def accepts(self, field: str, value: object) -> bool:
        return isinstance(value, list)  # text would be read as a path

    def from_file(self, content: bytes) -> Sample:
        return content

    def example(self, seed: int) -> Sample:
        """200 samples of three channels."""
        return np.random.default_rng(seed).normal(size=(200, 3))


KIND = Motion()
