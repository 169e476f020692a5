"""The CPU time of one predict and one learn through an in-memory `Learner`, beside other libraries in the same run."""

import argparse
import gc
import resource
import time
from collections.abc import Iterator

import numpy as np

from benchmarks.peers import PEERS, Peer
from benchmarks.report import Row, show
from benchmarks.scenarios import EdgeCL, unit
from edge_cl.heads.registry import make_head
from edge_cl.types import Matrix

WARM = 2500  # By then the slots are full, and the metric is refitted at its lasting pace.
ROUNDS = 5  # Contenders take turns, so that a busy spell slows them alike.


class Source:
    """Overlapping clusters in a subspace, so that some answers are wrong and cost what they do."""

    def __init__(self, labels: int, dimension: int = 384) -> None:
        self.rng, self.drawn = np.random.default_rng(0), 0
        self.centres, self.basis = self.rng.normal(size=(labels, 48)), self.rng.normal(size=(48, dimension))

    def draw(self, count: int) -> tuple[Matrix, list[int]]:
        """Every label comes once at the start, and then they come at random."""
        number = self.drawn + np.arange(count)
        self.drawn += count
        y = np.where(number < len(self.centres), number, self.rng.integers(len(self.centres), size=count))
        x = (self.centres[y] + 1.6 * self.rng.normal(size=(count, 48))) @ self.basis
        return unit(x + 4 * self.rng.normal(size=x.shape)).astype(np.float32), y.tolist()


def microseconds(model: EdgeCL | Peer, x: Matrix, y: list[int]) -> list[float]:
    """A peer's conversion to its own input form is done once, and counts."""
    times = []
    for sample, label in zip(x, y, strict=True):
        start = time.process_time_ns()
        if isinstance(model, Peer):
            prepared = model.prepare(sample)
            model.answer(prepared)
            model.update(prepared, label)
        else:
            model.predict(sample)
            model.learn(sample, label)
        times.append((time.process_time_ns() - start) / 1000)
    return times


def summary(times: list[float]) -> list[float]:
    return [float(np.mean(times)), *np.percentile(times, [50, 99, 100])]


def beside_peers(labels: int, quick: bool) -> Iterator[Row]:
    source = Source(labels)
    models: dict[str, EdgeCL | Peer] = {"edge-cl": EdgeCL().teach(*source.draw(600 if quick else WARM))}
    for name, make in PEERS.items():
        peer = models[name] = make(labels)
        for label, sample in enumerate(source.draw(1 if quick and name != "River" else labels)[0]):
            peer.learn(sample, label)  # River only has the labels that it has met.
    gc.freeze()  # Or a collection that walks the peers' modules is put down to whoever is running.
    lessons = {"edge-cl": 600, "Vowpal Wabbit": 200}
    times: dict[str, list[float]] = {name: [] for name in models}
    for _ in range(1 if quick else ROUNDS):
        for name, model in models.items():
            times[name] += microseconds(model, *source.draw(5 if quick else lessons.get(name, 1000 // labels)))
    for name, spent in times.items():
        yield str(labels), name, *summary(spent), f"{np.mean(spent) / np.mean(times['edge-cl']):.1f}"


def by_size(quick: bool) -> Iterator[Row]:
    for labels, dimension in [(20, 600)] if quick else [(100, 384), (1000, 384), (100, 2048)]:
        source, head, warm = Source(labels, dimension), make_head("fade-memory", dimension), 50 if quick else WARM
        x, y = source.draw(warm)
        for sample, label in zip(x[:labels], y, strict=False):  # The arrays' sizes follow from the labels alone.
            head.learn(sample, label)
        megabytes = sum(array.nbytes for array in head.save().values()) / 1e6
        times = microseconds(EdgeCL().teach(x, y), *source.draw(warm * 2 // 5))
        yield str(labels), str(dimension), *summary(times), f"{megabytes:.1f}"


def by_age(quick: bool) -> Iterator[Row]:
    """Memory is the whole process's, so this runs first."""
    source, model, stretch = Source(100), EdgeCL(), 100 if quick else 1000
    for lessons in (200, 600) if quick else (2000, 10_000, 100_000):
        while source.drawn < lessons:
            microseconds(model, *source.draw(stretch))
        times = microseconds(model, *source.draw(stretch))
        yield f"{lessons:,}", *summary(times), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("age", "size", "peers"))
    parser.add_argument("--quick", action="store_true", help="a short form that checks the code, not the figures")
    options = parser.parse_args(arguments)
    times = "mean µs", "median", "99th percentile", "maximum"
    if options.only in (None, "age"):
        show("By age, at 100 labels", ("lessons", *times, "peak resident MB"), by_age(options.quick), ",.0f")
    if options.only in (None, "size"):
        show("By size", ("labels", "dimensions", *times, "saved MB"), by_size(options.quick), ",.0f")
    if options.only in (None, "peers"):
        rows = (
            row for labels in ((10,) if options.quick else (10, 100)) for row in beside_peers(labels, options.quick)
        )
        show("Beside other libraries, at 384 dimensions", ("labels", "", *times, "× edge-cl"), rows, ",.0f")


if __name__ == "__main__":
    main()
