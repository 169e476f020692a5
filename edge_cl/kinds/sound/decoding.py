"""A sound, however it was recorded, becomes one channel at 16 kHz."""

import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from numbers import Real
from typing import Any, BinaryIO

import numpy as np
import soundfile

from edge_cl import limits
from edge_cl.errors import BlankSampleError, InputError, quote
from edge_cl.kinds.files import VIDEO_REMEDY
from edge_cl.kinds.sound import KIND
from edge_cl.types import Matrix, Sample, Vector

RATE = 16_000
SILENCE = 10 ** (-60 / 20)
"""A sound whose `loudness` is below this share of full scale is silence."""

_BLOCK_FRAMES = 2**16
_LOUDNESS_FRAMES = round(RATE * limits.SOUND_MIN_SECONDS)
_CONVERT = "Save or record it as WAV, FLAC or MP3."


def read_sound(sample: Sample) -> Vector:
    """Return float32 samples at `RATE`, where 1 is full scale. Silence raises `BlankSampleError`."""
    if isinstance(sample, tuple | list) and len(sample) == 2:
        pieces = list(from_frames(*read_frames(*sample)))
    else:
        with KIND.open(sample) as (file, name):
            pieces = list(from_file(file, name))
    sound = np.concatenate([np.zeros(0, np.float32), *pieces])
    if len(sound) < _LOUDNESS_FRAMES:
        raise InputError(
            f"The sound lasts {1000 * len(sound) // RATE} ms, but at least {1000 * limits.SOUND_MIN_SECONDS:g} ms "
            "are needed. Record for longer."
        )
    if loudness(sound) < SILENCE:
        raise BlankSampleError("The sound is silence. Check that the microphone is not muted, or move it closer.")
    return sound


