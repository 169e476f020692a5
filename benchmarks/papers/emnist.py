"""FADE's Table 4: handwritten characters whose labels are permuted every 2,500 steps, all of them or 23 of 47.

The network is 784 → 300 → 150 → 47 with leaky ReLU. The figure is the test-then-train accuracy of the whole run.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from benchmarks.data import emnist
from benchmarks.papers import network
from benchmarks.papers.common import Contender, contest, long_run_options
from edge_cl.heads.linear import softmax

SIZES = (784, 300, 150, 47)
PERIOD, LEAK = 2_500, 0.01
STABLE_LABELS = {"fully": 0, "partly": 24}

# The paper's figures are for fully / partly permuted labels.
CONTENDERS = {
    "sgd": Contender(network.sgd, {"step": [0.002, 0.005, 0.01]}, {"step": 0.005}, ".258/.735"),
    "sgd-decay": Contender(
        network.sgd, {"step": [0.005, 0.01], "decay": [1e-5, 1e-4]}, {"step": 0.01, "decay": 1e-5}, ".335/-"
    ),
    "clipping": Contender(network.sgd, {"step": [0.005, 0.01], "clip": [1, 2]}, {"step": 0.01, "clip": 2}, ".612/.719"),
    # A short run cannot tell the best two of this grid apart, so both run at full length.
    "last-decay-0.001": Contender(
        network.fixed_last_decay, {"decay": [3e-4, 1e-3, 3e-3, 1e-2]}, {"step": 0.005, "decay": 1e-3}, ".801/-"
    ),
    "last-decay-0.0003": Contender(network.fixed_last_decay, {}, {"step": 0.005, "decay": 3e-4}, ".801/-"),
    "fade": Contender(network.fade_sgd, {}, {"step": 0.005, "meta_step": 0.1, "log_decay": -6.9}, ".807/.841"),
}


def run(method: network.Method, seed: int, steps: int, stable: int) -> list[float]:
    """The accuracy in each period."""
    pixels, labels = emnist()
    rng = np.random.default_rng(seed)
    student, curve = network.Network(SIZES, method, rng, LEAK), []
    names, moving = np.arange(SIZES[-1]), rng.permutation(SIZES[-1])[stable:]
    for _ in range(0, steps, PERIOD):
        names[moving] = rng.permutation(names[moving])
        chosen, hits = rng.choice(len(labels), PERIOD, replace=False), 0
        for x, y in zip(pixels[chosen].astype(np.float32) / 127.5 - 1, names[labels[chosen]].tolist(), strict=True):
            p = softmax(student.forward(x))
            hits += int(p.argmax()) == y
            error = -p
            error[y] += 1
            student.backward(error, p * (1 - p))
        curve.append(hits / PERIOD)
    return curve


def main(arguments: Sequence[str] | None = None) -> dict[str, dict[str, float]]:
    parser = long_run_options(__doc__, CONTENDERS)
    parser.add_argument("--permuted", nargs="+", choices=STABLE_LABELS, default=list(STABLE_LABELS))
    options = parser.parse_args(arguments)
    steps = options.steps or (PERIOD if options.quick else 30_000 if options.tune else 500_000)
    # A short run is mostly a start from nothing, so tuning looks at its end.
    scored = 1 / 3 if options.tune else 1
    return {
        how: contest(f"emnist-{how}", CONTENDERS, partial(run, steps=steps, stable=STABLE_LABELS[how]), scored, options)
        for how in options.permuted
    }


if __name__ == "__main__":
    main()
