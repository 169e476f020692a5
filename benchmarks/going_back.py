"""What going back from a drift alarm loses and keeps, when good and bad lessons come mixed."""

import argparse
from collections.abc import Callable

import numpy as np

from benchmarks.data import embeddings
from edge_cl import Learner

LABELS, MIXED, LATER = 12, 150, 150
Spoil = Callable[[int, np.random.Generator], int]
FAULTS: dict[str, Spoil] = {
    "two labels swapped": lambda label, _: {0: 1, 1: 0}.get(label, label),
    "one label taught as another": lambda label, _: label or 1,
    "half the labels shifted": lambda label, _: (label + 1) % 6 if label < 6 else label,
    "all labels random": lambda _, rng: int(rng.integers(LABELS)),
    "half the lessons random": lambda label, rng: int(rng.integers(LABELS)) if rng.random() < 0.5 else label,
}


def trial(name: str, spoil: Spoil, each: int, seed: int) -> tuple[int, int, int, int] | None:
    """The bad lessons and how many of them stay; the good ones since, and how many go. None if no alarm sounds."""
    data, rng = embeddings(name), np.random.default_rng(seed)
    chosen = rng.permutation(np.unique(data.y))[:LABELS].tolist()
    pairs = [(data.x[i], chosen.index(data.y[i])) for i in rng.permutation(np.flatnonzero(np.isin(data.y, chosen)))]
    start, good, bad = each * LABELS, set(), set()
    with Learner(backbone="embedding") as learner:
        learner.learn_many((x, str(label)) for x, label in pairs[:start])
        for step, (x, label) in enumerate(pairs[start : start + MIXED + LATER]):
            taught = spoil(label, rng) if step < MIXED else label
            (good if taught == label else bad).add(learner.learn(x, str(taught)).id)
        if not (alarm := learner.status().alarm):
            return None
        learner.rollback(alarm.snapshot)
        left = {lesson.id for lesson in learner.lessons()}
    return len(bad), len(bad & left), len(good), len(good - left)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=2)
    seeds = range(parser.parse_args().seeds)
    print(f"{'fault':30} {'alarms':>8} {'bad lessons kept':>18} {'good lessons lost':>18}")
    for fault, spoil in FAULTS.items():
        runs = [
            (name, each, seed) for name in ("banking77-minilm", "cifar100-dinov2") for each in (8, 20) for seed in seeds
        ]
        found = [outcome for name, each, seed in runs if (outcome := trial(name, spoil, each, seed))]
        bad, kept, good, lost = np.sum(found or [(0,) * 4], axis=0)
        print(f"{fault:30} {f'{len(found)} of {len(runs)}':>8} {f'{kept} of {bad}':>18} {f'{lost} of {good}':>18}")


if __name__ == "__main__":
    main()
