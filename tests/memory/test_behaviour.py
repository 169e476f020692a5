"""What the default head promises, on made-up embeddings."""

import numpy as np
import pytest

from benchmarks.scenarios import unit
from edge_cl.errors import InputError
from edge_cl.heads.registry import make_head
from tests.support import clusters

WIDTH = 48


def taught(x, y, table=False, **options):
    return teach(make_head("fade-memory", x.shape[1], table=table, **options), x, y)


def teach(head, x, y):
    for sample, label in zip(x, np.broadcast_to(y, len(x)), strict=True):
        head.learn(sample, label)
    return head


def answers(head, x):
    return np.array([head.predict(sample).probabilities.argmax() for sample in x])


def known(head, x):
    return np.array([familiarity >= threshold for _, _, familiarity, threshold, *_ in map(head.predict, x)])


def scenes(count, seed=0):
    return unit(np.random.default_rng(seed).normal(size=(count, WIDTH)))


def frames(scene, count, noise=0.01, seed=0):
    return unit(unit(scene) + noise * np.random.default_rng(seed).normal(size=(count, WIDTH))).astype(np.float32)


@pytest.mark.parametrize("lessons", [1, 3, 14, 200])
def test_a_correction_holds_for_the_sample_and_its_near_duplicates(lessons):
    x, y = clusters(lessons, 2, WIDTH, spread=1)
    head = taught(x, y, slots=64)
    head.learn(x[0], 1)
    assert answers(head, [x[0], *frames(x[0], 5)]).tolist() == [1] * 6
    assert known(head, x[:1]).all()


def test_a_correction_leaves_the_rest_of_its_old_label_alone():
    x, y = clusters(60, 3, WIDTH, spread=1)
    head = taught(x, y)
    head.learn(x[0], 1)
    fresh, truth = clusters(60, 3, WIDTH, spread=1, seed=1)
    assert (answers(head, fresh) == truth).mean() > 0.95


def test_five_hundred_closed_do_not_erase_five_open():
    garage, door = scenes(2)
    opened = garage + 0.25 * door
    head = teach(taught(frames(opened, 5), 0, slots=64), frames(garage, 500, seed=1), 1)
    assert (answers(head, frames(opened, 20, seed=2)) == 0).all()
    assert (answers(head, frames(garage, 20, seed=3)) == 1).all()
    assert known(head, frames(opened, 20, seed=2)).all()


def test_two_night_lessons_teach_the_night_and_spare_the_day():
    day, night, door, lit_door = scenes(4)
    views = [(day, 0), (day + 0.3 * door, 1), (night, 0), (night + 0.3 * lit_door, 1)]
    head = make_head("fade-memory", WIDTH)
    for seed, ((view, label), count) in enumerate(zip(views, (5, 5, 1, 1), strict=True)):
        teach(head, frames(view, count, seed=seed), label)
    for seed, (view, label) in enumerate(views):
        assert (answers(head, frames(view, 10, seed=10 + seed)) == label).all()


@pytest.mark.parametrize("lessons", [1, 10, 150])
def test_one_label_knows_its_frames_and_no_other_scene(lessons):
    scene, *others = scenes(20)
    head = taught(frames(scene, lessons), 0, slots=32)
    assert head.predict(frames(scene, 1)[0]).probabilities.tolist() == [1]
    assert known(head, frames(scene, 20, noise=0.03, seed=1)).all()
    assert not known(head, np.float32(others)).any()


def test_a_burst_of_one_frame_does_not_make_the_other_labels_unknown():
    x, y = clusters(60, 3, WIDTH, spread=1)
    head = teach(taught(x, y), frames(scenes(1)[0], 700, noise=0.002), 3)
    assert known(head, clusters(90, 3, WIDTH, spread=1, seed=1)[0]).mean() > 0.8


