"""`edge-cl bench`."""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from click import Argument, IntRange, Option

from edge_cl.cli import options as o
from edge_cl.cli.isolation import isolated
from edge_cl.cli.learners import fetch_backbone
from edge_cl.cli.output import note, show, table
from edge_cl.devices import AUTO, load_profile
from edge_cl.home import Home
from edge_cl.kinds import kind_named
from edge_cl.types import Kind, Sample


@dataclass(frozen=True)
class Timing:
    median_ms: float
    worst_ms: float


@dataclass(frozen=True)
class Measured:
    """One backbone on this board. A lesson includes its write to the home folder's disk."""

    backbone: str
    runtime: str | None
    load_seconds: float
    learn: Timing
    predict: Timing
    peak_mib: float | None


@o.command(
    Argument(["backbones"], nargs=-1),
    Option(["--samples"], type=IntRange(1, 1000), default=20, help="How many lessons and predictions to time."),
    o.DEVICE,
    *o.COMMON,
)
def bench(backbones: tuple[str, ...], samples: int, device: str | None, as_json: bool) -> None:
    """Measure how long a lesson and a prediction take on this board, and how much memory they need.

    BACKBONES are names or model folders; else this board's picture backbone.
    """
    profile = load_profile(device or AUTO)
    learners = Home()
    learners.create()
    results = []
    for name in backbones or [profile.backbone_for("picture")]:
        isolated(fetch_backbone, name, profile.name)
        note(f"Measuring {name}…")
        with tempfile.TemporaryDirectory(prefix=".bench-", dir=learners.folder) as scratch:
            results.append(isolated(_measure, name, profile.name, Path(scratch, "bench.db"), samples))

    rows = [
        (
            result.backbone,
            result.runtime or "-",
            f"{result.load_seconds:.1f}",
            *(f"{timing.median_ms:.1f} ({timing.worst_ms:.1f})" for timing in (result.learn, result.predict)),
            f"{result.peak_mib:.0f}" if result.peak_mib else "-",
        )
        for result in results
    ]
    show(
        {"device": profile.name, "threads": profile.threads, "samples": samples, "backbones": results},
        as_json,
        f"Profile {profile.name}. Times are the median (and the worst) of {samples}.",
        *table(["Backbone", "Runtime", "Load s", "Lesson ms", "Prediction ms", "Peak MiB"], rows),
    )


def _measure(name: str, device: str, path: Path, count: int) -> Measured:
    from edge_cl import Learner
    from edge_cl.backbones import open_backbone

    start = time.perf_counter()
    with Learner(path, backbone=name, device=device) as learner:
        load_seconds = time.perf_counter() - start
        learn = _time(lambda sample, index: learner.learn(sample, f"label {index % 4}"), learner.kind, range(count))
        predict = _time(lambda sample, _: learner.predict(sample), learner.kind, range(count, 2 * count))
    runtime = getattr(open_backbone(name, load_profile(device)), "runtime", None)
    return Measured(name, runtime, load_seconds, learn, predict, _peak_mib())


def _time(verb: Callable[[Sample, int], object], kind: Kind, indices: range) -> Timing:
    times = []
    for index in indices:
        sample = kind_named(kind).example(index)
        start = time.perf_counter()
        verb(sample, index)
        times.append(1000 * (time.perf_counter() - start))
    return Timing(statistics.median(times), max(times))


def _peak_mib() -> float | None:
    if sys.platform == "win32":
        return None
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