def loudness(sound: Vector) -> float:
    """The root mean square of the loudest 25 ms, without the constant offset that many microphones add."""
    frames = sound[: len(sound) // _LOUDNESS_FRAMES * _LOUDNESS_FRAMES].reshape(-1, _LOUDNESS_FRAMES)
    return float(max(frames.std(axis=1).max(), sound[-_LOUDNESS_FRAMES:].std()))


def read_frames(samples: Any, rate: Any, is_long: bool = False) -> tuple[Matrix, int]:
    """Return float32 (frames, channels) at full scale, and the rate: what a WAV of the same sound would hold."""
    try:
        values = np.asarray(samples)
    except (ValueError, TypeError, RuntimeError):
        values = np.array(None)
    if values.dtype.kind not in "fiu" or values.ndim not in (1, 2) or not isinstance(rate, Real):
        raise InputError(
            f"A sound must be (samples, rate): an array of numbers, then how many there are a second. "
            f"Got ({quote(samples, 30)}, {quote(rate, 30)})."
        )
    if values.ndim == 1:
        values = values[:, None]
    elif 0 < len(values) < values.shape[1]:  # librosa and PyTorch put the channels first
        values = values.T
    _check_layout(0 if is_long else len(values), values.shape[1], rate)
    with np.errstate(over="ignore"):  # what overflows is refused later, as infinite
        frames = np.ascontiguousarray(values, np.float32)
    if values.dtype.kind != "f":
        # Python's own integers become int64, which no recorder makes; they come from 16-bit sound.
        frames /= 2 ** (15 if values.itemsize == 8 else 8 * values.itemsize - 1)
        frames -= values.dtype.kind == "u"
    return frames, round(float(rate))


def from_frames(frames: Matrix, rate: int) -> Iterator[Vector]:
    """The sound at `RATE`, piece by piece."""
    blocks = (frames[start : start + _BLOCK_FRAMES] for start in range(0, len(frames), _BLOCK_FRAMES))
    return _mono(blocks, frames.shape[1], rate, is_long=True)


def from_file(file: BinaryIO, name: str, is_long: bool = False) -> Iterator[Vector]:
    """The same from a file of that format. A long recording may have any length, and be the sound of a video."""
    if name == "WebM":
        raise InputError(f"A WebM video or recording cannot be read. {_CONVERT}")
    if name in ("M4A", "MP4", "AAC"):
        yield from _from_mpeg(file, name, is_long)
        return
    try:
        with _Stream(_Source(file, _unset_lengths(file) if name == "WAV" else ())) as stream:
            # A file that was written to a pipe states no length, which reads as an absurd one.
            frames = 0 if is_long or stream.frames >= 2**40 else stream.frames
            _check_layout(frames, stream.channels, stream.samplerate)
            yield from _mono(stream.pieces(), stream.channels, stream.samplerate, is_long)
    except soundfile.LibsndfileError as error:
        raise InputError(
            f"The {name} sound is damaged or of an unusual type ({error.error_string}) {_CONVERT}"
        ) from None


def _from_mpeg(file: BinaryIO, name: str, is_long: bool) -> Iterator[Vector]:
    """A phone's recording, which libsndfile cannot read."""
    try:
        import av
    except ImportError:
        what = "This is a video, or a recording in M4A, which needs" if name == "MP4" else f"{name} sounds need"
        raise InputError(f"{what} edge-cl's `video` extra. {_CONVERT}") from None
    try:
        # The format is named, because a file that FFmpeg took for a playlist could make it open others.
        with av.open(file, "r", format="aac" if name == "AAC" else "mp4") as container:
            moving = [video for video in container.streams.video if video.frames > 1]  # and not a cover picture
            if (moving and not is_long) or not container.streams.audio:
                raise InputError(f"This is a video. {VIDEO_REMEDY}")
            as_floats = av.AudioResampler("fltp", frame_size=_BLOCK_FRAMES)
            frames = chain.from_iterable(map(as_floats.resample, chain(container.decode(audio=0), [None])))
            if (first := next(frames, None)) is None:
                return
            blocks = (frame.to_ndarray().T.astype(np.float32) for frame in chain([first], frames))
            _check_layout(0, len(first.layout.channels), first.sample_rate)
            yield from _mono(blocks, len(first.layout.channels), first.sample_rate, is_long)
    except (av.FFmpegError, ValueError, OSError):
        raise InputError(f"The {name} sound is damaged or of an unusual type. Record or save it again.") from None


class _Source:
    """A file as libsndfile is to see it: the bytes at the places `unset` read as 255."""

    def __init__(self, file: BinaryIO, unset: Sequence[int]) -> None:
        self._file, self._unset, self.tell = file, unset, file.tell

    def read(self, size: int) -> bytes:
        start, content = self.tell(), self._file.read(size)
        if not (inside := [place - start for place in self._unset if 0 <= place - start < len(content)]):
            return content
        mended = np.frombuffer(content, np.uint8).copy()
        mended[inside] = 255
        return mended.tobytes()

    def seek(self, offset: int, whence: int) -> None:
        """A damaged header sends libsndfile to before the start. An error in its callback could only be printed."""
        with suppress(ValueError, OSError, OverflowError):
            self._file.seek(offset, whence)


class _Stream(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """Stop soundfile from seeking after each read, which fails in a FLAC of unknown length."""
        return False

    def pieces(self) -> Iterator[Matrix]:
        while len(block := self.read(_BLOCK_FRAMES, dtype="float32", always_2d=True)):
            yield block


def _unset_lengths(file: BinaryIO) -> Sequence[int]:
    """A recorder that is stopped before it can finish the header leaves lengths of 0. Give their bytes' places."""
    head = file.read(4096)
    file.seek(0)
    offset = 12
    while offset + 8 <= len(head):
        chunk, length = struct.unpack_from("<4sI", head, offset)
        if chunk == b"data" and length == 0:
            return [*range(4, 8), *range(offset + 4, offset + 8)]
        offset += 8 + length + length % 2
    return ()


def _check_layout(frames: int, channels: int, rate: Any) -> None:
    if not limits.SOUND_MIN_RATE <= rate <= limits.SOUND_MAX_RATE:
        raise InputError(
            f"The sound's rate is {quote(rate)} samples a second. "
            f"It must be from {limits.SOUND_MIN_RATE:,} to {limits.SOUND_MAX_RATE:,}."
        )
    if not 0 < channels <= limits.SOUND_CHANNELS:
        raise InputError(f"The sound has {channels:,} channels. It must have from 1 to {limits.SOUND_CHANNELS}.")
    if frames > limits.SOUND_SECONDS * rate:
        raise InputError(
            f"The sound is longer than {limits.SOUND_SECONDS} seconds. Cut out the part that matters, or scan it."
        )


def _mono(blocks: Iterable[Matrix], channels: int, rate: int, is_long: bool) -> Iterator[Vector]:
    """Mix and resample block by block, so that memory follows the result and not the file."""
    resample = _resampler(rate)
    frames, energy, offsets = 0, np.zeros(channels), None
    for block in blocks:
        frames += len(block)
        _check_layout(0 if is_long else frames, channels, rate)
        if not np.abs(block).max() <= 2**31:  # also true of NaN
            raise InputError("The sound holds NaN, infinite or huge samples. They should be from -1 to 1.")
        if offsets is None:  # resampling would turn a microphone's constant offset into a click at each end
            offsets = block.mean(axis=0, dtype=np.float64)
        block = block - offsets
        energy += np.square(block).sum(axis=0)
        yield resample((block @ _mix(block, energy)).astype(np.float32), False)
    yield resample(np.zeros(0, np.float32), True)


def _resampler(rate: int) -> Callable[[Vector, bool], Vector]:
    """A function of each block, and of whether it is the last."""
    if rate == RATE:
        return lambda block, last: block
    try:
        import soxr
    except ImportError:  # it has no wheel for 32-bit ARM
        raise InputError(f"The sound's rate is {rate}. Record at {RATE}, or install soxr to convert it.") from None
    return soxr.ResampleStream(rate, RATE, 1).resample_chunk


def _mix(block: Matrix, energy: Vector) -> Vector:
    """Weigh the channels by their energy so far: an unconnected one adds nothing, and an inverted one is flipped."""
    if not energy.any():
        return np.full(len(energy), 1 / len(energy))
    agreement = block.T @ block[:, energy.argmax()]
    return np.where(agreement < -0.5 * agreement[energy.argmax()], -1, 1) * energy / energy.sum()