@pytest.mark.parametrize("odd", [1, 2])
def test_an_odd_frame_amid_a_burst_does_not_make_everything_known(odd):
    mug, bike, *others = scenes(30)
    head = teach(taught(np.r_[np.float32(others[:odd]), frames(mug, 7)], 0), frames(bike, 9, seed=1), 1)
    assert known(head, frames(mug, 10, seed=2)).all()
    assert not known(head, np.float32(others[odd:])).any()


def test_confidence_is_near_accuracy_after_five_lessons_a_label():
    x, y = clusters(550, 10, WIDTH, spread=2.5)
    order = y[:-500].argsort(kind="stable")
    head = taught(x[order], y[order])
    chances = np.array([head.predict(sample).probabilities for sample in x[-500:]])
    assert chances.max(axis=1).mean() == pytest.approx((chances.argmax(axis=1) == y[-500:]).mean(), abs=0.1)


def test_few_are_refused_once_slots_have_merged():
    # So small a pool measures its radius on three lessons, so one draw says little.
    heads = [taught(*clusters(300, 3, WIDTH, spread=1, seed=seed), slots=16) for seed in range(2, 10)]
    assert np.mean([known(head, clusters(100, 3, WIDTH, spread=1, seed=1)[0]) for head in heads]) > 0.85
    assert max(known(head, np.float32(scenes(100))).mean() for head in heads) < 0.05


def test_labels_may_outnumber_the_slots():
    head = taught(*clusters(200, 50, WIDTH), slots=8)
    x, y = clusters(100, 50, WIDTH, seed=1)
    assert (answers(head, x) == y).all()


def test_labels_that_swap_are_followed_and_a_quiet_one_is_kept():
    x, y = clusters(400, 5, WIDTH, spread=1)
    head = taught(x[:300], y[:300], slots=64)
    busy = 300 + np.random.default_rng(0).permutation(np.flatnonzero(y[300:] < 4))
    teach(head, x[busy], y[busy] ^ 1)
    fresh, truth = clusters(100, 5, WIDTH, spread=1, seed=1)
    assert (answers(head, fresh) == np.where(truth < 4, truth ^ 1, 4)).mean() > 0.95
    assert head.decay().by_label[4] < 0.1 * head.decay().by_label[:4].min()


@pytest.mark.parametrize("cap", [0, 0.01, 0.5])
def test_no_slot_loses_more_than_max_decay(cap):
    x, y = clusters(60, 3, WIDTH)
    head = make_head("fade-memory", WIDTH)
    head.max_decay = cap
    teach(head, x, y)
    for sample, label in zip(x, (y + 1) % 3, strict=True):
        before = head.slots.values.copy()
        head.learn(sample, label)
        assert (head.slots.values >= (1 - cap) * before - 1e-6).all()
    assert head.decay().peak == pytest.approx(cap)


def test_a_protected_label_loses_no_mass_and_names_what_contradicts_it():
    x, y = clusters(90, 3, WIDTH)
    head = taught(x, y)
    before, mass = head.predict(x[1]).probabilities, head.slots.mass[1]
    head.protect(1, True)
    assert head.predict(x[1]).probabilities == pytest.approx(before)
    assert [head.contradicts(x[1], label) for label in range(4)] == [1, None, 1, 1]
    assert head.contradicts(x[0], 2) is None
    assert head.contradicts(np.float32(scenes(1)[0]), 3) is None
    teach(head, x[y == 1], 2)
    assert head.slots.mass[1] == pytest.approx(mass)


def offer(head, x, label):
    """Teach what protection lets through, and count what it refuses."""
    refused = 0
    for sample in x:
        if head.contradicts(sample, label) is None:
            head.learn(sample, label)
        else:
            refused += 1
    return refused


def test_a_new_state_of_a_protected_scene_can_be_taught():
    scene, *changes = scenes(4)
    shut, ajar, wide = (frames(scene + 0.3 * change, 40, 0.015, seed) for seed, change in enumerate(changes))
    head = teach(taught(shut[:10], 0), ajar[:10], 1)
    head.protect(0, True)
    head.protect(1, True)
    assert offer(head, wide[:20], 2) == 0
    assert offer(head, ajar[10:20], 2) == 10
    assert answers(head, np.r_[shut[20:], ajar[20:], wide[20:]]).tolist() == [0] * 20 + [1] * 20 + [2] * 20


