"""FADE's Table 1: follow a linear target of 20 Gaussian inputs, with the product's own update rules.

Five true weights are ±1, and one of them flips every 20 steps; the rest are 0. The figure is the mean squared error
over 200,000 steps and 10 independent runs, which are the rows of one rule. A baseline is a rule with parts held still.
"""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from benchmarks.papers.common import Contender, contest, keep, long_run_options
from edge_cl.heads.rules import FadeIdbdRule, FadeRule

RUNS, INPUTS, RELEVANT, PERIOD = 10, 20, 5, 20
BLOCK = 1_000
FIRST_STEP = math.exp(-4.6)

Capped = tuple[FadeRule, float]
"""A rule and its `max_decay`. With γ held at 0, the cap is a fixed decay."""


def sgd(step: float, decay: float = 0.0) -> Capped:
    return FadeRule((RUNS, INPUTS), step, 0.0, 0.0), decay


def idbd(meta_step: float, decay: float = 0.0) -> Capped:
    rule = FadeIdbdRule((RUNS, INPUTS), FIRST_STEP, 0.0, 0.0)
    rule.step_meta_step = meta_step
    return rule, decay


def fade(step: float) -> Capped:
    return FadeRule((RUNS, INPUTS), step, 0.01, -1.2), 1.0


def fade_idbd() -> Capped:
    return FadeIdbdRule((RUNS, INPUTS), FIRST_STEP, 0.01, -2.3), 1.0


SGD = {"step": [0.005, 0.01, 0.05]}
SGD_DECAY = {"step": [0.01, 0.05], "decay": [0.01, 0.05, 0.1]}
IDBD = {"meta_step": [0.005, 0.01]}
IDBD_DECAY = {"meta_step": [0.005, 0.01], "decay": [0.01, 0.05]}
CONTENDERS = {
    0: {
        "sgd": Contender(sgd, SGD, {"step": 0.05}, "3.628"),
        "sgd-decay": Contender(sgd, SGD_DECAY, {"step": 0.05, "decay": 0.05}, "2.726"),
        "idbd": Contender(idbd, IDBD, {"meta_step": 0.01}, "1.486"),
        "idbd-decay": Contender(idbd, IDBD_DECAY, {"meta_step": 0.01, "decay": 0.01}, "1.301"),
        "fade": Contender(fade, {}, {"step": 0.1}, "1.653"),
        "fade-idbd": Contender(fade_idbd, {}, {}, "1.246"),
    },
    1: {
        "sgd": Contender(sgd, SGD, {"step": 0.01}, "5.119"),
        "sgd-decay": Contender(sgd, SGD_DECAY, {"step": 0.05, "decay": 0.05}, "4.087"),
        "idbd": Contender(idbd, IDBD, {"meta_step": 0.01}, "2.937"),
        "idbd-decay": Contender(idbd, IDBD_DECAY, {"meta_step": 0.01, "decay": 0.01}, "2.718"),
        "fade": Contender(fade, {}, {"step": 0.05}, "3.044"),
        "fade-idbd": Contender(fade_idbd, {}, {}, "2.646"),
    },
}


def run(method: Capped, seed: int, steps: int, noise: float) -> tuple[list[float], list[list[float]]]:
    """For each block of steps, the mean squared error, and the mean λ of relevant and of irrelevant weights."""
    (rule, max_decay), rng = method, np.random.default_rng(seed)
    signs, curve, decays = rng.choice([-1, 1], (1, RUNS, RELEVANT)), [], []
    for _ in range(0, steps, BLOCK):
        flipped = rng.integers(RELEVANT, size=(BLOCK // PERIOD, RUNS, 1)) == np.arange(RELEVANT)
        signs = signs[-1] * np.where(flipped, -1, 1).cumprod(axis=0)
        inputs = rng.standard_normal((BLOCK, RUNS, INPUTS))
        errors = (inputs[..., :RELEVANT] * signs.repeat(PERIOD, axis=0)).sum(axis=2)
        errors += noise * rng.standard_normal(errors.shape)
        for x, squares, error in zip(inputs, inputs**2, errors, strict=True):
            error -= np.einsum("ij,ij->i", rule.weights, x)
            decay = rule.update(error[:, None] * x, squares, max_decay)
        curve.append(float(np.mean(errors**2)))
        decays.append([float(decay[:, :RELEVANT].mean()), float(decay[:, RELEVANT:].mean())])
    return curve, decays


def main(arguments: Sequence[str] | None = None) -> dict[int, dict[str, float]]:
    options = long_run_options(__doc__, CONTENDERS[0]).parse_args(arguments)
    # A short run is mostly the time that it takes to learn the rates, so only its end is scored.
    short = options.quick or options.tune
    steps, scored = options.steps or (10_000 if short else 200_000), 0.4 if short else 1

    def errors(method: Capped, seed: int, noise: int) -> list[float]:
        curve, decays = run(method, seed, steps, noise)
        if method[0].meta_step:
            print("λ ends at {:.3f} on relevant weights and {:.3f} on irrelevant ones, for:".format(*decays[-1]))
            if type(method[0]) is FadeRule and not short:
                keep(f"tracking-decay.noise-{noise}", decays)
        return curve

    return {
        noise: contest(f"tracking-noise-{noise}", contenders, partial(errors, noise=noise), scored, options)
        for noise, contenders in CONTENDERS.items()
    }


if __name__ == "__main__":
    main()
