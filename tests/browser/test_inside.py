"""The Inside view, on vectors, which need no model."""

import json
import re
import zipfile

import pytest

from tests.browser.driving import ODD_LABEL, as_shown, expect, photos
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
    expect(app.page.locator(".figure").first).to_have_text(f"{sensor.check().accuracy:.0%} right")
    expect(app.page.get_by_role("img", name="Running accuracy")).to_be_visible()

    app.button("Save a snapshot").click()
    app.dialog.get_by_label("Name").fill("<i>good</i>")
    app.button("Save").click()
    app.button(f"Rename “{ODD_LABEL}”").click()
    app.dialog.get_by_label("New name").fill("__PROTO__")
    app.button("Rename").click()
    expect(app.dialog.get_by_role("alert")).to_have_text("There is already a label “__proto__”.")
    app.dialog.get_by_label("New name").fill("warm")
    app.button("Rename").click()
    expect(app.button("Rename “warm”")).to_be_focused()
    app.double_tap(app.button("Protect “warm”"))
    expect(app.button("Protect “warm”")).to_have_attribute("aria-pressed", "true")
    assert sensor.status().protected == ["warm"]
    expect(app.page.locator(".moment").nth(1)).to_contain_text(f"Renaming of “{ODD_LABEL}” to “warm”")

    app.button("Join “7”").click()
    expect(app.dialog).to_contain_text("Its 20 lessons will count for the other")
    app.dialog.get_by_label("Join it to").select_option("__proto__")
    app.confirm("Join them")
    assert sensor.labels == {"warm": 20, "__proto__": 40}
    app.undo("the joining of “7” to “__proto__”")
    sensor.learn_many([lesson for lesson in lessons(9) if lesson[1] == "7"], snapshot=False)

    app.button("Go back to “<i>good</i>”").click()
    expect(app.dialog).to_contain_text("3 lessons of “7” will go, which leaves 60.")
    expect(app.dialog.locator(".sample")).to_have_count(3)
    for edit in (f"the renaming of “{ODD_LABEL}” to “warm”", "the protection of “warm”"):
        expect(app.dialog.locator(".edits")).to_contain_text(edit)
    sensor.learn(*next(lesson for lesson in lessons(9) if lesson[1] == "7"))
    app.allow_refusals()
    app.dialog.get_by_role("button", name="Go back").click()
    expect(app.dialog.get_by_role("alert")).to_contain_text("changed since this list was made")
    app.confirm("Cancel")
    app.button("Go back to “<i>good</i>”").click()
    app.confirm("Go back")
    app.undo("going back")
    assert sensor.status().lessons == 64
    app.redo("going back")
    app.button("Forget “__proto__”").click()
    app.button("Forget it").click()
    expect(lines).to_have_text([f"{ODD_LABEL}20 lessons", "720 lessons"])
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

    expect(banner := app.page.locator(".banner[role=alert]")).to_contain_text("Lessons are on hold.")
    expect(app.page.get_by_text("Alarm: lessons contradict")).to_be_visible()
    expect(app.page.locator(".figure").last).to_have_text(re.compile(r"^[\d.]+% a lesson$"))
    expect(app.page.locator(".tally").last).to_contain_text("half in")
    sensor.rename(sensor.status().alarm.labels[0], "renamed")
    expect(banner).to_contain_text("“renamed”")
    app.button("Resume learning").click()
    expect(banner).to_be_hidden()
    assert not sensor.status().held


def test_swapped_lessons_are_not_called_good(app, learner):
    x, y = clusters(210, seed=0)
    pairs = [(vector, label) for vector, label in zip(x, y, strict=True) if label < 2][:70]
    sensor = learner("sensor", backbone="embedding")
    sensor.learn_many((vector, "ab"[label if place < 40 else 1 - label]) for place, (vector, label) in enumerate(pairs))
    app.open("#/inside")
    check = sensor.check()
    assert check.accuracy < 0.7
    expect(app.page.locator(".figure").first).to_have_text(f"{check.accuracy:.0%} right")
    expect(app.page.locator(".hint.warning")).to_have_text(as_shown(check.warning))
    expect(app.page.get_by_role("img", name="Running accuracy")).to_have_count(0)
    for line in check.advice[:5]:
        expect(app.page.get_by_text(as_shown(line)).first).to_be_visible()

    going = sensor.status().alarm.lessons
    app.button("Go back to before").click()
    expect(app.dialog).to_contain_text(f"Take back the lessons that contradict it?{going} lessons of")
    expect(app.dialog.locator(".sample")).to_have_count(min(going, 24))
    app.confirm("Go back")
    expect(app.page.locator(".title")).to_contain_text(f"{70 - going} lessons")
    expect(app.page.locator(".hint.warning")).to_have_count(0)
    expect(app.button("Go back to before")).to_be_hidden()
    app.undo("going back from an alarm")
    expect(app.button("Go back to before")).to_be_visible()