def rows(middle, count, seed=0):
    """Two noisy columns and a steady one."""
    return np.random.default_rng(seed).normal(middle, [1, 1, 0], (count, 3))


@pytest.mark.parametrize("new", [(90, 0, 0), (55, 0, 0), (40, 0, 1)])
def test_rows_beyond_a_protected_label_can_be_taught(new):
    head = teach(taught(rows((20, 0, 0), 50), 0, table=True), rows((40, 0, 0), 50, 1), 1)
    head.protect(1, True)
    assert offer(head, rows(new, 20, 2), 2) == 0
    assert offer(head, rows((40, 0, 0), 40, 3), 2) >= 38
    assert (answers(head, rows(new, 40, 4)) == 2).mean() > 0.9
    assert (answers(head, rows((40, 0, 0), 40, 5)) == 1).mean() > 0.9


def test_forget_leaves_nothing_in_the_directions_that_only_its_label_had():
    x, y = clusters(150, 3, WIDTH)
    x[y != 1, -8:] = x[y == 1, :-8] = 0
    head = taught(unit(x), y, slots=64)
    head.unlearn(unit(x[1:2]), 1)  # Emptied slots still hold their keys.
    head.forget(1)
    for name, array in head.save().items():
        if array.shape[-1:] == (WIDTH,) and name != "model.metric.0.whitening":
            assert not array[..., -8:].any(), name
    assert answers(head, unit(x[y != 1])).tolist() == (y[y != 1] // 2).tolist()


def test_forgetting_the_only_label_leaves_a_head_that_learns():
    x, y = clusters(30, 2, WIDTH)
    head = taught(x, 0)
    head.forget(0)
    assert (answers(teach(head, x, y), x) == y).all()


def test_unlearning_takes_as_much_as_was_taught_of_the_topic():
    popular, rare, bystander, other = (frames(scene, 60, 0.1, seed) for seed, scene in enumerate(scenes(4)))
    head = teach(taught(np.r_[popular[:50], rare[:4], bystander[:20]], 0, slots=64), other[:20], 1)
    for topic, lessons in (popular, 50), (rare, 4):
        removed, leakage, cost = head.unlearn(topic[50:53], 0)
        assert removed == pytest.approx(lessons, abs=3)
        assert leakage == 0
        assert cost < 0.05
        assert (answers(head, topic[53:]) == 1).all()
    assert (answers(head, bystander[20:]) == 0).all()


@pytest.mark.parametrize("columns", [1, 2, 5, 30])
@pytest.mark.parametrize("place", [0, 2.5, 5])
def test_unlearning_a_row_spares_the_rest_of_its_label(columns, place):
    y = np.arange(200) % 2
    x, row = np.random.default_rng(0).normal(5 * y[:, None], size=(200, columns)), np.full((2, columns), float(place))
    head = teach(taught(x[:100], y[:100], table=True), row, 1)
    removed, leakage, cost = head.unlearn(row[:1], 1)
    assert 1 <= removed < 4
    assert cost < 0.05
    assert leakage == answers(head, row)[0]
    assert place > 0 or leakage == 0
    assert (answers(head, x[100:]) == y[100:]).mean() > 0.95


@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e80, 0), (1, 1.7e9)])
def test_a_column_counts_at_any_scale_beside_a_constant_and_a_clock(scale, offset):
    rng = np.random.default_rng(0)
    y = np.r_[0, 1, rng.integers(2, size=298)]
    x = np.c_[(y + rng.normal(0, 0.1, 300)) * scale + offset, np.full(300, 7.0), 1.7e9 + np.arange(300)]
    x[100, 0] = -9999 * scale + offset
    head = taught(x[:250], y[:250], table=True, slots=64)
    assert (answers(head, x[250:]) == y[250:]).mean() > 0.95


