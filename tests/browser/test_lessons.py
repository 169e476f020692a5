"""The Lessons view, and what else kept samples are for."""

import re

import pytest

from tests.browser.driving import copy, expect, photos, sounds
from tests.support import clusters

pytestmark = pytest.mark.browser


def test_a_mislabelled_photo_comes_first_and_is_mended_and_all_are_taught_afresh(app, data, learner, tmp_path):
    app.create("Camera", "desk", keep=True)
    mugs, bikes = photos(data, "mug"), photos(data, "bike")
    app.drop(
        app.page.locator(".hint"), copy(mugs[:6], tmp_path / "mug"), copy([*bikes[:6], mugs[6]], tmp_path / "bike")
    )
    expect(app.news).to_contain_text("Taught 13 lessons")
    desk, cards = learner("desk"), app.page.locator(".sample")
    app.page.locator(".hint").get_by_role("link", name="in doubt").click()
    expect(cards.get_by_role("img")).to_have_count(13)

    suspect = app.page.get_by_role("list", name="Worth a second look").locator(".sample").first
    expect(suspect).to_contain_text(f"bike/{mugs[6].name}")
    expect(suspect).to_contain_text("Looks like “mug”")
    suspect.get_by_role("img").click()
    app.button("Relabel").click()
    app.dialog.get_by_label("The right label").select_option(label="mug")
    app.confirm("Relabel")
    assert desk.labels == {"mug": 7, "bike": 6}
    app.undo("the relabelling of 1 lesson as “mug”")
    assert desk.labels == {"mug": 6, "bike": 7}

    app.page.get_by_label("Label", exact=True).select_option("bike")
    expect(cards).to_have_count(7)
    for place in (0, 1):
        cards.nth(place).get_by_role("checkbox").check()
    app.button("Remove").click()
    app.confirm("Remove")
    expect(cards).to_have_count(5)
    assert desk.labels == {"mug": 6, "bike": 5}
    assert not any(mugs[6].name in lesson.origin for lesson in desk.lessons("bike"))
    app.undo("the removal of 2 lessons of “bike”")
    expect(cards.get_by_role("img")).to_have_count(7)
    app.redo("the removal of 2 lessons of “bike”")

    app.page.get_by_role("link", name="Inside").click()
    expect(app.page.locator(".moment").first).to_contain_text("Removal of 2 lessons of “bike”")
    app.button("Teach a new learner from the copies").click()
    app.dialog.get_by_label("Model").select_option("resnet18")
    app.confirm("Teach it")
    expect(app.page.locator(".title")).to_contain_text("desk-211 lessons · resnet18")
    app.page.get_by_label("Keep a small copy").click()
    expect(app.dialog).to_contain_text("Erase 11 kept pictures?")
    app.confirm("Erase them")
    assert not any(lesson.sample for lesson in learner("desk-2").lessons())


def test_old_lessons_are_removed_and_return_and_all_are_selected_and_given_a_new_label(app, learner):
    x, y = clusters(240, seed=0)
    sensor = learner("sensor", backbone="embedding")
    sensor.learn_many((vector, "abc"[label]) for vector, label in zip(x, y, strict=True))
    before, cards = sensor.labels, app.page.locator(".sample")
    app.open("#/lessons/sensor/a")
    app.button("Show more").click()
    expect(cards).to_have_count(80)
    for place in (78, 79):
        cards.nth(place).get_by_role("checkbox").check()
    app.button("Remove").click()
    app.confirm("Remove")
    app.undo("the removal of 2 lessons of “a”")
    assert sensor.labels == before

    sensor.rename("a", "first")
    expect(app.page).to_have_url(re.compile("/sensor/first$"))
    app.page.reload()
    for choice, news in (
        ("first", "That was “first” already, so nothing changed."),
        ("A new label…", "Relabelled 80 lessons as “new”."),
    ):
        app.button("Select all").click()
        expect(app.page.locator(".selection")).to_contain_text("80 selected")
        assert cards.count() < 80
        app.button("Relabel").click()
        app.dialog.get_by_label("The right label").select_option(label=choice)
        if choice != "first":
            app.dialog.get_by_label("Its name").fill("new")
        app.confirm("Relabel")
        expect(app.news).to_have_text(news)
    assert sensor.labels == {"new": 80, "b": 80, "c": 80}
    # The label that is listed has gone.
    app.allow_refusals()


def test_an_erased_lesson_leaves_the_device_and_nothing_promises_undo(app, server, learner):
    def stored():
        return b"".join(path.read_bytes() for path in server.home.glob("notes.db*"))

    notes = learner("notes", backbone="minilm", keep_samples=True)
    for text in ("Buy milk", "The safe opens with 4711", "Water the plants"):
        notes.learn(text, "home")
    assert b"The safe opens" in stored()
    app.open("#/lessons/notes")
    app.page.locator(".sample", has_text="The safe opens").get_by_role("checkbox").check()
    app.button("Remove").click()
    expect(app.dialog).to_contain_text("Undo brings it back.")
    app.dialog.get_by_label("Also erase it now").check()
    expect(app.dialog).to_contain_text("never taught that. This cannot be undone.")
    app.confirm("Erase")
    expect(app.news).to_have_text("Erased 1 lesson.")
    expect(app.page.locator(".sample .media")).to_have_text(["Water the plants", "Buy milk"])
    expect(app.undo_button).to_be_disabled()
    expect(app.undo_button).to_have_text("Undo stops at what was erased")
    assert b"The safe opens" not in stored()


def test_kept_sounds_and_sentences_are_shown_and_others_by_their_time_and_origin(app, data, learner):
    learner("yard", backbone="whisper-tiny", keep_samples=True).learn(sounds(data, "dog", "1")[0], "dog")
    app.open("#/lessons/yard")
    expect(app.page.locator(".sample audio")).to_have_js_property("duration", 2)

    notes = learner("notes", backbone="minilm")
    notes.learn("Unseen", "a", origin="inbox.txt")
    notes.configure(keep_samples=True)
    notes.learn("<b>Grüße</b>", "a")
    app.open("#/lessons/notes")
    expect(app.page.locator(".sample .media")).to_have_text(["<b>Grüße</b>"])
    expect(app.page.locator(".sample").last).to_contain_text("inbox.txt")
