"""The CPU time of embedding a window of motion, beside that of a `minilm` sentence in the same run."""

import time

import numpy as np

from benchmarks.report import show
from edge_cl.backbones import open_backbone
from edge_cl.devices import load_profile
from edge_cl.kinds import kind_named

ROUNDS = 300  # Contenders take turns, so that a busy spell slows them alike.


def main() -> None:
    profile = load_profile("auto")
    motion, minilm = open_backbone("motion", profile), open_backbone("minilm", profile)
    random = np.random.default_rng(0)
    jobs = {
        "`minilm`, a sentence of 14 words": (minilm, kind_named("text").example(0)),
        "`minilm`, a sentence of 4 words": (minilm, "Where is my card?"),
        **{f"`motion`, {n:,}×{k}": (motion, random.normal(size=(n, k))) for n, k in [(200, 3), (60, 6), (2_000, 3)]},
    }
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(ROUNDS):
        for name, (backbone, sample) in jobs.items():
            start = time.process_time()
            backbone.embed(sample)
            times[name].append(1000 * (time.process_time() - start))
    medians = {name: float(np.median(found)) for name, found in times.items()}
    sentence = next(iter(medians.values()))
    show(
        "One embedding",
        ("Sample", "CPU ms", "Ratio"),
        ((name, ms, ms / sentence) for name, ms in medians.items()),
        ".2f",
    )


if __name__ == "__main__":
    main()
