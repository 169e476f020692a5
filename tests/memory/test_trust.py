"""When a learner gives a label, and what it knows of its own weak spots."""

import re

import numpy as np
import pytest

from edge_cl import Learner
from tests.support import clusters


def taught(x, y, **settings):
    learner = Learner(backbone="embedding", **settings)
    for number, (sample, label) in enumerate(zip(x, y, strict=True)):
        learner.learn(sample, str(label), id=number)
    return learner


def labelled(learner, x):
    return np.array([learner.predict(sample).label is not None for sample in x])


def test_labels_that_overlap_are_withheld_with_a_reason_that_adds_up():
    x, y = clusters(460, 3, 48, spread=4)
    learner = taught(x[:60], y[:60])
    answers = [learner.predict(sample) for sample in x[60:]]
    given = [answer.label == str(label) for answer, label in zip(answers, y[60:], strict=True) if answer.label]
    assert np.mean(given) > np.mean([answer.best for answer in answers] == y[60:].astype(str)) + 0.05
    assert {answer.doubt for answer in answers} == {None, "ambiguous", "unfamiliar"}
    for answer in answers:
        if answer.label is None:
            has, needs = map(float, re.findall(r"\d\.\d\d", answer.reason))
            assert has < needs
    learner.configure(min_confidence=0, unknown_threshold=0)
    assert labelled(learner, x[60:]).all()


@pytest.mark.parametrize("caution", [0, 0.05, 0.3])
def test_caution_is_about_the_share_of_known_samples_that_is_refused(caution):
    x, y = clusters(700, 3, 48, spread=1)
    learner = taught(x[:200], y[:200], caution=caution, min_confidence=0)
    assert 1 - labelled(learner, x[200:]).mean() == pytest.approx(caution, abs=0.12 if caution else 0)


def test_unknown_lessons_tighten_it_where_it_was_fooled_and_nowhere_else():
    x, y = clusters(300, 2, 48, spread=0.6)
    rng = np.random.default_rng(0)
    kin, other = (x[y == k][-60:] + 0.09 * rng.normal(size=48) for k in (0, 1))
    learner = taught(x[:40], y[:40], caution=0.001)
    before = labelled(learner, x[40:160]), labelled(learner, other)
    assert labelled(learner, kin).mean() > 0.3
    for sample in kin[:10]:
        learner.learn_unknown(sample)
    learner.configure(caution="auto")
    assert labelled(learner, kin[10:]).mean() < 0.1
    assert "taught as unknown" in learner.predict(kin[0]).reason
    assert learner.labels == {"0": 20, "1": 20}
    learner.configure(caution=0.001)
    assert labelled(learner, kin[10:]).mean() < 0.2
    assert labelled(learner, x[40:160]).mean() >= before[0].mean() - 0.05
    assert labelled(learner, other).mean() >= before[1].mean() - 0.05


def test_the_latest_word_on_a_sample_holds_between_a_label_and_unknown():
    x, y = clusters(30, 2, 48, spread=0.6)
    learner = taught(x, y)
    learner.learn_unknown(x[0])
    assert learner.predict(x[0]).label is None
    learner.learn(x[0], "0")
    assert learner.predict(x[0]).label == "0"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("backbone", ["embedding", "table"])
def test_unknown_may_come_before_any_label(backbone):
    x, y = clusters(40, 3, 8)
    with Learner(backbone=backbone, head_options={"slots": 8}) as learner:
        for sample in x[y == 2]:
            learner.learn_unknown(sample.tolist())
        assert learner.predict(x[0].tolist()).doubt == "untaught"
        learner.learn_many((sample.tolist(), str(label)) for sample, label in zip(x[y < 2], y[y < 2], strict=True))
        assert [learner.predict(sample.tolist()).label for sample in x[-3:]] == ["1", None, "0"]


def test_check_names_the_labels_that_it_mixes_up_and_changes_nothing():
    x, y = clusters(400, 3, 48, spread=1)
    names = np.where(y == 0, np.random.default_rng(0).choice(["twin", "double"], len(y)), y.astype(str))
    learner = taught(x[:120], names[:120], max_decay=0)
    scores, check = learner.predict(x[0]).scores, learner.check()
    assert min(check.labels["1"], check.labels["2"]) > 0.9
    assert max(check.labels["twin"], check.labels["double"]) < 0.8
    assert {(c.label, c.taken_for) for c in check.confusions} == {("twin", "double"), ("double", "twin")}
    assert "'twin'" in check.advice[0]
    assert check.warning
    assert learner.predict(x[0]).scores == scores


def test_a_mislabelled_lesson_is_the_first_suspect():
    x, y = clusters(60, 3, 48, spread=1)
    y[31] = 0
    check = taught(x, y).check()
    assert (check.suspects, check.resembles, check.warning) == (["31"], {"31": "1"}, None)


