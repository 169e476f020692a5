"""Fits the numbers in `edge_cl/spans/lessons.py`, and tries those on sounds that the fit has not heard."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from benchmarks.data import DATA, found, vector_of
from benchmarks.report import show
from edge_cl import InputError, Learner
from edge_cl.backbones.preprocessing.log_mel import heard_pieces
from edge_cl.kinds.sound.decoding import RATE, read_sound
from edge_cl.spans.lessons import SECONDS, SWING, Readout
from edge_cl.spans.sounds import swing
from edge_cl.types import Matrix, Vector

TERMS = 14
random = np.random.default_rng(0)


def recorded(pattern: str, count: int) -> Iterator[Vector]:
    paths = sorted(found(DATA).glob(pattern))
    for first in random.integers(len(paths), size=count):
        yield np.concatenate([read_sound(path) for path in paths[first : first + 5]])


def beeps(count: int) -> Iterator[Vector]:
    time = np.arange(8 * RATE) / RATE
    for _ in range(count):
        is_on = time * random.uniform(1, 8) % 1 < random.choice([0.5, 1])
        tone = 0.3 * np.sin(2 * np.pi * 100 * 40 ** random.random() * time) * is_on
        yield tone + random.normal(0, 10 ** random.uniform(-3, -1), len(time))


def hums(count: int) -> Iterator[Vector]:
    """Noise from white to brown, with harmonics or without."""
    time = np.arange(8 * RATE) / RATE
    for _ in range(count):
        spectrum = np.fft.rfft(random.normal(size=len(time)))
        noise = np.fft.irfft(spectrum / (np.arange(len(spectrum)) + 160.0) ** random.random())
        pitch, strength = 50 * 10 ** random.random(), random.choice([0, 1, 10])
        harmonics = sum(np.sin(2 * np.pi * pitch * n * time) / n for n in range(1, random.integers(2, 12)))
        yield 0.01 * (noise / noise.std() + strength * harmonics)


def embedded(sounds: list[Vector], backbone: str, measure: Callable[[Vector], float]) -> tuple[Matrix, Vector]:
    """Each is cut to between 0.25 and 8 s. Give the embeddings, and what was measured."""
    learner, embeddings, measured = Learner(backbone=backbone), [], []
    for sound in sounds:
        clip = sound[: round(RATE * 0.25 * 32 ** random.random())].astype(np.float32)
        with suppress(InputError):  # silence
            embeddings.append(vector_of(learner.backbone.embed((clip, RATE))))
            measured.append(measure(clip))
    return np.array(embeddings, np.float64), np.array(measured)


def heard_seconds(clip: Vector) -> float:
    return sum(len(piece.values) for piece in heard_pieces(clip)) / 100


def fit(x: Matrix, y: Vector) -> Readout:
    """Least squares by forward selection: each step takes the coordinate that explains most of what is left."""
    chosen: list[int] = []
    while True:
        terms = np.column_stack([np.ones(len(x)), x[:, chosen]])
        if len(chosen) == TERMS:
            intercept, *slopes = np.linalg.lstsq(terms, np.log(y), rcond=None)[0].round(2).tolist()
            return Readout(intercept, dict(zip(chosen, slopes, strict=True)))
        basis = np.linalg.qr(terms)[0]
        rest = x - basis @ (basis.T @ x)
        chosen.append(int(np.argmax((np.log(y) @ rest) ** 2 / (np.square(rest).sum(axis=0) + 1e-9))))


def main() -> None:
    speech = [*recorded("wake_words/*/*", 150), *recorded("fsdd/*/*", 50)]
    heard = [*recorded("esc10/*/*", 400), *speech, *beeps(200), *hums(100)]
    unheard = [*recorded("home_sounds/*/*", 80), *recorded("motors/*.flac", 30), *beeps(30), *hums(20)]
    jobs = {
        "SECONDS": (SECONDS, ["whisper-tiny"], heard_seconds),
        "SWING": (SWING, ["whisper-tiny", "sound"], lambda clip: 1 + swing(clip, RATE)),
    }
    for name, (in_use, backbones, measure) in jobs.items():
        x, y = map(np.concatenate, zip(*(embedded(heard, backbone, measure) for backbone in backbones), strict=True))
        print(f"{name} = {(fitted := fit(x, y))}")
        x, y = embedded(unheard, backbones[-1], measure)
        errors = [100 * float(np.median(np.abs(readout(x) / y - 1))) for readout in (fitted, in_use)]
        show("Median error on other sounds, %", ("Fitted now", "In use"), [errors], ".0f")


if __name__ == "__main__":
    main()
