"""The shared prompt pool's ablation, with our `experts` head, on CIFAR-100 embeddings in ten tasks of ten classes.

Each task's lessons come shuffled, and no head is told the task. The figures are means over the seeds.
"""

from collections.abc import Callable, Sequence

import numpy as np

from benchmarks.data import Embeddings, embeddings
from benchmarks.papers.common import Pupil, keep, parser
from benchmarks.papers.heads import Experts
from edge_cl.evaluation import metrics
from edge_cl.heads.base import Head, Shape
from edge_cl.heads.registry import DEFAULT_HEADS, make_head
from edge_cl.types import Matrix


def experts(**without: float) -> Callable[[int], Head]:
    return lambda dimension: Experts(Shape(dimension, options={**Experts.defaults, **without}))


HEADS: dict[str, Callable[[int], Head]] = {
    "experts, neither": experts(routing=0, modulation=0),
    "experts, routing": experts(modulation=0),
    "experts, modulation": experts(routing=0),
    "experts, both": experts(),
    DEFAULT_HEADS["classify"]: lambda dimension: make_head(DEFAULT_HEADS["classify"], dimension),
}


def run(head: Head, data: Embeddings, tasks: int, seed: int) -> Matrix:
    rng, pupil = np.random.default_rng(seed), Pupil(head)

    def learn(classes: np.ndarray) -> None:
        rows = rng.permutation(np.flatnonzero(np.isin(data.y, classes)))
        pupil.learn(data.x[rows], data.y[rows])

    def test(classes: np.ndarray) -> float:
        rows = np.isin(data.test_y, classes)
        # No head answers with a label that it was never taught.
        return pupil.accuracy(data.test_x[rows], data.test_y[rows]) if classes[0] in pupil.numbers else 0.0

    return metrics.accuracy_matrix(list(rng.permutation(100).reshape(10, 10)[:tasks]), learn, test)


def main(arguments: Sequence[str] | None = None) -> dict[str, float]:
    quick = parser(__doc__).parse_args(arguments).quick
    data, (tasks, seeds) = embeddings("cifar100-dinov2"), (2, 1) if quick else (10, 3)
    print(f"{'':22}{'final':>8}{'cumulative':>12}{'forgetting':>12}{'evenness':>10}   final by seed")
    finals = {}
    for name, make in HEADS.items():
        heads = [make(data.x.shape[1]) for _ in range(seeds)]
        matrices = [run(head, data, tasks, seed) for seed, head in enumerate(heads)]
        measures = (metrics.final_accuracy, metrics.cumulative_accuracy, metrics.forgetting)
        scores = 100 * np.array([[measure(matrix) for measure in measures] for matrix in matrices])
        evenness = [head.evenness() for head in heads if isinstance(head, Experts)]
        even = f"{np.mean(evenness):.2f}" if evenness else "-"
        finals[name], cumulative, forgetting = scores.mean(axis=0).tolist()
        row = f"{name:22}{finals[name]:8.1f}{cumulative:12.1f}{forgetting:12.1f}{even:>10}"
        print(f"{row}   {scores[:, 0].round(1)}", flush=True)
        if not quick:
            stages = np.mean(matrices, axis=0)
            keep(f"experts.{name}", [float(stages[stage, : stage + 1].mean()) for stage in range(tasks)])
    return finals


if __name__ == "__main__":
    main()
