"""Where the default head looks, on made-up grids of 4×4 cells."""

import numpy as np
import pytest

from benchmarks.scenarios import unit
from edge_cl.heads.base import UNKNOWN, Withdrawn
from edge_cl.heads.registry import make_head
from edge_cl.views import picture_views

SCENE, LIGHT, DOORS = (np.random.default_rng(0).normal(size=shape) for shape in ((4, 4, 32), (4, 4, 32), (3, 32)))
TONE, NIGHT = np.random.default_rng(1).normal(size=(2, 32))


def frame(rng, state, light=0.0, door=(2, 1), scene=SCENE):
    """The vector knows the light and not the door. The light changes every cell, and the door one."""
    cells = scene + 0.5 * light * LIGHT + (TONE + 1.5 * light * NIGHT) + 0.3 * rng.normal(size=scene.shape)
    cells[door] = cells[door] + 1.5 * DOORS[state]
    vector = np.r_[scene[0, 0], 6 * light, 0.3 * rng.normal(size=7)]
    views = picture_views(unit(vector[None])[0].astype(np.float32), cells)
    return views.vector, views


def taught(rng, states, head=None, **view):
    head = head or make_head("fade-memory", 40)
    for state in states:
        x, views = frame(rng, state, **view)
        head.learn(x, state, views)
    return head


def labels(head, rng, states, **view):
    predictions = [head.predict(*frame(rng, state, **view)) for state in states]
    sure = [p.familiarity >= p.threshold and p.probabilities.max() >= p.least_confidence for p in predictions]
    return [int(p.probabilities.argmax()) if known else None for p, known in zip(predictions, sure, strict=True)]


def peak(prediction):
    return np.unravel_index(prediction.where.argmax(), prediction.where.shape)


@pytest.mark.parametrize(
    "order",
    [[0, 0, 0, 1, 1, 1], [0, 1] * 3, [0] * 40 + [1] * 25, [0] * 150 + [1] * 3],
    ids=["sorted", "mixed", "many", "lopsided"],
)
def test_daylight_lessons_carry_over_to_the_night_and_no_other_scene(order):
    rng = np.random.default_rng(1)
    head = taught(rng, order)
    assert labels(head, rng, [0, 1] * 10, light=1) == [0, 1] * 10
    assert peak(head.predict(*frame(rng, 0))) == (2, 1)
    assert labels(head, rng, [0, 1], scene=rng.normal(size=SCENE.shape)) == [None, None]


def test_with_one_label_a_night_is_unusual_until_it_is_taught():
    rng = np.random.default_rng(1)
    head = taught(rng, [0] * 40)
    assert labels(head, rng, [0] * 5, light=1) == [None] * 5
    taught(rng, [0], head, light=1)
    assert labels(head, rng, [0] * 5, light=1) == [0] * 5


def test_states_that_were_taught_in_many_looks_are_known_in_new_ones():
    """Each look is taught five times over, as a parked car is, so that left-out lessons lie close to the rest."""
    rng, head = np.random.default_rng(0), make_head("fade-memory", 40)

    def look(tone, frames=1):
        cells, x = tone + 0.4 * rng.normal(size=32) + SCENE + rng.normal(size=SCENE.shape), rng.normal(size=40)
        for _ in range(frames):
            vector = unit(4 + x + 0.3 * rng.normal(size=(1, 40)))[0].astype(np.float32)
            yield vector, picture_views(vector, cells + 0.3 * rng.normal(size=SCENE.shape))

    def known(tone):
        answers = [head.predict(*next(look(tone))) for _ in range(20)]
        return [int(p.probabilities.argmax()) for p in answers if p.familiarity >= p.threshold]

    for state in [0, 0, 0, 0, 1] * 3:
        for x, views in look((TONE, NIGHT)[state], frames=5):
            head.learn(x, state, views)
    assert (known(TONE), known(NIGHT)) == ([0] * 20, [1] * 20)
    vector = unit(rng.normal(size=(1, 40)))[0].astype(np.float32)
    stranger = head.predict(vector, picture_views(vector, rng.normal(size=SCENE.shape)))
    assert stranger.familiarity < stranger.threshold


def test_nothing_of_the_lessons_is_left_once_all_are_withdrawn():
    rng, head = np.random.default_rng(0), make_head("fade-memory", 40)
    lessons = [Withdrawn(*frame(rng, number % 2), number % 2, str(number)) for number in range(4)]
    for x, views, state, name in lessons:
        head.learn(x, state, views, name)
    head.withdraw(lessons)
    kept = [
        name for name, array in head.save().items() if name.startswith("model.") and array.size > 30 and array.any()
    ]
    assert not kept
    assert labels(taught(rng, [0, 1] * 3, head), rng, [0, 1]) == [0, 1]


