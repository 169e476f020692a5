"""What the experiments share: their options, their tables, and the folder that keeps their results."""

import argparse
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from benchmarks.data import CACHE
from edge_cl.heads.base import Head
from edge_cl.types import Matrix

RESULTS = CACHE / "papers"


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    options.add_argument("--quick", action="store_true", help="a short form that checks the code, not the figures")
    return options


def keep(name: str, result: object) -> None:
    """Write a result down for `benchmarks.papers.plots`."""
    RESULTS.mkdir(parents=True, exist_ok=True)
    (RESULTS / f"{name}.json").write_text(json.dumps(result))


class Contender(NamedTuple):
    """A method, the values that `--tune` tries, the ones in use, and the paper's figure."""

    make: Callable[..., Any]
    grid: Mapping[str, Sequence[float]]
    settings: Mapping[str, float]
    paper: str


def grid(values: Mapping[str, Sequence[float]]) -> Iterable[dict[str, float]]:
    return (dict(zip(values, chosen, strict=True)) for chosen in product(*values.values()))


def long_run_options(description: str | None, contenders: Mapping[str, Contender]) -> argparse.ArgumentParser:
    options = parser(description)
    options.add_argument("--tune", action="store_true", help="try each method's grid on a short run, with seed + 1")
    options.add_argument("--only", nargs="+", choices=contenders, default=list(contenders), help="these methods")
    options.add_argument("--steps", type=int, help="instead of the usual length")
    options.add_argument("--seed", type=int, default=0)
    return options


def contest(
    name: str,
    contenders: Mapping[str, Contender],
    run: Callable[[Any, int], list[float]],
    scored: float,
    options: argparse.Namespace,
) -> dict[str, float]:
    """Run each method with a seed, and print the mean of the last `scored` share of its curve as soon as it ends."""
    scores = {}
    for method in options.only:
        contender = contenders[method]
        for tried in grid(contender.grid) if options.tune else [{}]:
            settings = {**contender.settings, **tried}
            curve = run(contender.make(**settings), options.seed + options.tune)
            scores[method] = float(np.mean(curve[round(len(curve) * (1 - scored)) :]))
            print(f"{name:18}{method:24}{scores[method]:8.4f}   paper {contender.paper:11}{settings}", flush=True)
            if not (options.quick or options.tune):
                keep(f"{name}.{method}", curve)
    return scores


class Pupil:
    """A head that takes labels in any numbering."""

    def __init__(self, head: Head) -> None:
        self.head = head
        self.numbers: dict[Any, int] = {}

    def learn(self, x: Matrix, y: np.ndarray) -> None:
        for sample, label in zip(x, y, strict=True):
            self.head.learn(sample, self.numbers.setdefault(label, len(self.numbers)))

    def accuracy(self, x: Matrix, y: np.ndarray) -> float:
        guesses = [self.head.predict(sample).probabilities.argmax() for sample in x]
        return float(np.mean(np.array(list(self.numbers))[guesses] == y))
