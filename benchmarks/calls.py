"""What one command costs, as from cron, beside another installation's. Linux only. See docs/cli.md."""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.data import files
from benchmarks.report import show
from benchmarks.storage import bytes_written
from tests.servers import serve

TAUGHT = 120


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the `edge-cl` of another installation, such as the first release")
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    commands = Path(sys.executable).with_name("edge-cl"), options.other
    paths = files("trashnet").paths
    photos = [paths[index] for index in np.random.default_rng(0).permutation(len(paths))]
    later = photos[TAUGHT : TAUGHT + options.rounds]

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for photo in photos[:TAUGHT]:
            (folder / "photos" / photo.parent.name).mkdir(parents=True, exist_ok=True)
            (folder / "photos" / photo.parent.name / photo.name).symlink_to(photo)
        sides = [(command, folder / f"home-{number}") for number, command in enumerate(commands)]
        for side in sides:
            cost(*side, "learn", "bins", folder / "photos")
        lessons = [[cost(*side, "learn", "bins", one, "-l", one.parent.name) for side in sides] for one in later]
        for command, home in sides:
            stack.enter_context(serve(home, command=[command]))
            cost(command, home, "predict", "bins", later[0])
        answers = [[cost(*side, "predict", "bins", one) for side in sides] for one in later]

    def row(title: str, costs: list[list[dict[str, float]]], measure: str) -> tuple[str, str, str, float]:
        summary = statistics.mean if measure == "kB" else statistics.median
        this, other = (summary(pair[side][measure] for pair in costs) for side in (0, 1))
        return f"{title}, {measure}", f"{this:,.0f}", f"{other:,.0f}", this / other

    rows = [row("`predict` through a server", answers, measure) for measure in ("ms", "CPU ms")]
    rows += [row("`learn` without one", lessons, measure) for measure in ("CPU ms", "kB")]
    show(
        "One photo a call, in turns. Times are medians, and bytes written means.",
        ("", "This", "Other", "Ratio"),
        rows,
        ".2f",
    )


def cost(command: Path, home: Path, *arguments: object) -> dict[str, float]:
    """A child's processor time and bytes count as its parent's once it has ended."""

    def totals() -> dict[str, float]:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return {"ms": 1e3 * time.perf_counter(), "CPU ms": 1e3 * sum(usage[:2]), "kB": bytes_written() / 1e3}

    before, environment = totals(), os.environ | {"EDGE_CL_HOME": str(home)}
    subprocess.run([command, *map(str, arguments)], env=environment, capture_output=True, check=True)
    return {measure: total - before[measure] for measure, total in totals().items()}


if __name__ == "__main__":
    main()
