"""A microphone or a recording, cut into the sounds that stand out from its background."""

from collections import deque
from collections.abc import Iterable, Iterator
from threading import Event

import numpy as np
import soundfile

from edge_cl.inputs.sounds import SILENCE
from edge_cl.sources.base import Samples, SourceError, beats, library
from edge_cl.sources.config import WatchConfig
from edge_cl.types import Vector

# All but the first are in blocks.
_BLOCKS_PER_SECOND = 10
_BEFORE = 2
_PAUSE = 5
_LONGEST = 20
_BACKGROUND = 300


def microphone(config: WatchConfig, stop: Event) -> Samples:
    """Listen at the device's own rate, as many take no other."""
    sounddevice = library("sounddevice")
    name = config.place.partition(":")[2]
    device = int(name) if name.isdigit() else name or None
    try:
        # The buffer must last while a slow board judges the sound before.
        with sounddevice.InputStream(device=device, channels=1, dtype="float32", latency=2.0) as stream:
            rate = round(stream.samplerate)

            def blocks() -> Iterator[Vector]:
                while not stop.is_set():
                    yield stream.read(rate // _BLOCKS_PER_SECOND)[0][:, 0].copy()

            yield from sounds_in(blocks(), rate, config.loudness)
    except (sounddevice.PortAudioError, ValueError) as error:
        # PortAudio lists the devices once, and would never see one that is plugged in again.
        sounddevice._terminate()
        sounddevice._initialize()
        raise SourceError(f"The microphone failed: {error}. `python -m sounddevice` lists them.") from None


def recording(config: WatchConfig, stop: Event) -> Samples:
    """Play a sound file in real time, as if it were the microphone."""
    try:
        with soundfile.SoundFile(config.place) as file:
            blocks = file.blocks(file.samplerate // _BLOCKS_PER_SECOND, dtype="float32", always_2d=True)
            paced = (block.mean(axis=1) for _, block in zip(beats(_BLOCKS_PER_SECOND, stop), blocks, strict=False))
            yield from sounds_in(paced, file.samplerate, config.loudness)
    except soundfile.LibsndfileError as error:
        raise SourceError(f"The recording cannot be read: {error.error_string} Convert it to WAV.") from None


def sounds_in(blocks: Iterable[Vector], rate: int, decibels: float) -> Samples:
    """Give (samples, rate) for each sound that is `decibels` above the background, and None for other blocks.

    The background is the level of the quietest tenth of the last half minute. So a fan soon becomes part of it, and
    an alarm that beeps on and off never does.
    """
    levels: deque[float] = deque(maxlen=_BACKGROUND)
    before: deque[Vector] = deque(maxlen=_BEFORE)
    sound: list[Vector] = []
    quiet, goes_on = 0, False
    for block in blocks:
        if len(block) < rate // _BLOCKS_PER_SECOND:
            break
        levels.append(level := float(block.std()))
        is_loud = level > max(SILENCE, sorted(levels)[len(levels) // 10] * 10 ** (decibels / 20))
        quiet = 0 if is_loud else quiet + 1
        if sound or is_loud:
            sound += [*before, block]
            before.clear()
        else:
            before.append(block)
        if quiet >= _PAUSE or len(sound) >= _LONGEST:
            yield _clip(sound[: len(sound) - max(0, quiet - _BEFORE)], rate, goes_on)
            sound, goes_on = [], quiet < _PAUSE
        else:
            yield None
    yield _clip(sound, rate, goes_on)


def _clip(blocks: list[Vector], rate: int, goes_on: bool) -> tuple[Vector, int] | None:
    """The short rest of a sound that was cut is dropped: alone, it sounds like something else."""
    return (np.concatenate(blocks), rate) if len(blocks) > (_LONGEST // 2 if goes_on else 0) else None
