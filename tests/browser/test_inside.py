"""The Inside view, on vectors, which need no model."""

import re

import pytest

from tests.browser.driving import ODD_LABEL, expect
from tests.support import clusters

pytestmark = pytest.mark.browser

NAMES = [ODD_LABEL, "__proto__", "7"]


def lessons(count, shift=0):
    x, y = clusters(count, seed=shift)
    return [(vector, NAMES[(label + shift) % 3]) for vector, label in zip(x, y, strict=True)]


def test_labels_are_renamed_protected_and_forgotten_and_snapshots_rolled_back(app, learner):
    sensor = learner("sensor", backbone="embedding")
    sensor.learn_many(lessons(60), snapshot=False)
    app.open("#/inside")
    lines = app.page.locator(".label-line")
    expect(lines).to_have_text([f"{name}20 lessons" for name in ("7", ODD_LABEL, "__proto__")])
    expect(app.page.locator(".figure").first).to_have_text(f"{sensor.status().accuracy:.0%}")
    expect(app.page.get_by_role("img", name="Running accuracy")).to_be_visible()

    app.button("Save a snapshot").click()
    app.dialog.get_by_label("Name").fill("<i>good</i>")
    app.button("Save").click()
    app.button(f"Rename “{ODD_LABEL}”").click()
    app.dialog.get_by_label("New name").fill("7")
    app.button("Rename").click()
    expect(app.dialog.get_by_role("alert")).to_contain_text("'7'")
    app.allow_refusals()
    app.dialog.get_by_label("New name").fill("warm")
    app.button("Rename").click()
    app.button("Protect “warm”").click()
    expect(app.button("Protect “warm”")).to_have_attribute("aria-pressed", "true")
    assert sensor.status().protected == ["warm"]
    expect(app.page.locator(".moment").nth(1)).to_contain_text(f"Renamed “{ODD_LABEL}” to “warm”")

    app.button("Roll back to “<i>good</i>”").click()
    app.dialog.get_by_role("button", name="Roll back").click()
    app.button("Forget “__proto__”").click()
    app.button("Forget it").click()
    expect(lines).to_have_text(["720 lessons", f"{ODD_LABEL}20 lessons"])
    assert sensor.labels == {ODD_LABEL: 20, "7": 20}

    app.button("Delete this learner").click()
    app.button("Delete it").click()
    expect(app.page.get_by_role("heading", level=1)).to_have_text("Nothing inside yet")
    assert not list(app.page.request.get(f"{app.url}/v1/learners").json())


def test_an_alarm_from_elsewhere_shows_with_what_is_fading_and_can_be_answered(app, learner):
    sensor = learner("sensor", backbone="embedding", on_drift="hold")
    sensor.learn_many(lessons(150))
    app.open("#/inside")
    expect(app.page.locator(".title")).to_contain_text("150 lessons")
    assert any(sensor.learn(*lesson).alarm for lesson in lessons(60, shift=1))

    expect(app.page.locator(".banner")).to_contain_text("Lessons are on hold.")
    expect(app.page.get_by_text("Alarm: lessons contradict")).to_be_visible()
    expect(app.page.locator(".figure").last).to_have_text(re.compile(r"^[\d.]+% a lesson$"))
    expect(app.page.locator(".tally").first).to_contain_text("half in")
    app.button("Resume learning").click()
    expect(app.page.locator(".banner")).to_be_hidden()
    assert not sensor.status().held


def test_a_regression_shows_its_error_and_a_damaged_file_its_fault(app, server, learner):
    heat = learner("heat", backbone="table", task="regress")
    heat.learn_many(({"hour": hour % 24}, 2.0 * (hour % 24)) for hour in range(50))
    (server.home / "old.db").write_bytes(b"not a learner" * 100)
    app.open("#/inside")
    expect(app.page.get_by_role("img", name="Mean error")).to_be_visible()
    assert float(app.page.locator(".figure").first.inner_text()) == pytest.approx(heat.status().error, rel=0.01)

    app.page.get_by_role("link", name="old").click()
    expect(app.page.get_by_role("heading", level=1)).to_have_text("This learner cannot be opened")
    expect(app.page.locator(".lead")).to_contain_text("old.db")


def test_a_deletion_waits_for_the_requests_that_are_under_way(app, learner):
    sensor = learner("sensor", backbone="embedding")
    app.open("#/inside")
    app.button("Delete this learner").click()
    held = app.hold_back("**/history?*")
    sensor.learn_many(lessons(3))
    (under_way,) = held()
    # This leaves a further request waiting for its turn.
    sensor.snapshot("later")

    app.button("Delete it").click()
    app.page.wait_for_timeout(500)
    assert app.page.request.get(f"{app.url}/v1/learners/sensor").ok
    under_way.continue_()
    expect(app.page.get_by_role("heading", level=1)).to_have_text("Nothing inside yet")
    app.page.wait_for_timeout(1000)
    assert held() == [under_way]


def test_a_learner_that_is_deleted_elsewhere_leaves_the_page(app, learner):
    learner("kept", backbone="embedding")
    learner("sensor", backbone="embedding")
    app.open("#/inside/sensor")
    expect(app.page.get_by_role("heading", level=1)).to_have_text("sensor")
    app.page.request.delete(f"{app.url}/v1/learners/sensor")
    expect(app.page.get_by_role("heading", level=1)).to_have_text("kept")
    expect(app.problem).to_be_empty()
    # The page cannot know of the deletion until it is told, and may have asked once more.
    app.allow_refusals()
