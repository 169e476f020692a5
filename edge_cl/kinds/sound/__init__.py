"""Sounds. `decoding` turns one into samples."""

from io import BytesIO

from edge_cl.kinds.base import SmallCopy, Wire
from edge_cl.kinds.files import FileKind
from edge_cl.types import Sample


class Sound(FileKind):
    name, noun, plural = "sound", "a sound", "sounds"
    forms = "a path, bytes or (samples, rate)"
    usual_formats = "WAV, FLAC or MP3"
    formats = {  # noqa: RUF012
        "WAV": "wav",
        "FLAC": "flac",
        "Ogg": "ogg oga opus",
        "MP3": "mp3",
        "AIFF": "aif aiff",
        "CAF": "caf",
        "M4A": "m4a",
        "MP4": "mp4 3gp",  # Android's recorders mark their M4A so
        "AAC": "aac",
        "WebM": "webm",
    }

    def to_wire(self, sample: Sample) -> Wire:
        if not isinstance(sample, tuple | list) or len(sample) != 2:
            return self.content(sample)
        return as_wav(*sample)

    def small_copy(self, sample: Sample, share: float = 1.0) -> SmallCopy:
        import soundfile

        from edge_cl.kinds.sound.decoding import RATE, read_sound

        sound = read_sound(sample)
        soundfile.write(file := BytesIO(), sound / max(1, abs(sound).max()), RATE, "PCM_16", format="FLAC")
        return SmallCopy(file.getvalue(), "audio/flac")

    def example(self, seed: int) -> Sample:
        """A second of noise."""
        import numpy as np

        return np.random.default_rng(seed).uniform(-0.3, 0.3, 16_000), 16_000


def as_wav(samples: Sample, rate: Sample, is_long: bool = False) -> bytes:
    """A file that holds exactly these samples."""
    import soundfile

    from edge_cl.kinds.sound.decoding import read_frames

    soundfile.write(file := BytesIO(), *read_frames(samples, rate, is_long), "FLOAT", format="WAV")
    return file.getvalue()


KIND = Sound()
