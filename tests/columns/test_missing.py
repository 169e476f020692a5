"""A missing reading gives no sure answer out of a mean."""

import numpy as np
import pytest

from edge_cl import Learner


def plug(random, washing, current=False):
    watts = abs(1800 * washing + 2 + random.normal() * (1 + 80 * washing))
    row = {"power": watts, "voltage": random.normal(230, 2), "signal": random.normal(60, 9)}
    return row | ({"current": watts / 230} if current else {})


def taught(seed, current=False, share=0.08, **settings):
    random, learner = np.random.default_rng(seed), Learner(backbone="table", **settings)
    states = random.random(200) < share
    learner.learn_many((plug(random, washing, current), "washing" if washing else "idle") for washing in states)
    return learner, random


@pytest.mark.parametrize("head", ["fade-memory", "fade", "ridge"])
@pytest.mark.parametrize("share", [0.03, 0.5])
def test_what_matters_is_named_and_what_does_not_is_passed_over(head, share):
    learner, random = taught(0, share=share, head=head)
    rows = [plug(random, step % 2) for step in range(40)]
    lacking = [learner.predict(row | {"power": None, "signal": None}) for row in rows]
    assert {(one.label, one.doubt, *one.missing) for one in lacking} == {(None, "missing", "power")}
    assert "'power'" in lacking[0].reason
    labels = [learner.predict({"power": row["power"]}).label for row in rows]
    assert np.mean(np.array(labels) == ["idle", "washing"] * 20) >= 0.9


def test_another_column_can_stand_in():
    learner, random = taught(1, current=True, share=0.3)
    labels = [learner.predict(plug(random, step % 2, current=True) | {"power": None}).label for step in range(40)]
    assert np.mean(np.array(labels) == ["idle", "washing"] * 20) >= 0.9


@pytest.mark.parametrize("head", ["fade-idbd", "fade-memory"])
def test_a_number_is_not_sure_without_what_it_follows(head):
    random = np.random.default_rng(0)
    with Learner(backbone="table", task="regress", head=head) as learner:
        learner.learn_many(({"a": a, "b": b}, 10 * a + noise) for a, b, noise in random.normal(size=(300, 3)))
        lacking, whole = learner.predict({"b": 0.3}), learner.predict({"a": 1.0})
    assert (lacking.doubt, lacking.missing, whole.doubt) == ("missing", ["a"], None)
    assert lacking.low < -15 < 15 < lacking.high
    assert 5 < whole.low < 10 < whole.high < 15


def test_a_missing_category_matters_unless_a_label_never_has_it():
    with Learner(backbone="table") as learner:
        learner.learn_many(({"door": door, "heat": n % 5}, door) for n in range(10) for door in ("open", "shut"))
        assert learner.predict({"heat": 2}).missing == ["door"]
    with Learner(backbone="table") as learner:
        learner.learn_many(row for n in range(10) for row in [({"n": n, "error": "E1"}, "bad"), ({"n": n}, "good")])
        assert learner.predict({"n": 4}).label == "good"


def test_a_learner_of_one_label_needs_every_reading():
    learner, random = taught(0, share=0)
    assert learner.predict(plug(random, False) | {"signal": None}).missing == ["signal"]
    assert learner.predict(plug(random, True) | {"signal": None}).doubt == "unfamiliar"


def test_a_column_that_taught_nothing_neither_refuses_a_row_nor_fills_it():
    learner, random = taught(0)
    learner.learn(plug(random, False) | {"notes": None}, "idle")
    extra = {"notes": "x" * 500, "new": float("inf"), "list": [0] * 5_000, "unit": "C"}
    assert learner.predict(plug(random, True) | extra).label == "washing"
    dead = learner.predict({"power": None, "voltage": "unavailable"} | extra)
    assert (dead.doubt, dead.missing) == ("blank", ["power", "voltage", "signal"])