@pytest.mark.parametrize("seed", range(3))
def test_a_learner_whose_labels_were_swapped_is_not_called_good(seed):
    x, y = clusters(70, 2, 48, spread=0.8, seed=seed)
    assert taught(x[:40], y[:40]).check().warning is None
    check = taught(x, np.r_[y[:40], 1 - y[40:]]).check()
    assert check.warning
    assert check.accuracy < 0.7
    assert [line.split(",")[0] for line in check.advice] == ["If the later lessons are wrong"]


def test_a_burst_is_one_sample_to_check():
    x, y = clusters(2, 2, 48)
    check = taught(
        np.repeat(x, 8, axis=0) + np.random.default_rng(0).normal(0, 0.003, (16, 48)), np.repeat(y, 8)
    ).check()
    assert check.accuracy is None
    assert "differ from one another" in check.advice[0]


def test_a_flood_of_one_label_costs_the_rare_ones_nothing():
    rng, levels = np.random.default_rng(0), {"normal": 40, "warm": 55, "hot": 70, "fire": 95}

    def row(label):
        return {"heat": rng.normal(levels[label], 0.5), "damp": rng.normal(50, 5)}

    with Learner(backbone="table", head_options={"slots": 64}) as learner:
        learner.learn_many((row(label), label) for _ in range(7) for label in levels)
        learner.learn_many((row("normal"), "normal") for _ in range(1500))
        assert np.mean([learner.predict(row(label)).label == label for label in levels for _ in range(20)]) >= 0.95


def test_forgetting_a_label_keeps_what_was_taught_as_unknown():
    x, y = clusters(90, 4, 48, spread=0.8)
    learner = taught(x[y < 3], y[y < 3])
    strangers = x[y == 0][-5:] + 0.6 * x[y == 3][:5]
    for sample in strangers:
        learner.learn_unknown(sample)
    learner.learn(x[0] + 0.2 * x[3], "2")
    for label in "210":
        learner.forget(label)
    learner.learn_many((sample, "0") for sample in x[y == 0][:10])
    assert all("taught as unknown" in learner.predict(sample).reason for sample in strangers)


def test_retracting_an_old_slip_brings_back_the_label_that_it_overruled():
    x, y = clusters(30, 2, 48, spread=1)
    learner = taught(x[:10], y[:10], undo_depth=5)
    learner.learn(x[0], "1", id="slip")
    learner.learn_many((sample, str(label)) for sample, label in zip(x[10:], y[10:], strict=True))
    learner.retract("slip")
    assert learner.predict(x[0]).label == "0"


@pytest.fixture
def rooms():
    rng = np.random.default_rng(0)
    with Learner(backbone="table") as learner:
        learner.learn_many(({"heat": rng.normal(h), "smoke": 0}, str(h)) for _ in range(15) for h in (20, 30))
        yield learner


def test_a_column_that_was_always_zero_is_noticed(rooms):
    assert [rooms.predict({"heat": 20, "smoke": smoke}).label for smoke in (0, 5000)] == ["20", None]


def test_a_row_may_differ_from_a_protected_label_in_a_new_column_alone(rooms):
    rooms.protect("20")
    rooms.learn_unknown({"heat": 20, "smoke": 0, "error": "E5"})
    rooms.forget("30")
    assert [rooms.predict({"heat": 20, "smoke": 0} | extra).label for extra in ({}, {"error": "E5"})] == ["20", None]


def test_unlearning_a_row_far_from_every_lesson_takes_none(rooms):
    assert rooms.unlearn([{"heat": 5000, "smoke": 0}], "30").removed == 0


def test_equal_rows_are_separate_lessons_and_a_new_category_is_strange():
    with Learner(backbone="table") as learner:
        learner.learn_many(({"left": a, "right": b}, str(a == b)) for _ in range(15) for a in "xy" for b in "xy")
        assert learner.check().accuracy == 1
        assert learner.predict({"left": "q", "right": "x"}).label is None


def test_check_gives_the_range_of_its_accuracy_and_admits_too_few_lessons():
    binomtest = pytest.importorskip("scipy.stats").binomtest
    for lessons in 6, 60:
        check = taught(*clusters(lessons, 2, 48, spread=0.5)).check()
        expected = binomtest(round(check.accuracy * lessons), lessons).proportion_ci(0.9, "wilson")
        assert (check.low, check.high) == pytest.approx(expected)
        assert any("too few lessons to know" in line for line in check.advice) == (lessons == 6)


def test_with_one_label_what_is_unusual_is_not_given_full_confidence():
    x, y = clusters(80, 2, 48, spread=0.5)
    learner = taught(x[y == 0][1:], y[y == 0][1:])
    usual, unusual = learner.predict(x[2]), learner.predict(x[1])
    assert (usual.label, usual.confidence, unusual.doubt) == ("0", 1, "unfamiliar")
    assert unusual.confidence < 0.5
