"""In any order of verbs, undo walks back through the very scores, redo forward, and forget leaves nothing."""

import random
from collections import defaultdict
from contextlib import suppress
from itertools import count

import numpy as np
import pytest
from PIL import Image

from edge_cl import Learner, StateError, limits, opening
from edge_cl.store import automatic, timeline
from tests.learner.test_samples import MeanColour

DEPTH = 12
VERBS = {
    "learn": 12, "press": 3, "learn_many": 3, "learn_unknown": 1, "feedback": 3, "sabotage": 1, "relabel": 5,
    "retract": 5, "rename": 2, "merge_labels": 1, "protect": 1, "unlearn": 1, "layout": 2, "merge": 1, "snapshot": 1,
    "rollback": 3, "delete_snapshot": 1, "undo": 9, "undo_all": 1, "undo_group": 2, "redo": 5, "reopen": 3,
    "forget": 1, "erase": 1,
}  # fmt: skip
EXACT_VERBS = (
    "learn",
    "press",
    "learn_many",
    "relabel",
    "retract",
    "snapshot",
    "rollback",
    "undo",
    "undo_group",
    "redo",
)


class Owner:
    """Does random things to a learner, and remembers how it looked before each step."""

    def __init__(self, folder, backbone, seed, depth=DEPTH):
        self.folder, self.backbone, self.depth = folder, backbone, depth
        self.random, self.numbers, self.serials = random.Random(seed), np.random.default_rng(seed), count(1000)
        self.device = folder / "often.toml"
        self.device.write_text("checkpoint_interval = 10\nslots = 48\n")
        self.home = folder / "home"
        self.learner = Learner(self.home / "a.db", backbone, device=self.device, undo_depth=depth, keep_samples=True)
        self.probes = [self.sample(kind) for kind in range(3)]
        self.names = [self.name() for _ in range(3)]
        self.before, self.undone = [], []  # How it looked before each step, and before each undo. None: not known.
        self.samples, self.traces, self.bearers = {}, {}, defaultdict(set)

    def name(self):
        return f"name-{next(self.serials)}"

    def sample(self, kind):
        values = np.eye(3)[kind] + self.numbers.normal(0, 0.1, 3)
        if self.backbone == "mean-colour":
            pixels = 120 * values + 60 + self.numbers.normal(0, 10, (16, 16, 3))
            return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
        return values if self.backbone == "embedding" else dict(zip("abc", values.tolist(), strict=True))

    def look(self):
        learner, status = self.learner, self.learner.status()
        for name, label_id in status.label_ids.items():
            self.bearers[name].add(label_id)
        scores = [learner.predict(probe, remember=False, **self.whole()).scores for probe in self.probes]
        lessons = [(lesson.id, lesson.label, lesson.origin, lesson.sample) for lesson in learner.lessons()]
        return scores, status.labels, status.label_ids, status.protected, status.crop, status.region_ids, lessons

    def whole(self):
        return {"region": "whole"} if self.backbone == "mean-colour" else {}

    def step(self, change):
        """One call. If it changes anything, that must be one step of undo."""
        look, status = self.look(), self.learner.status()
        try:
            change()
        except StateError:
            assert self.look() == look
            return
        now = self.learner.status().next_undo
        if now != status.next_undo and now and now.number > (status.next_undo.number if status.next_undo else 0):
            self.before.append(look)
            self.undone.clear()
        else:
            assert self.look() == look

    def teach(self, kind=None, label=None, **named):
        kind = self.random.randrange(3) if kind is None else kind
        sample, origin = self.sample(kind), f"origin-{next(self.serials)}"
        self.note(
            self.learner.learn(sample, label or self.names[kind], origin=origin, **self.whole(), **named).id, sample
        )

    def note(self, lesson_id, sample):
        [lesson], content = self.learner.lessons(ids=[lesson_id]), self.learner.sample(lesson_id).content
        self.samples[lesson_id] = sample
        self.traces[lesson_id] = [content[-40:], *([lesson.origin.encode()] if lesson.origin else [])]
        if self.backbone != "mean-colour":
            self.traces[lesson_id].append(self.learner.embed(sample)[:2].tobytes())

    def some_lessons(self):
        ids = [lesson.id for lesson in self.learner.lessons() if lesson.editable]
        ids = ids[: self.random.choice([5, len(ids)])]
        return self.random.sample(ids, min(len(ids), self.random.choice([1, 1, 3, 15])))

    def some_label(self):
        return self.random.choice(sorted(self.learner.labels) or ["none"])

    def learn(self):
        self.step(self.teach)

    def press(self):
        group, size = f"press-{next(self.serials)}", self.random.choice([2, 5, 20])

        def change():
            self.teach(group=group)
            for _ in range(size):
                with suppress(StateError):
                    self.teach(group=group)

        self.step(change)

    def learn_many(self):
        kinds = self.random.choices(range(3), k=self.random.choice([3, 30]))
        items = [(self.sample(kind), self.names[kind], f"origin-{next(self.serials)}") for kind in kinds]
        self.step(lambda: self.learner.learn_many(items, group=f"drop-{next(self.serials)}", **self.whole()))
        ids = {lesson.origin: lesson.id for lesson in self.learner.lessons()}
        for sample, _, origin in items:
            if origin in ids:
                self.note(ids[origin], sample)

    def learn_unknown(self):
        self.step(lambda: self.learner.learn_unknown(self.sample(0), **self.whole()))

    def feedback(self):
        answer = self.learner.predict(self.sample(1), **self.whole())
        for label in self.random.choices(self.names, k=2):
            self.step(lambda label=label: self.learner.feedback(answer.id, label))

    def sabotage(self):
        for turn in range(12):
            self.step(lambda turn=turn: self.teach(turn % 2, self.names[1 - turn % 2]))
        if alarm := self.learner.status().alarm:
            preview, standing = self.learner.preview_rollback(alarm.snapshot), self.look()[-1]
            self.step(lambda: self.learner.rollback(alarm.snapshot, expect=preview.number))
            assert self.look()[-1] == [lesson for lesson in standing if lesson[0] not in preview.lost_ids]

    def relabel(self):
        if ids := self.some_lessons():
            label = self.random.choice([*self.names, self.name()])
            self.step(lambda: self.learner.relabel(ids, label))

    def retract(self):
        if ids := self.some_lessons():
            self.step(lambda: self.learner.retract_many(ids))

    def rename(self):
        old, new = self.some_label(), self.name()
        self.step(lambda: self.learner.rename(old, new))
        self.names = [new if name == old and self.random.random() < 0.8 else name for name in self.names]

    def merge_labels(self):
        if (old := self.some_label()) != (new := self.some_label()):
            self.step(lambda: self.learner.merge_labels(old, new))

    def protect(self):
        protected = self.learner.status().protected
        self.step(
            lambda: self.learner.unprotect(protected[0]) if protected else self.learner.protect(self.some_label())
        )

    def unlearn(self):
        self.step(lambda: self.learner.unlearn([self.sample(0)], self.some_label(), **self.whole()))

    def layout(self):
        if self.backbone == "mean-colour":
            left = self.random.choice([0, 0.5])
            self.step(lambda: self.learner.configure(regions={self.name().upper(): [left, 0, left + 0.5, 1]}))

    def merge(self):
        with Learner(backbone=self.backbone, device=self.device) as other:
            other.learn_many((self.sample(kind), self.names[kind]) for kind in range(3))
            self.step(lambda: self.learner.merge(other))

    def snapshot(self):
        self.learner.snapshot()

    def rollback(self):
        if snapshots := self.learner.snapshots:
            name = self.random.choice(sorted(snapshots))
            lessons = self.learner.preview_rollback(name).lessons
            self.step(lambda: self.learner.rollback(name))
            assert self.learner.status().lessons == lessons

    def delete_snapshot(self):
        if snapshots := self.learner.snapshots:
            self.learner.delete_snapshot(self.random.choice(sorted(snapshots)))

    def undo(self):
        status, look = self.learner.status(), self.look()
        assert status.undoable <= len(self.before)
        if not status.undoable:
            with pytest.raises(StateError):
                self.learner.undo()
            return
        if self.before[-1] is None:  # A group has been taken from under it.
            with suppress(StateError):
                self.learner.undo()
                self.undone.append(look)
            return
        self.learner.undo(expect=status.next_undo.number)
        assert self.look() == self.before.pop()
        assert self.learner.status().next_redo.number == status.next_undo.number
        self.undone.append(look)

    def undo_all(self):
        for _ in range(steps := self.learner.status().undoable):
            self.undo()
        for _ in range(steps):
            self.redo()

    def undo_group(self):
        groups, look = sorted({lesson.group for lesson in self.learner.lessons()} - {None}), self.look()
        with suppress(StateError):  # Refused if it lies too far back.
            if groups and self.learner.undo(group=(group := self.random.choice(groups))):
                assert group not in {lesson.group for lesson in self.learner.lessons()}
                self.before, self.undone = [None] * (len(self.before) + 1), [*self.undone, look]
                return
        assert self.look() == look

    def redo(self):
        if not self.undone:
            assert self.learner.status().next_redo is None
            return
        is_known = not self.before or self.before[-1] is not None
        self.before.append(self.look() if is_known else None)
        self.learner.redo()
        assert self.look() == self.undone.pop()

    def reopen(self):
        look = self.look()
        self.random.choice([self.learner, self.learner._timeline.database]).close()
        self.learner = Learner(self.home / "a.db")
        assert self.look() == look

    def forget(self):
        if (label := self.some_label()) in self.learner.labels:
            ids = [lesson.id for lesson in self.learner.lessons(label)]
            others = [lesson for lesson in self.look()[-1] if lesson[0] not in ids]
            self.learner.forget(label)
            self.names = [self.name() if name == label else name for name in self.names]
            is_only_its_name = len(self.bearers[label]) == 1  # Another label that once had it is spared.
            self.after_erasing(ids, others, *[label.encode()] * is_only_its_name)

    def erase(self):
        if (ids := self.some_lessons()) and not self.learner.status().protected:
            others = [lesson for lesson in self.look()[-1] if lesson[0] not in ids]
            self.learner.retract_many(ids, erase=True)
            self.after_erasing(ids, others)

    def after_erasing(self, ids, others, *names):
        held = b"".join(file.read_bytes() for file in self.home.rglob("*") if file.is_file())
        assert [trace for trace in (*names, *(t for id in ids for t in self.traces.get(id, ()))) if trace in held] == []
        assert self.look()[-1] == others
        self.before, self.undone = [], []
        with pytest.raises(StateError, match="final"):
            self.learner.undo()

    def act(self, verbs):
        [verb] = self.random.choices(verbs, [VERBS[verb] for verb in verbs])
        getattr(self, verb)()


