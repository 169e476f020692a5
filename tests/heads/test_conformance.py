"""What `edge_cl.heads.base` promises, asked of every registered head and of the two experimental ones."""

from dataclasses import dataclass

import numpy as np
import pytest

from benchmarks.papers.heads import Attention, Experts
from edge_cl import InputError, Learner
from edge_cl.errors import StateError
from edge_cl.heads.base import Head, Shape
from edge_cl.heads.registry import DEFAULT_HEADS, HEADS
from tests.support import clusters

DIMENSION = 8
EXPERIMENTS = {(head.name, task): head for head in (Experts, Attention) for task in head.tasks}
# These run with the quick tests, and all other pairs of head and task with the slow ones.
CHIEF_USES = {*((name, task) for task, name in DEFAULT_HEADS.items()), ("fade", "classify"), ("ridge", "classify")}


@dataclass
class Case:
    kind: type[Head]
    task: str
    table: bool

    def make(self, dimension=DIMENSION, sequential=False):
        # Few slots, so that short streams fill them.
        options = {**self.kind.defaults, **({"slots": 64} if "slots" in self.kind.defaults else {})}
        head = self.kind(Shape(dimension, self.task, self.table, options))
        head.sequential = sequential
        return head

    def stream(self, count, seed=0, spread=0.3):
        """Three clusters. A table's columns differ in scale and offset, and the last is constant."""
        x, y = clusters(count, 3, DIMENSION, spread, seed)
        if self.table:
            x = x.astype(float) * [1e-12, 1e-3, 1, 1, 1e3, 1e12, 100, 0] + [0, 0, 0, -5, 0, 0, 1.7e9, 7]
        x.flags.writeable = False
        return x, {"classify": y, "rank": y % 2, "regress": y - 1.0}[self.task].tolist()

    def taught(self, count=30, **settings):
        head = self.make(**settings)
        teach(head, *self.stream(count))
        return head


def cases(heads, tasks=("classify", "rank", "regress"), tables=(False, True)):
    chosen = [
        pytest.param(
            Case(kind, task, table),
            id=f"{name}-{task}-{'table' if table else 'embedding'}",
            marks=[] if (name, task) in CHIEF_USES else pytest.mark.slow,
        )
        for (name, task), kind in heads.items()
        for table in tables
        if task in tasks
    ]
    return pytest.mark.parametrize("case", chosen)


every_head = cases(HEADS | EXPERIMENTS)
every_classifier = cases(HEADS | EXPERIMENTS, ["classify"])


def teach(head, x, y):
    return [plain(head.learn(*lesson)) for lesson in zip(x, y, strict=True)]


def plain(prediction):
    return prediction.probabilities.tolist(), *prediction[1:]


def state(head):
    return {name: (array.dtype, array.shape, array.tobytes()) for name, array in head.save().items()}


def reloaded(case, head, dimension=DIMENSION):
    twin = case.make(dimension, head.sequential)
    twin.load({name: array.copy() for name, array in head.save().items()})
    return twin


def accuracy(head, x, y):
    answers = [head.predict(sample) for sample in x]
    guesses = [answer.probabilities.argmax() if answer.value is None else round(answer.value) for answer in answers]
    return np.mean(np.equal(guesses, y))


def offered(head, verb, *arguments):
    """Call an optional verb. A head that lacks it must say so by name, and change nothing."""
    before = state(head)
    try:
        getattr(head, verb)(*arguments)
    except StateError as error:
        refusal = str(error)
    else:
        return True
    assert f"{head.name!r} cannot {verb}" in refusal
    assert state(head) == before
    return False


@pytest.mark.parametrize(("key", "kind"), HEADS.items(), ids=map("-".join, HEADS))
def test_defaults_are_usable(key, kind):
    assert kind.name == key[0]
    assert 0 <= kind.default_max_decay < 1
    kind.check_options(kind.defaults)


