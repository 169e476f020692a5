"""What a round costs as the fleet grows. Flower is left out: the files go straight from the boards to the link's step.

The boards have met before, so each has a full pool, and each was taught a few lessons of its own since.

python -m benchmarks.fleet [BOARDS ...]
"""

import copy
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import data
from benchmarks.report import Row, show
from edge_cl.fleet.combining import combine_files
from edge_cl.merging.knowledge import extract, pack_knowledge, unpack_knowledge
from edge_cl.merging.merge import merge
from edge_cl.settings import Settings
from edge_cl.state import Change, State, reading

LABELS, COMMON, OWN, TIMED_BOARDS = 10, 600, 10, 10
MODEL = '{"weights": "embedding"}'


class Simulation:
    """Banking77 has too few sentences for a thousand boards, so each lesson is one of them with a little noise."""

    def __init__(self) -> None:
        x, y, test_x, test_y = data.embeddings("banking77-minilm")
        self.x, self.y, self.test = x[y < LABELS], y[y < LABELS], (test_x[test_y < LABELS], test_y[test_y < LABELS])
        settings = Settings("embedding", "classify", "fade-memory", 0.9, {"slots": 512})
        self.common = self.teach(State(settings), COMMON, 0)

    def teach(self, state: State, lessons: int, seed: int) -> State:
        random = np.random.default_rng(seed)
        for row in random.integers(len(self.y), size=lessons):
            x = self.x[row] + 0.01 * random.standard_normal(self.x.shape[1], np.float32)
            state.apply(Change("lesson", str(self.y[row]), 0.9, False, (x / np.linalg.norm(x),)))
        return state

    def board(self, number: int) -> State:
        return self.teach(copy.deepcopy(self.common), OWN, number + 1)

    def round(self, boards: int, folder: Path) -> Row:
        files, result = [folder / str(number) for number in range(boards)], folder / "combined"
        sent = sum(file.write_bytes(pack_knowledge(extract(self.board(n), MODEL))) for n, file in enumerate(files))
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            seconds, peak = process.submit(combine, files, result).result()

        states, start = [self.board(number) for number in range(min(boards, TIMED_BOARDS))], time.process_time()
        merged = [merge(state, unpack_knowledge(result.read_bytes()), MODEL, cautious=True)[0] for state in states]
        each, state, size = (time.process_time() - start) / len(states), merged[0], result.stat().st_size
        assert state is not None
        right = [reading.answer(state, x, None).best == str(y) for x, y in zip(*self.test, strict=True)]
        counted = f"{state.lessons:,} of {COMMON + OWN * boards:,}"
        moved = (sent + boards * size) / 1e6
        return f"{boards:,}", seconds, peak / 1e6, each, moved, size / 1e6, counted, 100 * float(np.mean(right))


def combine(files: list[Path], result: Path) -> tuple[float, int]:
    """The processor time, and the process's peak of resident bytes."""
    start = time.process_time()
    reports = combine_files(files, result)
    assert not any(report.problem or report.held_back for report in reports.values())
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return time.process_time() - start, 1024 * int(peak)


def main() -> None:
    simulation = Simulation()
    header = ["Boards", "Link, s", "Link's peak, MB", "A board, s", "Sent, MB", "Result, MB", "Lessons", "Accuracy"]
    with TemporaryDirectory() as folder:
        sizes = map(int, sys.argv[1:] or [10, 100, 1000])
        show("One round", header, (simulation.round(boards, Path(folder)) for boards in sizes), ".2f")


if __name__ == "__main__":
    main()
