"""TFGN's protected write, in the head `ridge`: Office-Caltech's ten labels, taught domain after domain.

No head is told the domain. Each is tested on every domain's test photos after each domain's lessons.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import Ridge as BatchRidge

from benchmarks import data
from benchmarks.papers.common import Pupil, parser
from edge_cl.evaluation import metrics
from edge_cl.heads.base import Shape
from edge_cl.heads.registry import DEFAULT_HEADS, make_head
from edge_cl.heads.ridge import Ridge
from edge_cl.types import Matrix

DOMAINS = ("amazon", "caltech", "dslr", "webcam")
HEADS = ("ridge", DEFAULT_HEADS["classify"], "fade")


class Outcome(NamedTuple):
    """Backward transfer by head and order; cosines of `orthogonality`; the largest gap to batch ridge regression."""

    backward: dict[tuple[str, str], float]
    write_cosine: float
    gradient_cosine: float
    gap: float


def domains(backbone: str, order: str, seed: int, every: int) -> list[data.Embeddings]:
    """Each domain's photos. The files' own order is label by label."""
    files, x = data.files("office_caltech10"), data.embedded("office_caltech10", backbone)
    rng, parts = np.random.default_rng(seed), []
    for domain in DOMAINS:
        inside = np.array([path.name.startswith(domain) for path in files.paths])
        taught, tested = (np.flatnonzero(inside & part)[::every] for part in (~files.is_test, files.is_test))
        taught = rng.permutation(taught) if order == "shuffled" else taught
        parts.append(data.Embeddings(x[taught], files.labels[taught], x[tested], files.labels[tested]))
    return parts


def accuracies(head: str, parts: list[data.Embeddings]) -> Matrix:
    pupil = Pupil(make_head(head, parts[0].x.shape[1]))
    return metrics.accuracy_matrix(
        parts, lambda part: pupil.learn(part.x, part.y), lambda part: pupil.accuracy(part.test_x, part.test_y)
    )


def orthogonality(parts: list[data.Embeddings]) -> tuple[float, float]:
    """The mean |cosine| to the earlier domains' inputs, of `ridge`'s writes and of a plain gradient's.

    Inputs are taken about their mean, as `ridge` takes them.
    """
    head = Ridge(Shape(parts[0].x.shape[1], options=Ridge.defaults))
    pupil, cosines = Pupil(head), []
    pupil.learn(parts[0].x, parts[0].y)
    for stage, part in enumerate(parts[1:], 1):
        earlier = _unit(np.concatenate([other.x for other in parts[:stage]]) - head.inputs.mean)
        for x, y in zip(part.x, part.y, strict=True):
            before, gradient = head.cross[pupil.numbers[y]].copy(), x - head.inputs.mean
            pupil.learn(x[None], np.array([y]))
            write = head.cross[pupil.numbers[y]] - before
            cosines.append(np.abs(earlier @ _unit(np.array([write, gradient])).T).mean(axis=0))
    return tuple(np.mean(cosines, axis=0).tolist())


def gap_to_batch(parts: list[data.Embeddings]) -> float:
    """The largest difference on a test photo between `ridge`'s outputs and those of scikit-learn's batch fit."""
    x, y, test_x, _ = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    head = Ridge(Shape(x.shape[1], options=Ridge.defaults))
    pupil = Pupil(head)
    pupil.learn(x, y)
    batch = BatchRidge(head.ridge).fit(x.astype(float), (y[:, None] == list(pupil.numbers)).astype(float))
    return float(np.abs(batch.predict(test_x.astype(float)) - [head.outputs(sample) for sample in test_x]).max())


def _unit(rows: Matrix) -> Matrix:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def main(arguments: Sequence[str] | None = None) -> Outcome:
    options_parser = parser(__doc__)
    options_parser.add_argument("--backbone", default="dinov2-small")
    options = options_parser.parse_args(arguments)
    seeds, every = (1, 3) if options.quick else (3, 1)
    orders = {
        "label by label": [domains(options.backbone, "label by label", 0, every)],
        "shuffled": [domains(options.backbone, "shuffled", seed, every) for seed in range(seeds)],
    }
    print(f"{'':14}{'within a domain':17}{'final':>7}{'backward':>10}{'forward':>9}")
    backward = {}
    for head in HEADS:
        for order, runs in orders.items():
            matrix = np.mean([accuracies(head, parts) for parts in runs], axis=0)
            backward[head, order] = metrics.backward_transfer(matrix)
            final, forward = metrics.final_accuracy(matrix), metrics.forward_transfer(matrix, 1 / 10)
            print(f"{head:14}{order:17}{final:7.3f}{backward[head, order]:+10.3f}{forward:+9.3f}", flush=True)
    write, gradient = orthogonality(orders["shuffled"][0])
    print(f"Mean |cosine| to earlier domains' inputs: {write:.4f} for a write of ridge, {gradient:.4f} for a gradient.")
    gap = max(gap_to_batch(parts) for runs in orders.values() for parts in (runs[0], runs[0][::-1]))
    print(f"In four orders, ridge is within {gap:.0e} of batch ridge regression.")
    return Outcome(backward, write, gradient, gap)


if __name__ == "__main__":
    main()