@cases(HEADS | {key: kind for key, kind in EXPERIMENTS.items() if key[1] == "classify"})
def test_it_learns_untuned(case):
    """`attention` is no least-squares fit unless its inputs are white: tests/papers checks its regression."""
    assert accuracy(case.taught(120), *case.stream(30, seed=1)) >= 0.9


@every_head
def test_learn_returns_what_predict_gave_and_predict_changes_nothing(case):
    head = case.make(sequential=True)
    for x, y in zip(*case.stream(8), strict=True):
        before = state(head)
        expected = plain(head.predict(x))
        head.decay()
        assert state(head) == before
        found, foreseen = plain(head.learn(x, y)), bool(expected[0]) and np.argmax(expected[0]) == y
        assert found[:2] == expected[:2] if foreseen else found == expected


@every_head
def test_asking_does_not_change_what_is_learned_later(case):
    x, y = case.stream(12)
    asked = case.make()
    for index in range(12):
        asked.predict(x[index // 2])
        asked.learn(x[index], y[index])
    assert state(asked) == state(case.taught(12))


@every_head
def test_it_keeps_no_hold_on_the_callers_array(case):
    head, buffer = case.make(), case.stream(1)[0][0].copy()
    for x, y in zip(*case.stream(8), strict=True):
        buffer[:] = x
        head.learn(buffer, y)
    buffer[:] = 0
    assert state(head) == state(case.taught(8))


@every_classifier
def test_labels_arrive_at_any_time(case):
    head, (x, _) = case.make(), case.stream(9)
    assert len(head.predict(x[0]).probabilities) == 0
    for sample, label in zip(x, [0, 0, 0, 1, 0, 2, 3, 1, 4], strict=True):
        known = max(len(head.learn(sample, label).probabilities), label + 1)
        probabilities = head.predict(sample).probabilities
        assert len(probabilities) == len(head.decay().by_label) == known
        assert probabilities.min() >= 0
        assert probabilities.sum() == pytest.approx(1, abs=1e-5)


@every_head
@pytest.mark.parametrize(("stop", "sequential"), [(0, False), (70, True)])
def test_a_loaded_head_goes_on_bit_for_bit(case, stop, sequential):
    head, more = case.taught(stop, sequential=sequential), case.stream(20, seed=1)
    twin = reloaded(case, head)
    assert teach(twin, *more) == teach(head, *more)
    assert state(twin) == state(head)
    assert twin.decay().peak == head.decay().peak
    assert all(array.dtype.kind in "fiub" for array in head.save().values())


@pytest.mark.slow
@every_head
def test_state_stops_growing(case):
    head, (x, y), sizes = case.make(), case.stream(600), []
    for start in range(0, 600, 20):
        teach(head, x[start : start + 20], y[start : start + 20])
        sizes.append(sum(array.nbytes for array in head.save().values()))
    assert max(sizes[15:]) <= 1.05 * max(sizes[:15])


@cases(HEADS, tables=[False])
@pytest.mark.parametrize("cap", [0, 1e-5, 0.01])
def test_no_decay_exceeds_the_cap(case, cap):
    head, (x, y) = case.make(), case.stream(45)
    head.max_decay = cap
    teach(head, x[:30], y[:30])
    teach(head, x[30:], y[29:-1])
    decay = head.decay()
    assert 0 <= decay.peak <= cap
    assert 0 <= decay.rate <= cap * (1 + 1e-6)


@every_head
def test_one_sample_over_and_over_with_changing_labels_leaves_it_sound(case):
    head, (x, y) = case.make(sequential=True), case.stream(3)
    for index in range(40):
        head.learn(x[0], y[index // 10 % 3])
        assert head.is_sound()
    assert all(np.isfinite(array).all() for array in head.save().values())


@cases(HEADS, tables=[True])
def test_extreme_cells_leave_it_sound(case):
    head, (x, y) = case.taught(), case.stream(12, seed=1)
    for row, label, factor in zip(x, y, 2 * [1e80, 1, -1e80, 1e-300, 0, 1], strict=True):
        answer = head.learn(factor * row, label)
        assert head.is_sound()
        assert np.isfinite([*answer.probabilities, answer.value or 0]).all()


@cases(HEADS | EXPERIMENTS, tables=[True])
def test_widening_keeps_the_answers_and_goes_on(case):
    head, (x, y) = case.taught(sequential=True), case.stream(6, seed=1)
    before = head.predict(x[0])
    head.widen(DIMENSION + 2)
    after = head.predict(np.pad(x[0], (0, 2)))
    assert after.probabilities == pytest.approx(before.probabilities, abs=1e-3)
    assert after.value == pytest.approx(before.value)
    wide, twin = np.c_[x, np.eye(6, 2)], reloaded(case, head, DIMENSION + 2)
    assert teach(twin, wide, y) == teach(head, wide, y)


def test_a_head_that_cannot_read_the_order_refuses_to_be_sequential():
    with pytest.raises(InputError, match="cannot be sequential"):
        Learner(backbone="embedding", task="regress", period=10, sequential=True)


@cases({key: head for key, head in HEADS.items() if head.reads_order}, ["classify", "regress"])
def test_sequential_makes_the_previous_label_evidence(case):
    """The samples say nothing. Labels come in runs that are too short for a drifting bias to follow well."""
    x, y = case.stream(300, spread=100)[0], (np.arange(300) // 6 % 2).tolist()
    scores = []
    for sequential in (False, True):
        answers = teach(case.make(sequential=sequential), x, y)[200:]
        chances = [value if case.task == "regress" else probabilities[1] for probabilities, value, *_ in answers]
        scores.append(np.mean(np.abs(np.subtract(chances, y[200:]))))
    assert scores[1] < 0.8 * scores[0]


@cases(HEADS, ["classify", "regress"], [False])
def test_sequential_may_be_switched_between_lessons(case):
    head, (x, y) = case.make(), case.stream(120)
    for index in range(120):
        head.sequential = index % 4 > 1
        head.predict(x[index])
        head.learn(x[index], y[index])
    head.sequential = False
    assert accuracy(head, *case.stream(30, seed=1)) >= 0.8


@cases(HEADS, ["rank"])
def test_rank_puts_likes_first_and_changes_nothing(case):
    head, (x, y) = case.taught(60), case.stream(30, seed=1)
    before = state(head)
    assert np.mean(np.array(y)[np.argsort(-head.rank(x))[:10]]) >= 0.9
    assert state(head) == before


@every_classifier
def test_forget_removes_one_label_or_says_that_it_cannot(case):
    head, (x, y) = case.taught(60, sequential=True), case.stream(30, seed=1)
    if offered(head, "forget", 1):
        head, kept = reloaded(case, head), np.not_equal(y, 1)
        head.sequential = False
        assert len(head.predict(x[0]).probabilities) == 2
        assert accuracy(head, x[kept], np.array(y)[kept] // 2) >= 0.9
        head.forget(1)
        head.forget(0)
        assert len(head.predict(x[0]).probabilities) == 0
        teach(head, x, y)
        assert head.is_sound()
        assert accuracy(head, x, y) >= 0.9


@every_classifier
def test_protect_and_unlearn_work_or_say_that_they_cannot(case):
    head, (x, _) = case.taught(), case.stream(6)
    assert head.contradicts(x[0], 1) is None
    if offered(head, "protect", 0, True):
        assert head.contradicts(x[0], 1) == 0
        assert head.contradicts(x[0], 0) is None
        head.protect(0, False)
    before = head.predict(x[0]).probabilities[0]
    # Two embeddings stand for their whole topic, but a table row only for itself.
    if offered(head, "unlearn", (case.stream(30)[0] if case.table else x)[::3], 0):
        assert head.predict(x[0]).probabilities[0] < before
