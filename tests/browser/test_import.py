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
        ["photos/mug/empty.jpg: The file is empty.", re.compile("^photos/mug/broken.jpg: ")]
    )
    expect(app.dialog).not_to_contain_text(re.compile("b'|multipart"))
    app.confirm("Close")
    assert desk.labels == {"bike": 3, "mug": 3}

    app.drop(app.row("mug"), *photos(data, "mug")[3:5])
    expect(app.news).to_have_text("Taught 2 lessons of “mug”.")
    app.undo("2 lessons of “mug”", asks=True)
    # These are more than the undo depth.
    app.undo("6 lessons of “bike” and “mug”", asks=True)
    assert desk.labels == {}

    (tmp_path / "nothing").mkdir()
    app.drop(app.page.locator("footer"), tmp_path / "nothing")
    expect(app.problem).to_contain_text("There is nothing to read in “nothing”.")
    held = app.hold_back("**/imports")
    app.drop(app.page.locator(".screen"), tmp_path / "photos" / "bike")
    (slow,) = held()
    (moved := next((tmp_path / "photos" / "bike").iterdir())).unlink()
    slow.continue_()
    expect(app.dialog).to_contain_text(f"bike/{moved.name}: The file has been moved")
    assert desk.labels == {"bike": 2}


def test_files_that_can_be_read_in_two_ways_are_asked_about(app, learner, tmp_path):
    notes = learner("notes", backbone="minilm")
    (folder := tmp_path / "lists").mkdir()
    (folder / "urgent.txt").write_text("The kitchen is flooding!\nFire!")
    (folder / "shopping.txt").write_text("Eggs\nMilk\nStamps")
    app.open()
    app.drop(app.page.locator(".typing"), folder / "urgent.txt")
    expect(app.dialog).to_contain_text("It takes sentences that you drop on a label")
    app.confirm("Cancel")
    expect(app.news).to_have_text("Nothing was taught.")
    app.drop(app.page.locator(".typing"), folder)
    expect(app.dialog.get_by_role("button", name="Teach", exact=True)).to_be_disabled()
    app.dialog.get_by_role("button", name=re.compile("urgent|files' names|file's name")).click()
    expect(app.dialog.locator(".tag")).to_have_text(["shopping · 3", "urgent · 2"])
    assert notes.labels == {}
    app.confirm("Teach")
    expect(app.news).to_have_text("Taught 5 lessons of “shopping” and “urgent”.")
    assert notes.labels == {"shopping": 3, "urgent": 2}


def test_a_long_table_of_motion_is_shown_as_understood_and_taught_window_by_window(app, data, learner, tmp_path):
    states = {name: sorted((data / "ceiling_fan" / f"{name}_0_weight").iterdir()) for name in ("off", "high")}
    rows = [
        f"{line.replace(', ', ';').replace('.', ',')};{name}\n"
        for name, paths in states.items()
        for path in paths[:15]
        for line in path.read_text().splitlines()
    ]
    (tmp_path / "fan.csv").write_text("".join(["x;y;z;label\n", *rows]))
    fan = learner("fan", backbone="motion")
    app.open()
    app.choose_files("Table or ZIP", tmp_path / "fan.csv")
    expect(app.dialog.locator(".tag bdi")).to_have_text(["off", "high"])
    app.confirm("Cancel")
    expect(app.news).to_have_text("Nothing was taught.")
    assert fan.labels == {}

    app.choose_files("Table or ZIP", tmp_path / "fan.csv")
    app.confirm("Teach")
    expect(app.news).to_contain_text("lessons of “high” and “off”.")
    assert [fan.predict(paths[20]).label for paths in states.values()] == ["off", "high"]
    readings = (line.split(", ") for line in states["high"][20].read_text().splitlines())
    (tmp_path / "turned.csv").write_text("z,x,y\n" + "".join(f"{z},{x},{y}\n" for x, y, z in readings))
    app.choose_files("Try a recording", tmp_path / "turned.csv")
    expect(app.verdict).to_have_text("high")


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
    for name, paths in gestures.items():
        copy(paths[:6], tmp_path / "moves" / name)
    for stray in ("index.csv", "Triangle/0-index.csv"):
        (tmp_path / "moves" / stray).write_text("file,size\na.csv,3\nb.csv,4\n")
    app.drop(app.page.locator(".hint"), tmp_path / "moves")
    expect(app.news).to_have_text("Taught 12 lessons of “Triangle” and “Z”.")
    expect(app.dialog).to_contain_text("0-index.csv")
    app.confirm("Close")
    app.choose_files("Try a recording", gestures["Z"][6])
    expect(app.row("Z").locator(".score")).to_have_text(re.compile(r"^([6-9]\d|100)%$"))


@pytest.mark.parametrize("cause", ["leaving", "a lost reply", "undo"])
def test_an_import_that_is_cut_short_goes_on_and_counts_each_lesson_once(app, learner, tmp_path, cause):
    notes = learner("notes", backbone="minilm")
    notes.learn("Eggs", "shopping")
    (tmp_path / "list.txt").write_text("\n".join(f"Item {number}" for number in range(6)))
    app.open("#/teach/notes")
    held = app.hold_back("**/teach")
    app.choose_files("Add files to “shopping”", tmp_path / "list.txt")
    (slow,) = held()
    # So few are taught in one step. A slower device would have more to do.
    answer = slow.fetch().json() | {"done": False, "lessons": 3}
    expect(app.undo_button).to_have_text("Undo 6 lessons of “shopping”")

    if cause == "leaving":
        app.page.get_by_role("link", name="Inside").click()
        expect(app.page.locator(".title")).to_be_visible()
        slow.fulfill(json=answer)
        expect(app.news).to_contain_text("Stopped after 3")
        app.page.go_back()
    elif cause == "undo":
        app.undo_button.click()
        slow.fulfill(json=answer)
        app.confirm("Take it back")
        expect(app.page.locator(".import")).to_contain_text("Those were taken back.")
    else:
        app.allow_refusals()
        slow.abort()
    expect(app.page.locator(".import")).to_contain_text("Stopped")
    app.page.unroute_all()
    notes.rename("shopping", "errands")
    expect(app.row("errands")).to_be_visible()
    app.button("Start again" if cause == "undo" else "Go on").click()
    expect(app.news).to_have_text("Taught 6 lessons of “errands”.")
    assert notes.labels == {"errands": 7}
