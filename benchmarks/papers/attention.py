"""In-context continual learning: when does history help the `attention` head, and when does it harm?

For x ~ N(0, I) in d dimensions, and t noise-free linear tasks of M samples each, of which the last is asked about:

    E‖ŵ − w_t‖² = ‖mean(w_s) − w_t‖² + (d + 1) Σ‖w_s‖² / (t² M)

The first term is bias from unlike tasks, and the second is variance, which more samples shrink.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.papers.common import keep, parser
from benchmarks.papers.heads import Attention
from edge_cl.heads.base import Shape
from edge_cl.types import Matrix, Vector

DIMENSION = 10
SAMPLES, UNRELATED = (2, 5, 8, 10, 12, 15, 20, 50, 200), 5
DRIFTING, DRIFTING_SAMPLES, TURN = 8, 10, 0.3


class Outcome(NamedTuple):
    """The largest relative gap between formula and simulation, and where each says that history starts to harm."""

    gap: float
    samples: list[float]
    tasks: list[int]


def formula(tasks: Matrix, samples: int) -> float:
    bias = np.sum((tasks.mean(axis=0) - tasks[-1]) ** 2)
    return float(bias + (tasks.shape[1] + 1) * np.sum(tasks**2) / (len(tasks) ** 2 * samples))


def simulate(tasks: Matrix, samples: int, trials: int, rng: np.random.Generator) -> Vector:
    """The mean error with the last task alone in the prompt, with the last two, and so on. Order does not matter."""
    errors = np.zeros(len(tasks))
    for _ in range(trials):
        head = Attention(Shape(tasks.shape[1], "regress"))
        for length, task in enumerate(tasks[::-1]):
            x = rng.standard_normal((samples, len(task)))
            head.extend(x, x @ task[:, None])
            miss = head.weights[0] - tasks[-1]
            errors[length] += miss @ miss
    return errors / trials


def compare(tasks: Matrix, samples: int, trials: int, rng: np.random.Generator) -> Matrix:
    """Formula and simulation as two rows, by the number of tasks in the prompt."""
    expected = [formula(tasks[-length:], samples) for length in range(1, len(tasks) + 1)]
    return np.array([expected, simulate(tasks, samples, trials, rng)])


def break_even(alone: Vector, with_history: Vector) -> float:
    """The M from which history harms. Both errors are straight lines in 1 / M."""
    return float(1 / np.interp(0, (alone - with_history)[::-1], 1 / np.array(SAMPLES[::-1])))


def main(arguments: Sequence[str] | None = None) -> Outcome:
    quick = parser(__doc__).parse_args(arguments).quick
    rng, trials = np.random.default_rng(0), 1_000 if quick else 10_000

    unrelated = rng.standard_normal((UNRELATED, DIMENSION))
    unrelated /= np.linalg.norm(unrelated, axis=1, keepdims=True)
    by_samples = np.array([compare(unrelated, samples, trials, rng) for samples in SAMPLES])
    alone, with_history = by_samples[..., 0], by_samples[..., -1]
    print(f"Error as formula / simulation\n{'M':>4}{'task alone':>18}{'after 4 unrelated':>20}")
    for samples, own, mixed in zip(SAMPLES, alone, with_history, strict=True):
        print(f"{samples:4}{own[0]:10.3f} / {own[1]:.3f}{mixed[0]:12.3f} / {mixed[1]:.3f}")

    angles = TURN * np.arange(DRIFTING)
    drifting = np.pad(np.c_[np.cos(angles), np.sin(angles)], ((0, 0), (0, DIMENSION - 2)))
    by_tasks = compare(drifting, DRIFTING_SAMPLES, trials, rng)
    print(f"{'t':>4}   each task turned by {TURN} radians from the one before, M = {DRIFTING_SAMPLES}")
    for length, (expected, simulated) in enumerate(by_tasks.T, 1):
        print(f"{length:4}{expected:10.3f} / {simulated:.3f}")

    ratios = np.r_[(by_samples[:, 1] / by_samples[:, 0]).ravel(), by_tasks[1] / by_tasks[0]]
    outcome = Outcome(
        float(np.abs(ratios - 1).max()),
        [break_even(alone[:, source], with_history[:, source]) for source in range(2)],
        (by_tasks.argmin(axis=1) + 1).tolist(),
    )
    print(f"The largest gap in {len(ratios)} cases is {outcome.gap:.1%}.")
    print("Unrelated history harms from M = {:.2f} / {:.2f}.".format(*outcome.samples))
    print("Drifting history harms beyond t = {} / {}.".format(*outcome.tasks))
    if not quick:
        keep("attention.errors", {"task alone": alone.tolist(), "after 4 unrelated tasks": with_history.tolist()})
    return outcome


if __name__ == "__main__":
    main()
