"""Watches of a number and of faults, and frames that do not show their scene."""

from dataclasses import replace

import pytest

from edge_cl import Learner
from edge_cl.results import Answer, Knock
from edge_cl.sources.parts import Meaning
from tests.sources.scenes import CLOSED, OPEN, PERSON, STRANGE, overview, scene, side_by_side

HALVES = {"left": [0, 0, 0.5, 1], "right": [0.5, 0, 1, 1]}


@pytest.fixture
def gauge(rig):
    """The scene OPEN reads 2, and CLOSED 8."""
    rig.learner.close()
    rig.learner = Learner(backbone="embedding", task="regress", head="fade-memory")
    rig.learner.learn_many(
        (scene(seed, noise), value) for noise in range(5) for seed, value in [(OPEN, 2), (CLOSED, 8)]
    )
    return rig


@pytest.fixture
def inspector(rig):
    """Only the scene OPEN is usual."""
    rig.learner.forget("closed")
    return rig


def answering(rig, monkeypatch, **fields):
    """Have the learner's answers carry these fields."""
    predict = Learner.predict.__get__(rig.learner)
    monkeypatch.setattr(rig.learner, "predict", lambda *given, **how: replace(predict(*given, **how), **fields))


def test_a_number_has_its_unit_and_range_and_is_drawn_as_a_line(gauge, tmp_path):
    dial = gauge(str(tmp_path), unit="bar")
    first, second = dial.show(OPEN), dial.show(CLOSED)
    assert (first.mode, first.state, first.unit, first.label) == ("number", "number", "bar", None)
    assert (first.value, second.value) == pytest.approx((2, 8), abs=0.5)
    assert second.low <= second.value <= second.high
    assert [span.value for span in dial.spans()] == [first.value, second.value]
    assert overview(dial.folder).series[0].points[-1][1:] == (second.value, second.low, second.high)


def test_each_region_reads_its_own_number_and_is_taught_one(gauge):
    dials = gauge(regions=HALVES)
    assert [one.value for one in dials.show(side_by_side(CLOSED, OPEN)).regions] == pytest.approx([8, 2], abs=0.7)
    dials.show(side_by_side(CLOSED, STRANGE))
    dials.teacher.teach("-4.5", region="right")
    assert (dials.learner.lessons()[0].label, dials.learner.lessons()[0].region) == (-4.5, "right")


def test_a_doubtful_number_is_never_shown_and_waits_for_its_value(gauge, monkeypatch):
    dial = gauge()
    before = dial.show(OPEN).value
    answering(dial, monkeypatch, doubt="unfamiliar")
    assert dial.show(CLOSED).value == before
    state = dial.show(CLOSED, CLOSED)
    assert (state.available, state.state, state.value) == (True, "unsure", None)
    assert [one.value for one in state.unsure] == [state.answer.value]


@pytest.mark.parametrize(
    ("answer", "period", "shown"),
    [
        ((4.5678, 4.04, 5.11), None, (4.6, 4.0, 5.1)),
        ((12_345.6, 11_000, 13_999), None, (12_300, 11_000, 14_000)),
        ((9.97, 9.4, 10.6), 10, (0.0, -0.6, 0.6)),
        ((0.123456789, None, None), None, (0.123457, None, None)),
    ],
)
def test_a_number_is_rounded_to_its_range(answer, period, shown):
    value, low, high = answer
    assert Meaning("number", period=period).rounded(Answer(value=value, low=low, high=high)) == shown


def test_with_one_label_a_fault_is_unusual_and_no_hold_hides_it(inspector):
    line = inspector(hold=60)
    good = line.show(OPEN)
    assert (good.mode, good.usual, good.label, good.unusual) == ("inspection", "open", "open", False)
    faulty = line.show(*[STRANGE] * 3)
    assert (faulty.state, faulty.label, faulty.unusual) == ("unusual", None, True)
    assert faulty.unusualness > good.unusualness + 0.3
    line.teacher.teach(None)
    assert (line.watch.state.mode, line.watch.state.unusual) == ("inspection", True)
    assert [span.state for span in line.spans()] == ["label", "unusual"]
    assert inspector(usual="").show(STRANGE).state == "unsure"


def test_a_watch_of_regions_is_unusual_as_soon_as_one_is(inspector):
    tray = inspector(regions=HALVES, debounce=0)
    assert tray.show(side_by_side(OPEN, OPEN)).unusual is False
    state = tray.show(side_by_side(OPEN, STRANGE))
    assert (state.unusual, [region.unusual for region in state.regions]) == (True, [False, True])


def test_beside_the_usual_label_all_others_and_all_strangers_are_unusual(rig):
    line = rig(usual="open", debounce=0)
    states = [line.show(seed) for seed in (OPEN, CLOSED, STRANGE)]
    assert [(one.label, one.unusual) for one in states] == [("open", False), ("closed", True), (None, True)]
    assert rig().show(STRANGE).unusual is None
    assert "no such label" in rig(usual="fine").show(OPEN).notice


def test_a_second_label_ends_an_inspection_however_often_the_first_was_taught(inspector):
    inspector.learner.learn_many((scene(OPEN, noise), "open") for noise in range(1, 12))
    state = inspector().change("learn", scene(CLOSED), "closed")
    assert (state.mode, state.usual, state.unusual) == ("labels", None, None)
    assert inspector.change("undo").mode == "inspection"


def test_a_fault_that_is_taught_first_does_not_take_the_place_of_the_usual_label(inspector):
    state = inspector(usual="good").show(OPEN)
    assert (state.label, state.usual, state.unusual) == ("open", None, None)


def test_each_file_is_inspected_however_like_the_last_it_is(inspector, tmp_path):
    line = inspector(str(tmp_path))
    line.show(OPEN, OPEN, OPEN)
    assert line.watch.judge.embedded == 3


def test_a_blocked_view_is_unavailable_and_waits_for_no_label_but_can_be_taught(rig, monkeypatch):
    door = rig()
    door.show(OPEN)
    answering(door, monkeypatch, doubt="blocked", label=None, reason="It is foggy.")
    state = door.show(*[PERSON] * 3)
    assert (state.available, state.blocked, state.label, state.unsure) == (False, True, None, [])
    assert door.spans()[-1].problem == state.problem == "It is foggy."
    answering(door, monkeypatch)
    door.teacher.teach("turned", door.teacher.show().number)
    assert door.told == ["open", "unavailable", "turned"]


def test_a_knock_is_reported_and_its_jitter_is_no_change(rig, monkeypatch):
    lot = rig(regions=HALVES)
    answering(lot, monkeypatch, knock=Knock(0.05, 0, 0))
    assert lot.show(side_by_side(OPEN, OPEN)).knock == Knock(0.05, 0, 0)
    answering(lot, monkeypatch, knock=Knock(0.056, 0, 0))
    lot.show(*[side_by_side(OPEN, CLOSED)] * 6)
    judged = lot.watch.judge.embedded
    assert judged <= 4
    lot.show(*[side_by_side(OPEN, CLOSED)] * 6)
    assert lot.watch.judge.embedded == judged
