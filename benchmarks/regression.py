"""The two regression streams, test-then-train: edge-cl's heads, untuned, beside River at its best step size.

River's model is `StandardScaler | LinearRegression`. Its step is chosen on each stream for each measure, and beside
`sequential` it gets the previous target as one more column. The first row, which nothing can predict, is not scored.
"""

import argparse
from collections.abc import Sequence
from typing import Any

import numpy as np
from river import linear_model, optim, preprocessing

from benchmarks.data import table
from edge_cl import Learner
from edge_cl.heads.registry import HEADS
from edge_cl.types import Matrix, Vector

STREAMS = ("air_quality", "bike_sharing")
RIVER_STEPS = (0.001, 0.002, 0.003, 0.005, 0.007, 0.01, 0.015, 0.02, 0.025, 0.03)
RIVER_BIAS_STEP = 0.01


def errors(guesses: Sequence[float | None], y: Vector) -> Vector:
    """The mean absolute error, and the root of the mean squared error."""
    misses = np.array(guesses[1:], float) - y[1:]
    return np.array([np.abs(misses).mean(), np.sqrt(np.mean(misses**2))])


def ours(head: str, x: Matrix, y: Vector, sequential: bool) -> Vector:
    guesses = []
    with Learner(backbone="table", task="regress", head=head, sequential=sequential) as learner:
        for row, target in zip(x.tolist(), y.tolist(), strict=True):
            guesses.append(learner.predict(row, remember=False).value)
            learner.learn(row, target)
    return errors(guesses, y)


def river(x: Matrix, y: Vector, sequential: bool, steps: Sequence[float]) -> Vector:
    """The bias's step is tried both at River's default and equal to the others'."""
    rates = {(step, bias_step) for step in steps for bias_step in (step, RIVER_BIAS_STEP)}
    models = [linear_model.LinearRegression(optim.SGD(step), intercept_lr=bias_step) for step, bias_step in rates]
    # One scaler serves all, in the order of a pipeline's calls.
    scaler: Any = preprocessing.StandardScaler()
    guesses = []
    for cells, target in zip((np.c_[x, np.r_[y[0], y[:-1]]] if sequential else x).tolist(), y.tolist(), strict=True):
        row = dict(enumerate(cells))
        scaled = scaler.transform_one(row)
        guesses.append([model.predict_one(scaled) for model in models])
        scaler.learn_one(row)
        scaled = scaler.transform_one(row)
        for model in models:
            model.learn_one(scaled, target)
    return np.min([errors(column, y) for column in zip(*guesses, strict=True)], axis=0)


def main(arguments: Sequence[str] | None = None) -> dict[tuple[str, bool], dict[str, Vector]]:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--quick", action="store_true", help="the default head, on the first 1,000 rows")
    quick = parser.parse_args(arguments).quick
    for_streams = [name for (name, task), head in HEADS.items() if task == "regress" and head.reads_order]
    heads = ["fade-idbd"] if quick else for_streams
    results = {}
    for name in STREAMS:
        x, y = (array[: 1_000 if quick else None].astype(float) for array in table(name))
        for sequential in (False, True):
            results[name, sequential] = {
                **{head: ours(head, x, y, sequential) for head in heads},
                "River, best step": river(x, y, sequential, RIVER_STEPS),
                "last target": errors([None, *y[:-1]], y),
            }
            print(f"{f'{name}, {sequential=}':32}{'MAE':>8}{'RMSE':>9}")
            for model, (absolute, root) in results[name, sequential].items():
                print(f"  {model:30}{absolute:8.3f}{root:9.3f}", flush=True)
    return results


if __name__ == "__main__":
    main()
