"""Numbers from pictures, on made-up grids in which one cell shows a needle; and every regression's range."""

import numpy as np
import pytest

from edge_cl import InputError, Learner, StateError
from edge_cl.heads.registry import default_head, make_head
from edge_cl.views import picture_views

SCENE, NEEDLE = np.random.default_rng(0).normal(size=(4, 4, 32)), np.random.default_rng(1).normal(size=(2, 32))


def dial(rng, value, scene=SCENE):
    """The needle goes once round from 0 to 10. The vector does not see it."""
    cells = scene + 1 + 0.1 * rng.normal(size=scene.shape)
    cells[1, 2] += np.array([np.sin(value * np.pi / 5), np.cos(value * np.pi / 5)]) @ NEEDLE
    vector = scene[0, 0] + 0.1 * rng.normal(size=32)
    views = picture_views((vector / np.linalg.norm(vector)).astype(np.float32), cells)
    return views.vector, views


def teach(head, rng, values, offset=0.0):
    for value in values:
        x, views = dial(rng, value)
        head.learn(x, value + offset, views)
    return head


def mean_error(head, rng, offset=0.0):
    return np.mean([abs(head.predict(*dial(rng, value)).value - value - offset) for value in np.linspace(3, 7, 20)])


def test_a_round_scale_is_read_across_its_ends_and_nowhere_else():
    rng = np.random.default_rng(0)
    head, truths = (
        teach(make_head("fade-memory", 32, "regress", period=10), rng, rng.uniform(0, 10, 25)),
        np.arange(-1, 1, 0.05),
    )
    answers = [head.predict(*dial(rng, truth)) for truth in truths]
    errors = np.abs((np.array([answer.value for answer in answers]) - truths + 5) % 10 - 5)
    assert all(0 <= answer.value < 10 and answer.familiarity > answer.threshold for answer in answers)
    assert errors.mean() < 0.15
    assert np.mean(errors <= [answer.reach for answer in answers]) >= 0.85
    assert max(answer.reach for answer in answers) < 0.6
    assert answers[0].where.argmax() == 6
    stranger = head.predict(*dial(rng, 1, rng.normal(size=SCENE.shape)))
    assert stranger.familiarity < stranger.threshold


@pytest.mark.parametrize(("cap", "follows"), [(0.9, True), (0.0, False)])
def test_a_scale_that_was_changed_is_followed_unless_nothing_may_decay(cap, follows):
    rng, head = np.random.default_rng(0), make_head("fade-memory", 32, "regress")
    head.max_decay = cap
    teach(head, rng, rng.uniform(3, 7, 40))
    teach(head, rng, rng.uniform(3, 7, 30), offset=3)
    assert (mean_error(head, rng, offset=3) < 0.6) == follows
    assert head.decay().peak <= cap


def test_full_slots_lose_little_and_go_on_bit_for_bit_when_loaded():
    rng = np.random.default_rng(0)
    head, twin = (make_head("fade-memory", 32, "regress", slots=12) for _ in range(2))
    teach(head, rng, rng.uniform(3, 7, 80))
    assert len(head.held_inputs()) == 12
    assert mean_error(head, rng) < 0.25
    twin.load({name: array.copy() for name, array in head.save().items()})
    head, twin = (teach(one, np.random.default_rng(1), [3, 4, 5, 6]) for one in (head, twin))
    assert all(np.array_equal(array, twin.save()[name]) for name, array in head.save().items())


@pytest.mark.parametrize("head", ["fade-memory", "fade-idbd", "ridge"])
def test_the_truth_lies_within_the_range_about_nine_times_in_ten(head):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(400, 3))
    values = 500 + rows @ [20, -10, 0] + rng.normal(0, 5, 400)
    with Learner(
        backbone="table", task="regress", head=head, head_options={"slots": 64} if head == "fade-memory" else {}
    ) as learner:
        learner.learn_many(zip(rows[:200].tolist(), values[:200], strict=True))
        answers = [learner.predict(row, remember=False) for row in rows[200:].tolist()]
        covered = [answer.low <= value <= answer.high for answer, value in zip(answers, values[200:], strict=True)]
        assert 0.82 <= np.mean(covered) <= 0.98
        assert learner.status().span == [values[:200].min(), values[:200].max()]
        check = learner.check()
        assert check.low < check.error < check.high


def test_check_finds_a_mistyped_number_and_says_when_it_cannot_know():
    rows = np.random.default_rng(0).normal(size=(30, 2))
    with Learner(backbone="table", task="regress", head="fade-memory") as learner:
        for number, row in enumerate(rows.tolist()):
            learner.learn(row, 5 + row[0] + 4 * (number == 20), id=str(number))
            if number == 1:
                assert learner.check().error is None
                assert "too few lessons to know" in learner.check().advice[0]
        assert (learner.check().suspects, learner.check().warning) == (["20"], None)


def test_check_warns_of_numbers_that_the_samples_do_not_show():
    rng = np.random.default_rng(0)
    with Learner(backbone="embedding", task="regress", head="fade-memory") as learner:
        learner.learn_many((rng.normal(size=8), rng.normal()) for _ in range(30))
        assert "cannot read its number" in learner.check().warning


def test_a_period_chooses_its_head_is_fixed_and_measures_errors_the_short_way(tmp_path):
    assert [default_head("regress", kind) for kind in ("picture", "row")] == ["fade-memory", "fade-idbd"]
    with Learner(tmp_path / "l.db", backbone="table", task="regress", period=360) as learner:
        for degrees in [359, 1, 358, 2] * 3:
            learner.learn([np.sin(np.radians(degrees)), np.cos(np.radians(degrees))], degrees)
        assert learner.status().error < 3
    with pytest.raises(StateError, match="period"):
        Learner(tmp_path / "l.db", period=10)
    for settings in {}, {"task": "regress", "head": "ridge"}, {"task": "regress", "period": 0}:
        with pytest.raises(InputError, match="period"):
            Learner(backbone="table", **{"period": 10} | settings)
