"""A stored log is replayed through the installed heads. If what they do changes, `VERSION` must too.

After a change, raise the version, and add its answers with `python -m tests.heads.test_version`.
"""

import json
import re
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from edge_cl.heads.base import UNKNOWN, Withdrawn
from edge_cl.heads.memory.constants import EMBEDDINGS, ROWS
from edge_cl.heads.registry import HEADS, VERSION, make_head
from edge_cl.types import Views
from edge_cl.views import picture_views

PINNED = Path(__file__).with_name(f"version-{VERSION}.json")
STREAMS = [f"{name} {task} {form}" for name, task in HEADS for form in ("vectors", "rows")] + [
    f"fade-memory {task} {form}" for task in ("classify", "regress") for form in ("views", "pictures")
]
CHANGES = [f"changes {form}" for form in ("vectors", "rows", "pictures")]
CASES = [*STREAMS, *CHANGES, "still scene", "one label", "round scale", "sequential"]


class Samples:
    """Three clusters. `RandomState` is the same in every NumPy. In a `still` scene they differ in one cell."""

    def __init__(self, form, still=False):
        self.form, self.rng = form, np.random.RandomState(0)
        self.centres, self.layouts = self.rng.normal(size=(3, 6)), self.rng.normal(size=(3, 2, 3, 8))
        self.noise = 0.3 if still else 0.6
        if still:
            self.centres[:], self.layouts[:, :, 1:] = self.centres[0], self.layouts[0, :, 1:]

    def draw(self, cluster, light=0.0):
        x = self.centres[cluster] + self.noise * self.rng.normal(size=6) + light
        if self.form == "rows":
            return x, None
        x = (x / np.linalg.norm(x)).astype(np.float32)
        cells = self.layouts[cluster] + self.noise * self.rng.normal(size=(2, 3, 8)) + 1 + light * np.arange(-4, 4)
        views = picture_views(x, cells)
        return x, {"vectors": None, "views": Views(x, views.others), "pictures": views}[self.form]


def numbers(prediction):
    figures = prediction.value, prediction.familiarity, prediction.threshold, prediction.reach
    where = [] if prediction.where is None else prediction.where.ravel()
    return [*prediction.probabilities, *(figure for figure in figures if figure is not None), *where]


def stream(name, task, form, sequential=False, period=None):
    """A short stream that fills the slots and swaps its labels."""
    head = make_head(name, 6, task, form == "rows", period, **({"slots": 32} if name == "fade-memory" else {}))
    samples, head.sequential = Samples(form), sequential
    for step in range(60):
        x, views = samples.draw(step % 3)
        if step % 12 == 11:
            yield from numbers(head.predict(x, views))
        head.learn(x, (step + (step >= 45)) % 3 % (2 if task == "rank" else 3), views)


def changes(form):
    """The answers after each kind of change other than a plain lesson."""
    head, samples = make_head("fade-memory", 6, table=form == "rows", slots=32), Samples(form)
    lessons = [samples.draw(step % 3) for step in range(42)]
    for step, (x, views) in enumerate(lessons):
        head.learn(x, step % 3, views, str(step))
    odd, topic = samples.draw(0, light=0.5), lessons[1:9:3]
    for change in (
        lambda: head.withdraw([Withdrawn(*lessons[step], step % 3, str(step)) for step in (0, 2, 39, 41)]),
        lambda: head.learn(odd[0], UNKNOWN, odd[1]),
        lambda: head.protect(0, True),
        lambda: [head.learn(x, 2, views) for x, views in lessons[3:12:3]],
        lambda: head.protect(0, False),
        lambda: head.unlearn(np.array([x for x, _ in topic]), 1, [views for _, views in topic]),
        lambda: head.merge_labels(1, 2),
        lambda: head.forget(0),
    ):
        change()
        for x, views in (*lessons[:3], odd):
            prediction = head.predict(x, views)
            yield from (*np.log(prediction.probabilities + 1e-6) / 10, prediction.familiarity)


def scene(labels):
    head, samples = make_head("fade-memory", 6), Samples("pictures", still=True)
    for step in range(24):
        x, views = samples.draw(step % labels)
        head.learn(x, step % labels, views)
        if step in (1, 5, 23):
            for cluster, light in (0, 0.0), (1, 0.0), (0, 0.2):
                yield from numbers(head.predict(*samples.draw(cluster, light)))


def answers(case):
    others = {
        "still scene": scene(2),
        "one label": scene(1),
        "round scale": stream("fade-memory", "regress", "pictures", period=3.5),
        "sequential": stream("fade-memory", "classify", "rows", sequential=True),
    }
    found = stream(*case.split()) if case in STREAMS else others.get(case) or changes(case.split()[1])
    return [round(float(number), 4) for number in found]


def constants():
    return [asdict(EMBEDDINGS), asdict(ROWS)]


@pytest.mark.parametrize("case", CASES)
def test_the_heads_answer_as_this_version_always_has(case):
    assert answers(case) == pytest.approx(json.loads(PINNED.read_text())[case], abs=2e-3)


def test_the_constants_are_those_of_this_version():
    assert constants() == json.loads(PINNED.read_text())["constants"]


if __name__ == "__main__":
    pinned = json.dumps({"constants": constants()} | {case: answers(case) for case in CASES})
    with PINNED.open("x") as file:
        file.write(re.sub(r'\], "', '],\n "', pinned) + "\n")