@pytest.fixture(autouse=True)
def small_bounds(monkeypatch):
    """So that a short run crosses them all."""
    monkeypatch.setattr(automatic, "BURST_LESSONS", 8)
    monkeypatch.setattr(automatic, "BURST_PAUSE_SECONDS", 600)
    monkeypatch.setattr(timeline, "REACH", 20)
    monkeypatch.setattr(timeline, "OVERWRITE_EVERY", 5)
    monkeypatch.setattr(limits, "AUTOMATIC_SNAPSHOTS_PER_CAUSE", 2)
    real = opening.open_backbone
    monkeypatch.setattr(
        opening, "open_backbone", lambda name, *rest: MeanColour() if name == "mean-colour" else real(name, *rest)
    )


def seeds(quick, slow):
    return [*range(quick), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(quick, quick + slow))]


@pytest.mark.parametrize("seed", seeds(quick=1, slow=4))
def test_any_order_of_verbs(tmp_path, seed):
    owner = Owner(tmp_path, ("table", "embedding", "mean-colour")[seed % 3], seed)
    for _ in range(100):
        owner.act(list(VERBS))
    owner.undo_all()
    owner.forget()
    owner.learner.close()


@pytest.mark.parametrize("seed", seeds(quick=1, slow=1))
def test_within_the_undo_depth_a_learner_equals_one_that_was_taught_only_what_stands(tmp_path, seed):
    owner = Owner(tmp_path, "embedding", seed, depth=limits.UNDO_DEPTH)
    for turn in range(30):
        owner.act(EXACT_VERBS)
        if turn % 3 == 2:
            with Learner(backbone="embedding", device=owner.device) as fresh:
                for lesson in reversed(owner.learner.lessons()):
                    fresh.learn(owner.samples[lesson.id], lesson.label)
                assert [fresh.predict(probe).scores for probe in owner.probes] == owner.look()[0]
    owner.learner.close()
