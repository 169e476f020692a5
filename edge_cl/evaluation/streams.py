"""How one head does on one stream."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge_cl.evaluation.lessons import Example, split, thinned
from edge_cl.evaluation.trial import Trial, score
from edge_cl.settings import Settings
from edge_cl.types import Label

CURVE_POINTS, HELD_OUT_POINTS = 60, 10
# A point of the curve is the mean of at least this many of the latest lessons.
WINDOW = 30
HELD_OUT_AT_END, HELD_OUT_ON_THE_WAY = 2_000, 300

Curve = list[tuple[int, float]]
"""Pairs of a number of lessons and a measure."""


class Confusion(NamedTuple):
    """So many samples of `label` were answered with `guess`."""

    label: Label
    guess: Label
    samples: int


@dataclass(frozen=True)
class Run:
    """Scores are accuracies, or mean absolute errors for `regress`.

    `running` is test-then-train over the whole stream. `held_out` is from a second run that leaves every fourth
    sample out and asks those; it is None if there are too few.
    """

    head: str
    running: float
    held_out: float | None
    milliseconds: float
    running_curve: Curve
    held_out_curve: Curve
    decay_curve: Curve
    confusion: list[Confusion]


def run_stream(settings: Settings, stream: Sequence[Example], confuse_held_out: bool) -> Run:
    """Ask each sample before teaching it; then start afresh and hold some out."""
    trial, guesses, decay_curve = Trial(settings), [], []
    stops, started = set(_stops(len(stream), CURVE_POINTS)), time.process_time()
    for done, example in enumerate(stream, 1):
        guesses.append(trial.guess(example))
        trial.learn([example])
        if done in stops:
            decay_curve.append((done, trial.decay))
    milliseconds = 1000 * (time.process_time() - started) / len(stream)
    running, running_curve = _follow(stream, guesses)

    taught, held_out = split(stream)
    held_out = thinned(held_out, HELD_OUT_AT_END)
    final_guesses, held_out_curve = _hold_out(settings, taught, held_out) if held_out else ([], [])
    asked, answers = (held_out, final_guesses) if confuse_held_out else (stream, guesses)
    confusion = [] if settings.task == "regress" else _confusion(asked, answers)
    final = held_out_curve[-1][1] if held_out_curve else None
    return Run(settings.head, running, final, milliseconds, running_curve, held_out_curve, decay_curve, confusion)


def repeat_last(stream: Sequence[Example]) -> tuple[float, Curve]:
    """The score and curve of answering with the previous label, which takes no learning at all."""
    return _follow(stream, [None, *(example.label for example in stream[:-1])])


def _follow(stream: Sequence[Example], guesses: Sequence[Label | None]) -> tuple[float, Curve]:
    scores = _scores(stream, guesses)
    # With no guess, the error would be the first amount itself, which may dwarf all real errors.
    first = int(isinstance(stream[0].label, float))
    window = max(WINDOW, len(stream) // 20)
    stops = [stop for stop in _stops(len(stream), CURVE_POINTS) if stop > first]
    curve = [(stop, float(np.mean(scores[max(first, stop - window) : stop]))) for stop in stops]
    return float(np.mean(scores[first:])), curve


def _hold_out(settings: Settings, taught: list[Example], held_out: list[Example]) -> tuple[list[Label | None], Curve]:
    trial, done, curve, guesses = Trial(settings), 0, [], []
    for stop in _stops(len(taught), HELD_OUT_POINTS):
        trial.learn(taught[done:stop])
        done, asked = stop, held_out if stop == len(taught) else thinned(held_out, HELD_OUT_ON_THE_WAY)
        guesses = [trial.guess(example) for example in asked]
        curve.append((stop, float(np.mean(_scores(asked, guesses)))))
    return guesses, curve


def _scores(asked: Sequence[Example], guesses: Sequence[Label | None]) -> list[float]:
    return [score(guess, example.label) for example, guess in zip(asked, guesses, strict=True)]


def _confusion(asked: Sequence[Example], guesses: Sequence[Label | None]) -> list[Confusion]:
    pairs = Counter((example.label, guess) for example, guess in zip(asked, guesses, strict=True) if guess is not None)
    return [Confusion(label, guess, samples) for (label, guess), samples in pairs.most_common()]


def _stops(length: int, most: int) -> list[int]:
    points = min(length, most)
    return [length * point // points for point in range(1, points + 1)]
