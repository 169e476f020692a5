"""Files and folders: which labels they get, and an import that is cut short."""

import re

import pytest

from tests.browser.driving import copy, expect, photos

pytestmark = pytest.mark.browser


def test_dropped_folders_are_labels_and_bad_files_are_listed(app, data, learner, tmp_path):
    for label in ("mug", "bike"):
        copy(photos(data, label)[:3], tmp_path / "photos" / label)
    (tmp_path / "photos" / "mug" / ".DS_Store").write_bytes(b"\0")
    (tmp_path / "photos" / "mug" / "broken.jpg").write_bytes(b"hello")
    (tmp_path / "photos" / "mug" / "empty.jpg").touch()
    desk = learner("desk", backbone="dinov2-small", undo_depth=4)
    app.open()

    app.allow_refusals()
    app.drop(app.page.locator(".hint"), tmp_path / "photos")
    expect(app.dialog.get_by_role("listitem")).to_have_text(
        [re.compile("^photos/mug/broken.jpg: "), "photos/mug/empty.jpg: The file is empty."]
    )
    expect(app.dialog).not_to_contain_text(re.compile("b'|multipart"))
    app.confirm("Close")
    assert desk.labels == {"bike": 3, "mug": 3}

    app.drop(app.row("mug"), *photos(data, "mug")[3:5])
    expect(app.news).to_have_text("Taught 2 lessons of “mug”.")
    app.undo("Took back 2 lessons of “mug”.")
    # These are more than the undo depth.
    app.undo("Took back 6 lessons of “mug” and “bike”.")
    assert desk.labels == {}


def test_folders_that_can_be_read_in_two_ways_are_asked_about(app, learner, tmp_path):
    notes = learner("notes", backbone="minilm")
    notes.learn("A cup", "Mug")
    app.open()
    for place, (files, target, readings, taught) in enumerate(
        [
            (["mug/a"], None, [], {"Mug"}),
            (["mug/a", "mug/old/b"], None, ["All are “Mug”", "All are “old”, leaving out 1 file"], {"Mug"}),
            (
                ["split/test/cat/a", "split/train/cat/b", "split/train/dog/c"],
                None,
                ["All are “split”", "“test” and “train”", "“cat” and “dog”"],
                {"cat", "dog"},
            ),
            (["all/hat/a", "all/pen/b"], "Mug", ["All are “Mug”", "“hat” and “pen”"], {"hat", "pen"}),
        ]
    ):
        for name in files:
            (path := tmp_path / str(place) / f"{name}.txt").parent.mkdir(parents=True, exist_ok=True)
            path.write_text(name)
        app.drop(app.row(target) if target else app.page.locator(".typing"), *(tmp_path / str(place)).iterdir())
        if readings:
            expect(app.dialog.get_by_role("option")).to_have_text(readings)
            app.confirm("Teach")
        expect(app.news).to_contain_text(f"Taught {len(files)} lesson")
        assert {lesson.label for lesson in notes.lessons(limit=len(files))} == taught


def test_lines_a_browsers_recording_and_movements_are_taught_from_files(app, data, inputs, learner, tmp_path):
    notes, yard = learner("notes", backbone="minilm"), learner("yard", backbone="whisper-tiny")
    (tmp_path / "list.txt").write_bytes("Crème fraîche, 2 €\r\n\r\nEggs\r\n".encode("cp1252"))
    app.open("#/teach/notes")
    app.name_labels("shopping", "work")
    app.choose_files("Add files to “shopping”", tmp_path / "list.txt")
    expect(app.news).to_have_text("Taught 2 lessons of “shopping”.")
    assert notes.predict("Crème fraîche, 2 €").familiarity > 0.99
    app.page.reload()
    expect(app.row("work")).to_contain_text("0 lessons")

    app.open("#/teach/yard")
    expect(app.button("Turn off the microphone")).to_be_visible()
    app.name_labels("speech", "other")
    # The server cannot read WebM.
    app.choose_files("Add files to “speech”", inputs / "browser.webm")
    expect(app.news).to_have_text("Taught 1 lesson of “speech”.")
    assert yard.labels == {"speech": 1}

    app.create("Motion", "wand")
    gestures = {name: sorted((data / "imu_gestures" / name).iterdir()) for name in ("Z", "Triangle")}
    app.drop(app.page.locator(".hint"), *(copy(paths[:6], tmp_path / name) for name, paths in gestures.items()))
    expect(app.news).to_have_text("Taught 12 lessons of “Triangle” and “Z”.")
    app.choose_files("Try a recording", gestures["Z"][6])
    expect(app.row("Z").locator(".score")).to_have_text(re.compile(r"^([6-9]\d|100)%$"))


@pytest.mark.parametrize("cause", ["leaving", "a lost reply", "undo"])
def test_an_import_that_is_cut_short_says_how_far_it_came_and_goes_on(app, learner, tmp_path, cause):
    notes = learner("notes", backbone="minilm")
    notes.learn("Eggs", "shopping")
    (tmp_path / "list.txt").write_text("\n".join(f"Item {number}" for number in range(6)))
    app.open("#/teach/notes")
    third = []
    app.page.route(
        "**/learn",
        lambda route: third.append(route) if "Item 2" in route.request.post_data and not third else route.continue_(),
    )
    app.choose_files("Add files to “shopping”", tmp_path / "list.txt")
    while not third:
        app.page.wait_for_timeout(50)

    if cause == "leaving":
        app.page.get_by_role("link", name="Inside").click()
        expect(app.page.locator(".title")).to_be_visible()
        third[0].continue_()
        expect(app.news).to_contain_text("Stopped after 3 of 6.")
        app.page.go_back()
    elif cause == "undo":
        app.button("Undo").click()
        third[0].continue_()
        expect(app.news).to_have_text("Took back 3 lessons of “shopping”.")
    else:
        app.allow_refusals()
        third[0].fetch()
        third[0].abort()
    expect(app.page.locator(".import")).to_contain_text(f"Stopped after {2 if cause == 'a lost reply' else 3} of 6.")
    app.button("Start again" if cause == "undo" else "Go on").click()
    expect(app.news).to_have_text("Taught 6 lessons of “shopping”.")
    assert notes.labels == {"shopping": 7}