@pytest.mark.parametrize(("place", "steady"), [(0, 0), (3, 0), (20, 30), (20, 200)])
def test_an_early_glitch_does_not_blind_a_column(place, steady):
    rng = np.random.default_rng(0)
    y = np.r_[np.zeros(steady + 1, int), rng.integers(2, size=200)]
    x = np.c_[20 + y * rng.normal(10, 1, len(y)), rng.normal(size=len(y))]
    x[place, 0] = 65535
    head = taught(x[:-100], y[:-100], table=True, slots=64)
    assert (answers(head, x[-100:]) == y[-100:]).mean() > 0.95


def test_a_category_that_first_shows_late_counts_at_once():
    rng = np.random.default_rng(0)
    head = taught(rng.normal(size=(200, 2)), np.arange(200) % 2, table=True)
    head.widen(3)
    teach(head, np.c_[rng.normal(size=(3, 2)), np.ones(3)], 2)
    assert (answers(head, np.c_[rng.normal(size=(10, 2)), np.ones(10)]) == 2).all()


@pytest.mark.parametrize("columns", [1, 2, 10, 60])
@pytest.mark.parametrize("lessons", [2, 10, 300])
def test_a_row_with_one_wild_value_is_unknown_and_ordinary_rows_are_not(columns, lessons):
    y = np.arange(lessons + 100) % 2
    x = np.random.default_rng(0).normal(20 + 60 * y[:, None], size=(len(y), columns))
    head = taught(x[:lessons], y[:lessons], table=True, slots=64)
    assert known(head, x[lessons:]).mean() > 0.95
    x[:, 0] = np.resize([1e6, -1e6, 1e100], len(x))
    assert not known(head, x[:12]).any()


def test_a_far_row_is_known_once_it_is_taught():
    head, far = taught(rows((20, 0, 5), 300), 0, table=True), rows((1e6, 0, 5), 11)
    assert known(head, np.array([[20, 0, 5.1], [20, 0, 1e6], far[0]])).tolist() == [True, False, False]
    head.learn(far[0], 1)
    assert known(head, far[1:]).all()


def test_sequential_learns_which_label_follows_which():
    head = make_head("fade-memory", 2, table=True)
    head.sequential = True
    rows = np.random.default_rng(0).normal(size=(240, 2))
    guesses = [head.learn(row, step % 3).probabilities for step, row in enumerate(rows)]
    assert np.mean([guesses[step].argmax() == step % 3 for step in range(180, 240)]) > 0.8


def test_asking_first_changes_no_lesson():
    x, y = clusters(120, 4, WIDTH, spread=1)
    plain, asked = taught(x, y, slots=32), make_head("fade-memory", WIDTH, slots=32)
    for sample, label in zip(x, y, strict=True):
        asked.predict(sample).probabilities[:] = 0
        asked.learn(sample, label)
    assert all(np.array_equal(array, asked.save()[name]) for name, array in plain.save().items())


def test_rounding_in_the_input_barely_moves_an_answer():
    x, y = clusters(300, 6, WIDTH, spread=3)
    head, rng = taught(x[:200], y[:200], slots=64), np.random.default_rng(0)
    for sample in x[150:]:
        nudged = sample + np.float32(rng.normal(0, 1e-6, WIDTH))
        assert head.predict(nudged).probabilities == pytest.approx(head.predict(sample).probabilities, abs=2e-4)


def test_a_hundred_labels_save_in_five_megabytes_and_wide_inputs_cost_in_proportion():
    narrow, wide = (
        sum(a.nbytes for a in taught(*clusters(n, n, d)).save().values()) for n, d in ((100, 384), (2, 2048))
    )
    assert narrow < 5e6
    assert wide < 18e6


@pytest.mark.parametrize("slots", [0, 7, 64.5, 1e6])
def test_a_bad_number_of_slots_is_refused(slots):
    with pytest.raises(InputError, match="slots must be a whole number"):
        make_head("fade-memory", WIDTH, slots=slots)
