"""What a long stream of lessons writes to the disk, and how large the file gets. Linux only."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from edge_cl import Learner

DIMENSION, LABELS = 384, 100


def bytes_written() -> int:
    """All that this process has asked the system to write."""
    return int(dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())["wchar"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="stop after 2,000 lessons")
    marks = (1_000, 2_000) if parser.parse_args().quick else (1_000, 5_000, 10_000, 20_000, 35_000, 50_000)
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(LABELS, DIMENSION))
    print(f"{'lessons':>8} {'kB a lesson':>12} {'MB on disk':>11}")
    with tempfile.TemporaryDirectory() as folder, Learner(Path(folder, "wear.db"), backbone="embedding") as learner:
        start = bytes_written()
        for lessons in range(1, marks[-1] + 1):
            label = rng.integers(LABELS)
            learner.learn(centres[label] + rng.normal(size=DIMENSION), str(label))
            if lessons in marks:
                size = sum(file.stat().st_size for file in Path(folder).iterdir())
                print(f"{lessons:8,} {(bytes_written() - start) / lessons / 1e3:12.1f} {size / 1e6:11.1f}", flush=True)


if __name__ == "__main__":
    main()