def test_a_long_import_is_counted_whole_and_an_unsaved_setting_is_not_shown(app, learner):
    learner("sensor", backbone="embedding").learn_many(lessons(799))
    app.open("#/inside")
    expect(app.page.locator(".moment").first).to_contain_text("799 lessons of")
    expect(app.page.locator(".moment").last).to_contain_text("Before an import, at 0 lessons")

    app.allow_refusals()
    app.page.route("**/configure", lambda route: route.abort())
    (drift := app.page.get_by_label("When lessons start")).select_option("hold")
    expect(app.problem).to_contain_text("The device does not answer.")
    expect(drift).to_have_value("warn")


def test_a_snapshot_stands_between_the_lessons_before_and_after_it(app, learner):
    sensor = learner("sensor", backbone="embedding")
    for place, (vector, _) in enumerate(lessons(5)):
        if place == 2:
            sensor.snapshot("midway")
        sensor.learn(vector, "a")
    app.open("#/inside")
    expect(app.page.locator(".moment")).to_contain_text(["3 lessons of “a”", "midway", "2 lessons of “a”"])


def test_a_learner_is_downloaded_as_a_model(app, learner):
    import onnxruntime

    learner("sensor", backbone="embedding").learn_many(lessons(30))
    app.open("#/inside")
    app.button("Download as a model").click()
    with app.page.expect_download() as download:
        app.confirm("Download")
    assert download.value.suggested_filename == "sensor.onnx"
    model = onnxruntime.InferenceSession(download.value.path())
    assert set(json.loads(model.get_modelmeta().custom_metadata_map["labels"])) == set(NAMES)


def test_pictures_are_downloaded_for_frigate_and_advised_on_after_a_change_of_crop(app, data, learner):
    desk = learner("desk", backbone="mobilenet-v3")
    app.open("#/inside/desk")
    expect(app.button("Delete this learner")).to_be_visible()
    expect(app.button("Download as a model")).to_be_hidden()
    desk.learn_many((path, label) for label in ("mug", "bike") for path in photos(data, label)[:3])
    app.button("Download as a model").click()
    app.dialog.get_by_label("Format").select_option(label="For Frigate, as a ZIP")
    with app.page.expect_download() as download:
        app.confirm("Download")
    assert download.value.suggested_filename == "desk.zip"
    with zipfile.ZipFile(download.value.path()) as archive:
        assert archive.namelist() == ["model.tflite", "labelmap.txt"]
        assert archive.read("model.tflite")[4:8] == b"TFL3"
        assert {"mug", "bike"} <= set(archive.read("labelmap.txt").decode().split())

    advice = app.page.get_by_text("Most of its lessons are from before its crop or regions changed")
    expect(advice).to_have_count(0)
    desk.configure(crop=[0, 0, 0.5, 0.5])
    expect(advice).to_be_visible()
    app.undo("the change of the crop", asks=True)
    expect(advice).to_have_count(0)


def test_a_regression_shows_its_error_and_a_damaged_file_its_fault(app, server, learner):
    heat = learner("heat", backbone="table", task="regress")
    heat.learn_many(({"hour": hour % 24}, 2.0 * (hour % 24)) for hour in range(50))
    (server.home / "old.db").write_bytes(b"not a learner" * 100)
    app.open("#/inside")
    expect(app.page.get_by_role("img", name="Mean error")).to_be_visible()
    assert float(app.page.locator(".figure").first.inner_text().split()[0]) == pytest.approx(
        heat.check().error, rel=0.05
    )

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
    other = learner("other", backbone="embedding")
    learner("sensor", backbone="embedding")
    app.open("#/inside/sensor")
    expect(app.page.get_by_role("heading", level=1)).to_have_text("sensor")
    other.delete()
    learner("third", backbone="embedding")
    expect(app.page.locator(".picker a")).to_have_text(["sensor", "third"])
    app.page.request.delete(f"{app.url}/v1/learners/sensor")
    expect(app.page.get_by_role("heading", level=1)).to_have_text("There is no learner “sensor”")
    expect(app.problem).to_be_empty()
    # The page cannot know of the deletion until it is told, and may have asked once more.
    app.allow_refusals()
