"""When the drift alarm fires, and what `on_drift="rollback"` saves of a learner that is taught nonsense."""

import argparse
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from benchmarks.data import embeddings, files
from benchmarks.report import Row, show
from benchmarks.scenarios import TUNING_SETS, EdgeCL, Stream, correct, streams
from edge_cl import Learner
from edge_cl.errors import HeldError
from edge_cl.learner import Prepared

CALM = ("sorted", "shuffled", "noisy")
GOOD, BAD = 1000, 200
TEACHERS = ("wrong labels", "honest", "corrections", "mistakes, by learn")


def alarms(stream: Stream) -> list[int]:
    """The lessons, counted from 1, at which the alarm fired."""
    learner = EdgeCL().learner
    lessons = zip(stream.x, stream.y, strict=True)
    return [count for count, (x, y) in enumerate(lessons, 1) if learner.learn(x, str(y)).alarm]


def delay(stream: Stream) -> int | None:
    """The lessons from the change in `late-swap` to the next alarm."""
    change = round(0.85 * len(stream.y))
    return next((count - change for count in alarms(stream) if count > change), None)


def delay_after_import(stream: Stream) -> int | None:
    """Import half the lessons of two labels of `sorted`, then teach the rest of the first as the second."""
    learner, (first, second) = EdgeCL().learner, (stream.x[stream.y == label] for label in (0, 1))
    half = len(first) // 2
    learner.learn_many([*((x, "first") for x in first[:half]), *((x, "second") for x in second[:half])])
    return next((count for count, x in enumerate(first[half:], 1) if learner.learn(x, "second").alarm), None)


def sabotage(stream: Stream, on_drift: str) -> tuple[float, float]:
    """Test accuracy after the good lessons, and after those with wrong labels."""
    assert stream.test_x is not None
    assert stream.test_y is not None
    model, labels = EdgeCL(on_drift=on_drift).teach(stream.x[:GOOD], stream.y[:GOOD]), stream.y.max() + 1
    before = correct(model, stream.test_x, stream.test_y)
    wrong = (stream.y[GOOD : GOOD + BAD] + np.random.default_rng(0).integers(1, labels, BAD)) % labels
    with suppress(HeldError):
        model.teach(stream.x[GOOD : GOOD + BAD], wrong)
    return before, correct(model, stream.test_x, stream.test_y)


def scattered(photos: list[tuple[Prepared, int]], backbone: str, seed: int) -> Iterator[bool]:
    """Whether 30 lessons raise the alarm on a learner of 16 photos a label, for each of `TEACHERS`."""
    rng = np.random.default_rng(seed)
    order, labels = rng.permutation(len(photos)).tolist(), 1 + max(label for _, label in photos)
    first = [index for label in range(labels) for index in [i for i in order if photos[i][1] == label][:16]]
    for teacher in TEACHERS:
        with Learner(backbone=backbone) as learner:
            learner.learn_many((photos[index][0], str(photos[index][1])) for index in first)
            for photo, label in (photos[index] for index in order if index not in first):
                if learner.status().lessons == len(first) + 30:
                    break
                answer = learner.predict(photo)
                if teacher == "wrong labels":
                    learner.learn(photo, str((label + rng.integers(1, labels)) % labels))
                elif teacher == "honest" or (teacher == "mistakes, by learn" and answer.best != str(label)):
                    learner.learn(photo, str(label))
                elif teacher == "corrections" and answer.label != str(label):
                    learner.feedback(str(answer.id), str(label))
            yield learner.status().alarm is not None


def photo_rows(backbone: str, draws: int) -> Iterator[Row]:
    paths, names, _ = files("trashnet")
    chosen = np.random.default_rng(0).permutation(len(paths))[:600]
    with Learner(backbone=backbone) as learner:
        prepared = [learner.prepare(paths[index])._replace(sample=None) for index in chosen]
    photos = list(zip(prepared, np.unique(names[chosen], return_inverse=True)[1].tolist(), strict=True))
    alarms = np.sum([list(scattered(photos, backbone, seed)) for seed in range(draws)], axis=0)
    yield backbone, *(f"{count} of {draws}" for count in alarms)


def rows(seeds: int) -> Iterator[Row]:
    for name in TUNING_SETS:
        for seed in range(1, seeds + 1):
            cut = streams(embeddings(name), seed)
            false_alarms = " / ".join(str(len(alarms(cut[calm]))) for calm in CALM)
            before, guarded = sabotage(cut["shuffled"], "rollback")
            unguarded = sabotage(cut["shuffled"], "warn")[1]
            delays = f"{delay(cut['late-swap'])} / {delay_after_import(cut['sorted'])}"
            yield name, str(seed), false_alarms, delays, before, guarded, unguarded


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--photos", metavar="BACKBONE", help="Only ten draws of scattered wrong labels on TrashNet.")
    options = parser.parse_args()
    if options.photos:
        show("Alarms after 30 lessons", ("backbone", *TEACHERS), photo_rows(options.photos, 10))
        return
    delays = "lessons to alarm in late-swap / after an import"
    header = "set", "seed", f"alarms on {' / '.join(CALM)}", delays, "before", "rollback", "warn"
    show("Drift", header, rows(options.seeds))


if __name__ == "__main__":
    main()
