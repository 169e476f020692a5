"""FADE's Tables 2 and 3: a student network follows a teacher whose outputs change at three speeds.

Both are 32 → 256 ReLU → 20. Six outputs are stable. The teacher's last-layer weights of seven get random signs every
500 steps, and of the other seven every 7,500. The figure is the mean squared error over the last quarter of the run.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from benchmarks.papers import network
from benchmarks.papers.common import Contender, contest, long_run_options
from edge_cl.types import Matrix

SIZES = (32, 256, 20)
FAST, SLOW = slice(6, 13), slice(13, 20)
FAST_PERIOD, SLOW_PERIOD = 500, 7_500

CONTENDERS = {
    "sgd": Contender(network.sgd, {"step": [0.01, 0.02, 0.04]}, {"step": 0.04}, "0.0168"),
    "adamw": Contender(
        network.adamw, {"step": [3e-4, 1e-3], "decay": [1e-5, 1e-4, 3e-4]}, {"step": 1e-3, "decay": 3e-4}, "0.0138"
    ),
    "fade": Contender(network.fade_sgd, {}, {"step": 0.01, "meta_step": 2, "log_decay": -9.2}, "0.0073"),
    "fixed-from-2.3": Contender(network.fixed_last_decay, {}, {"step": 0.01, "decay": float(np.exp(-2.3))}, "0.0360"),
    "fade-from-2.3": Contender(network.fade_sgd, {}, {"step": 0.01, "meta_step": 2, "log_decay": -2.3}, "0.0125"),
}


def periods(rng: np.random.Generator, steps: int) -> Iterator[tuple[Matrix, Matrix]]:
    """Inputs and the teacher's outputs, from one change to the next."""
    hidden, last = (network.initial_weights(rng, SIZES[i + 1], SIZES[i])[:, :-1] for i in range(2))
    for start in range(0, steps, FAST_PERIOD):
        for outputs, period in ((FAST, FAST_PERIOD), (SLOW, SLOW_PERIOD)):
            if start % period == 0:
                last[outputs] *= rng.choice([-1, 1], last[outputs].shape)
        x = rng.standard_normal((FAST_PERIOD, SIZES[0]), np.float32)
        yield x, np.maximum(x @ hidden.T, 0) @ last.T


def run(method: network.Method, steps: int, seed: int) -> list[float]:
    """The student's mean squared error in each period."""
    rng = np.random.default_rng(seed)
    student, slope, curve = network.Network(SIZES, method, rng), np.ones(SIZES[-1], np.float32), []
    for inputs, errors in periods(rng, steps):
        for x, error in zip(inputs, errors, strict=True):
            error -= student.forward(x)
            student.backward(error, slope)
        curve.append(float(np.mean(errors**2)))
    return curve


def main(arguments: Sequence[str] | None = None) -> dict[str, float]:
    options = long_run_options(__doc__, CONTENDERS).parse_args(arguments)
    steps = options.steps or (6_000 if options.quick else 45_000 if options.tune else 2_000_000)
    return contest("teacher", CONTENDERS, lambda method, seed: run(method, steps, seed), 1 / 4, options)


if __name__ == "__main__":
    main()
