"""What a long stream of lessons writes to the disk, and how large the file gets. Linux only."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.data import files
from edge_cl import Learner

DIMENSION, LABELS = 384, 100


def bytes_written(pid: int | str = "self") -> int:
    """All that a process has asked the system to write."""
    return int(Path(f"/proc/{pid}/io").read_text().partition("wchar:")[2].split()[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lessons", type=int, nargs="+", default=[100, 670, 1_340], help="when to report")
    parser.add_argument("--vectors", action="store_true", help="made-up vectors of 100 labels, in place of photos")
    parser.add_argument("--keep-samples", action="store_true")
    given, rng = parser.parse_args(), np.random.default_rng(0)
    centres, photos = rng.normal(size=(LABELS, DIMENSION)), [] if given.vectors else files("trashnet").paths
    settings = {"backbone": "embedding" if given.vectors else "dinov2-small", "keep_samples": given.keep_samples}
    print(f"{'lessons':>8} {'kB a lesson':>12} {'MB on disk':>11}")
    with tempfile.TemporaryDirectory() as folder, Learner(Path(folder, "wear.db"), **settings) as learner:
        start = bytes_written()
        for lessons in range(1, given.lessons[-1] + 1):
            if given.vectors:
                label = rng.integers(LABELS)
                learner.learn(centres[label] + rng.normal(size=DIMENSION), str(label))
            else:
                photo = photos[rng.integers(len(photos))]
                learner.learn(photo, photo.parent.name)
            if lessons in given.lessons:
                size = sum(file.stat().st_size for file in Path(folder).iterdir())
                print(f"{lessons:8,} {(bytes_written() - start) / lessons / 1e3:12.1f} {size / 1e6:11.1f}", flush=True)


if __name__ == "__main__":
    main()
