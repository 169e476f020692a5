"""`check`, and what `status` and `list` say of a learner's quality."""

import pytest

from edge_cl import Learner
from tests.support import clusters


@pytest.fixture
def teach(home):
    """Teach two labels, with those of some lessons swapped. Each lesson's id is its number."""

    def teach(count, swapped):
        home.mkdir()
        with Learner(home / "it.db", backbone="embedding") as learner:
            for number, (sample, label) in enumerate(zip(*clusters(count, 2, 64, 1.0), strict=True)):
                learner.learn(sample, "ab"[label ^ (number in swapped)], id=f"lesson-{number}")
            learner.resume()

    return teach


def test_check_names_the_lesson_that_looks_wrong(run, teach):
    teach(40, swapped=[25])
    found = run("check", "it", "--json").json
    assert (found["suspects"][0], found["warning"]) == ("lesson-25", None)
    assert "lesson-25" in run("check", "it").out
    assert run("lessons", "it", "--suspects", "--json").json[0]["id"] == "lesson-25"
    assert f"{found['accuracy']:.0%} right" in run("list").out


def test_a_learner_taught_swapped_labels_is_never_shown_without_the_warning(run, teach):
    teach(70, swapped=range(40, 70))
    warning = run("check", "it", "--json").json["warning"]
    assert warning in run("check", "it").out
    assert warning in run("status", "it").out
    assert "warning" in run("list").out
    assert "right" not in run("list").out
