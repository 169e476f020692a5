"""Fits the numbers in `edge_cl/spans/lengths.py`, and tries those on sounds that the fit has not heard."""

from collections.abc import Iterator

import numpy as np

from benchmarks.data import DATA, found
from benchmarks.report import show
from edge_cl import InputError, Learner
from edge_cl.backbones.preprocessing.log_mel import heard_pieces
from edge_cl.kinds.sound.decoding import RATE, read_sound
from edge_cl.spans import lengths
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


def embedded(sounds: list[Vector]) -> tuple[Matrix, Vector]:
    """Each is cut to between 0.25 and 8 s. Give the embeddings, and the log of the seconds that Whisper heard."""
    learner, embeddings, seconds = Learner(backbone=lengths.BACKBONE), [], []
    for sound in sounds:
        clip = sound[: round(RATE * 0.25 * 32 ** random.random())]
        try:
            embeddings.append(learner.embed((clip, RATE)))
        except InputError:  # silence
            continue
        seconds.append(sum(len(piece.values) for piece in heard_pieces(clip.astype(np.float32))) / 100)
    return np.array(embeddings, np.float64), np.log(seconds)


def fit(x: Matrix, y: Vector) -> tuple[list[int], Vector]:
    """Least squares by forward selection: each step takes the coordinate that explains most of what is left."""
    chosen: list[int] = []
    while True:
        terms = np.column_stack([np.ones(len(x)), x[:, chosen]])
        if len(chosen) == TERMS:
            return chosen, np.linalg.lstsq(terms, y, rcond=None)[0]
        basis = np.linalg.qr(terms)[0]
        rest = x - basis @ (basis.T @ x)
        chosen.append(int(np.argmax((y @ rest) ** 2 / (np.square(rest).sum(axis=0) + 1e-9))))


def main() -> None:
    speech = [*recorded("wake_words/*/*", 200), *recorded("fsdd/*/*", 100)]
    chosen, (intercept, *slopes) = fit(*embedded([*recorded("esc10/*/*", 500), *speech, *beeps(300)]))
    terms = {place: round(float(slope), 2) for place, slope in zip(chosen, slopes, strict=True)}
    print(f"_INTERCEPT = {intercept:.3f}\n_SLOPES = {terms}")
    unheard = {
        "home sounds": recorded("home_sounds/*/*", 80),
        "motors": recorded("motors/*.flac", 30),
        "beeps": beeps(50),
    }
    tried = {name: embedded(list(sounds)) for name, sounds in unheard.items()}
    rows = ((name, 100 * np.median(np.abs(lengths.seconds(x) / np.exp(y) - 1))) for name, (x, y) in tried.items())
    show("The numbers in use", ("Sounds", "Median error, %"), rows, ".0f")


if __name__ == "__main__":
    main()