def test_from_one_lesson_each_it_looks_where_most_has_changed():
    rng = np.random.default_rng(0)
    head = taught(rng, [0, 1])
    assert peak(head.predict(*frame(rng, 0))) == (2, 1)
    assert labels(head, rng, [0, 1] * 5) == [0, 1] * 5


def test_a_grid_that_says_nothing_is_not_trusted():
    rng, head = np.random.default_rng(0), make_head("fade-memory", 8)
    for label in np.arange(80) % 4:
        x = unit(np.eye(8)[label] + 0.35 * rng.normal(size=(1, 8)))[0].astype(np.float32)
        head.learn(x, label, picture_views(x, rng.normal(size=(4, 4, 32))))
    assert head.model.relevance.grid_share < 0.4


def test_relevance_follows_a_door_that_was_taught_elsewhere():
    rng = np.random.default_rng(2)
    head = taught(rng, [0, 1] * 10, taught(rng, [0, 1] * 30), door=(0, 3))
    assert head.relevance()[0, 3] > 0.3
    assert np.mean(np.equal(labels(head, rng, [0, 1] * 10, door=(0, 3)), [0, 1] * 10)) >= 0.8


@pytest.mark.parametrize("shown", [1, 3, 30])
@pytest.mark.parametrize("taught_as", [1, UNKNOWN], ids=["label", "unknown"])
def test_showing_faults_lets_no_more_pass(shown, taught_as):
    def fault(rng):
        cells = SCENE + TONE + 0.3 * rng.normal(size=SCENE.shape)
        cells[tuple(rng.integers(4, size=2))] += 2 * rng.random() * rng.normal(size=32)
        x = frame(rng, 0)[0]
        cells[2, 1] += 1.5 * DOORS[0]
        return x, picture_views(x, cells)

    def passed():
        answers = [head.predict(*one) for one in faults]
        return {n for n, p in enumerate(answers) if p.familiarity >= p.threshold and p.probabilities.argmax() == 0}

    rng = np.random.default_rng(shown)
    head, faults = taught(rng, [0] * 40), [fault(rng) for _ in range(60)]
    before = passed()
    for _ in range(shown):
        x, views = fault(rng)
        head.learn(x, taught_as, views)
    assert 0 < len(before) < 55
    assert passed() <= before


def test_with_one_label_an_odd_cell_is_found():
    rng = np.random.default_rng(3)
    head = taught(rng, [0] * 20)
    assert labels(head, rng, [0] * 30).count(0) >= 24
    assert labels(head, rng, [2] * 20).count(None) >= 14
    odd = head.predict(*frame(rng, 2))
    assert peak(odd) == (2, 1)
    assert (odd.where > 0.9).sum() == 1


def test_one_held_press_is_enough_to_find_a_fault_in_the_same_light():
    rng, head = np.random.default_rng(3), make_head("fade-memory", 40)
    x, cells = frame(rng, 0)[0], SCENE + TONE

    def shown(fault=0.0):
        changed = cells + 0.05 * rng.normal(size=cells.shape)
        changed[1:3, 2] += fault * np.array([NIGHT, -NIGHT])
        vector = unit(x[None] + 0.005 * rng.normal(size=40))[0].astype(np.float32)
        return vector, picture_views(vector, changed)

    for vector, views in (shown() for _ in range(8)):
        head.learn(vector, 0, views)
    assert [p.familiarity >= p.threshold for p in (head.predict(*shown()), head.predict(*shown(4)))] == [True, False]


def test_a_third_state_of_the_scene_can_be_taught_as_unknown():
    rng = np.random.default_rng(4)
    head = taught(rng, [0, 1] * 4)
    for _ in range(4):
        x, views = frame(rng, 2)
        head.learn(x, UNKNOWN, views)
    assert labels(head, rng, [2] * 20).count(None) >= 18
    assert labels(head, rng, [0, 1] * 10).count(None) <= 2


def test_a_head_that_began_without_grids_ignores_them():
    rng, plain, offered = np.random.default_rng(5), make_head("fade-memory", 40), make_head("fade-memory", 40)
    for step in range(8):
        x, views = frame(rng, step % 2)
        plain.learn(x, step % 2)
        offered.learn(x, step % 2, views if step else None)
    assert offered.predict(x, views).where is None
    assert offered.predict(x, views).probabilities.tolist() == plain.predict(x).probabilities.tolist()


def test_a_loaded_head_with_merged_grids_goes_on_bit_for_bit():
    head, twin = (
        taught(np.random.default_rng(6), [0, 1, 2] * 15, make_head("fade-memory", 40, slots=16)),
        make_head("fade-memory", 40, slots=16),
    )
    twin.load({name: array.copy() for name, array in head.save().items()})
    head, twin = (taught(np.random.default_rng(7), [2, 1, 1, 0] * 5, one) for one in (head, twin))
    assert all(np.array_equal(array, twin.save()[name]) for name, array in head.save().items())
