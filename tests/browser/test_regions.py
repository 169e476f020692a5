"""Regions and their history, on a car park of forty spaces."""

import csv
import itertools
import re
import sqlite3
import time
from contextlib import closing

import pytest

from edge_cl import Client
from tests.browser.driving import ODD_LABEL, expect
from tests.browser.watching import Watching, configure, drag
from tests.servers import serve

pytestmark = pytest.mark.browser

PHONE = {"viewport": {"width": 320, "height": 640}, "is_mobile": True, "has_touch": True}
SPANS, SPAN_SECONDS = 5_100, 300


def write_history(path):
    """Eighteen days in which two regions were free for two spans of three, in a file of the first version."""
    start = time.time() - SPANS * SPAN_SECONDS
    states = [("label", "free"), ("unsure", None), ("label", "free")]
    rows = [
        (region, number, start + number * SPAN_SECONDS, start + (number + 1) * SPAN_SECONDS, *states[number % 3])
        for region, numbers in (("left", range(SPANS - 900)), ("right", range(SPANS - 900, SPANS)))
        for number in numbers
    ]
    path.parent.mkdir()
    with closing(sqlite3.connect(path)) as file, file:
        columns = "region TEXT NOT NULL, number INTEGER NOT NULL, start REAL NOT NULL, stop REAL, state TEXT NOT NULL"
        file.execute(f"CREATE TABLE spans ({columns}, label TEXT, problem TEXT, PRIMARY KEY (region, number))")
        file.executemany("INSERT INTO spans VALUES (?, ?, ?, ?, ?, ?, NULL)", rows)


@pytest.fixture(scope="module")
def watching(browser, tmp_path_factory, data):
    folder, frame = tmp_path_factory.mktemp("watching"), sorted((data / "pklot" / "frames").iterdir())[3]
    write_history(folder / "home" / ".old.watch")
    with serve(*configure(folder, dict.fromkeys(("lot", "forty", "shared", "old"), frame))) as served:
        yield Watching(served)


def box(left, top, right, bottom, **angle):
    return pytest.approx({"left": left, "top": top, "right": right, "bottom": bottom, **angle}, abs=0.02)


def test_regions_are_drawn_moved_resized_turned_and_taught(watching, visit):
    app = visit(watching.url)
    app.open("#/watch/lot")
    app.button("Regions").click()
    drag(app, (0.1, 0.5), (0.3, 0.7))
    app.page.get_by_label("Region name").fill(ODD_LABEL)
    app.page.locator(".editing .chosen").click()
    drag(app, (0.2, 0.6), (0.25, 0.5))
    drag(app, app.page.locator(".chosen [data-corner='2']"), (0.4, 0.8))
    # At the very top, so that its knob lies outside the frame.
    drag(app, (0.6, 0.01), (0.8, 0.21))
    app.page.locator(".editing .chosen").click()
    drag(app, app.page.locator(".chosen .turn"), (0.95, 0.11))
    app.button("Save the regions").click()
    expect(app.news).to_have_text("Saved.")
    regions = {region["name"]: region["box"] for region in watching.state("lot")["regions"]}
    assert regions == {ODD_LABEL: box(0.15, 0.4, 0.4, 0.8), "Region 2": box(0.6, 0.01, 0.8, 0.21, angle=90)}

    app.name_labels("free", "taken")
    for region, label in ((ODD_LABEL, "free"), ("Region 2", "taken")):
        app.page.locator(".region").and_(app.page.get_by_title(region)).click()
        app.button(f"Teach this region “{label}”").click()
        expect(app.news).to_have_text(f"Taught 1 lesson of “{label}”.")
    expect(app.page.locator(".part")).to_have_text([f"{ODD_LABEL} free", "Region 2 taken"])
    assert [lesson.region for lesson in Client(watching.url, "lot").lessons()] == ["Region 2", ODD_LABEL]

    app.button("Regions").click()
    app.page.locator(".editing .box").first.click()
    app.page.get_by_label("Region name").fill("By the gate")
    app.button("Save the regions").click()
    app.confirm("Save")
    expect(app.undo_button).to_have_text(f"Undo renaming of the region “{ODD_LABEL}”")
    app.button("By the gate free").click()
    expect(app.page.locator(".key-line", has_text="Not sure")).to_be_visible()

    app.button("Regions").click()
    app.page.locator(".editing .box").last.click()
    app.button("Remove").click()
    app.button("Save the regions").click()
    app.confirm("Save")
    app.undo("the removal of the region “Region 2”")
    expect(app.page.locator(".part")).to_have_count(2)
    assert Client(watching.url, "lot").labels == {"free": 1, "taken": 1}


def test_forty_regions_are_read_chosen_and_drawn_on_a_phone(watching, visit, data):
    with (data / "pklot" / "boxes.csv").open() as file:
        sizes = {"left": 1280, "top": 720, "right": 1280, "bottom": 720}
        boxes = {
            row["space"]: {side: int(row[side]) / size for side, size in sizes.items()} for row in csv.DictReader(file)
        }
    app, forty = visit(watching.url, **PHONE), Client(watching.url, "forty")
    app.open("#/watch/forty")
    expect(app.button("Regions")).to_be_visible()
    forty.configure(regions=boxes)
    expect(app.page.locator(".part")).to_have_count(40)
    app.name_labels("free", "taken")
    for space, label in (("1", "free"), ("37", "taken")):
        app.page.get_by_role("group", name="Regions").get_by_text(space, exact=True).tap()
        expect(app.page.locator(".part-name")).to_have_text(space)
        app.button(f"Teach this region “{label}”").tap()
        expect(app.news).to_have_text(f"Taught 1 lesson of “{label}”.")
    assert [lesson.region for lesson in forty.lessons()] == ["37", "1"]
    expect(app.page.locator(".part", has_text=re.compile("^37 "))).to_have_text("37 taken")
    expect(app.page.locator(".past")).to_contain_text("Totals and changes of “37”")
    expect(app.page.locator(".past")).to_contain_text("Scroll the bands to see all")
    assert app.cut_off() == []
    for _ in range(2):
        app.button("Zoom in").tap()
    tags = app.page.locator(".region bdi:visible")
    app.page.get_by_role("group", name="Regions").get_by_text("2", exact=True).tap()
    expect(app.page.locator(".part-name")).to_have_text("2")
    rects = tags.evaluate_all("tags => tags.map((tag) => tag.getBoundingClientRect().toJSON())")
    assert len(rects) > 20
    for a, b in itertools.combinations(rects, 2):
        assert a["right"] <= b["left"] or b["right"] <= a["left"] or a["bottom"] <= b["top"] or b["bottom"] <= a["top"]
    app.page.locator(".region[title^='1:'] .box-answer").tap()
    expect(app.page.locator(".part-name")).to_have_text("1")
    for _ in range(2):
        app.button("Zoom out").tap()

    app.button("Regions").tap()
    frame = app.page.locator(".frame")
    frame.scroll_into_view_if_needed()
    whole = frame.bounding_box()
    x, y = whole["x"] + 40, whole["y"] + whole["height"] - 30
    app.touch([(x - 10, y), (x - 20, y), (x - 30, y)], [(x + 10, y), (x + 20, y), (x + 30, y)])
    assert frame.bounding_box()["width"] == pytest.approx(3 * whole["width"], rel=0.05)
    expect(app.page.locator(".editing .box")).to_have_count(40)
    # The second starts beside the first's corner, where a handle would be, and the third within the second.
    app.touch([(x, y - 30), (x + 20, y - 10), (x + 30, y)])
    app.touch([(x + 36, y - 30), (x + 50, y - 10), (x + 66, y)])
    app.touch([(x + 46, y - 20), (x + 60, y - 10), (x + 76, y + 10)])
    app.button("Save the regions").tap()
    app.confirm("Save")
    drawn = list(forty.status().regions.values())[40:]
    assert [each["right"] - each["left"] for each in drawn] == pytest.approx([10 / whole["width"]] * 3, rel=0.1)


def test_a_tap_right_after_a_quick_drag_counts(watching, visit):
    app = visit(watching.url, **PHONE)
    app.open("#/watch/shared")
    app.button("Regions").tap()
    frame, boxes = app.page.locator(".frame"), app.page.locator(".editing .box")
    # Chromium takes only some drags for a fling.
    for _ in range(15):
        frame.scroll_into_view_if_needed()
        whole = frame.bounding_box()
        x, y = whole["x"] + 40, whole["y"] + whole["height"] - 60
        app.touch([(x, y), (x + 20, y + 15), (x + 40, y + 35)])
        app.button("Remove").tap()
        expect(boxes).to_have_count(0)


def test_two_editors_keep_each_others_regions_and_unsaved_ones_wait(watching, visit):
    desktop, phone = visit(watching.url), visit(watching.url)
    for app, corner in ((desktop, 0.1), (phone, 0.6)):
        app.open("#/watch/shared")
        app.button("Regions").click()
        drag(app, (corner, corner), (corner + 0.2, corner + 0.2))
    desktop.page.get_by_role("link", name="Lessons", exact=True).click()
    expect(desktop.page.get_by_text("There are no lessons to show.")).to_be_visible()
    desktop.page.go_back()
    expect(desktop.page.get_by_text("These changes have not been saved yet.")).to_be_visible()

    desktop.allow_refusals()
    held = desktop.hold_back("**/layout")
    desktop.button("Save the regions").click()
    (slow,) = held()
    phone.button("Save the regions").click()
    expect(phone.news).to_have_text("Saved.")
    slow.continue_()
    desktop.page.unroute_all()
    expect(desktop.page.locator(".editing .box")).to_have_count(2)
    desktop.button("Save the regions").click()
    expect(desktop.news).to_have_text("Saved.")
    regions = {region["name"]: region["box"] for region in watching.state("shared")["regions"]}
    assert regions == {"Region 1": box(0.6, 0.6, 0.8, 0.8), "Region 3": box(0.1, 0.1, 0.3, 0.3)}


def test_a_long_history_has_totals_a_filter_and_any_range_and_says_what_it_leaves_out(watching, visit):
    app = visit(watching.url)
    app.open("#/watch/old")
    expect(app.button("Regions")).to_be_visible()
    Client(watching.url, "old").configure(regions={"left": [0, 0, 0.5, 1], "right": [0.5, 0, 1, 1]})
    past = app.page.locator(".past")
    past.get_by_label("How far back").select_option(label="Last 30 days")
    expect(past).to_contain_text("The bands show the last 5,000 changes")
    free = past.get_by_role("button", name=re.compile("^free"))
    expect(free).to_have_text("free 10 days · 2,800× · 67%")
    free.click()
    expect(past).to_contain_text("The newest 100 of 2,800 changes")
    past.get_by_role("button", name="Show more").click()
    expect(past.locator(".change strong")).to_have_text(["free"] * 400)

    def download():
        with app.page.expect_download() as file:
            app.button("CSV").click()
        with file.value.path().open() as text:
            return [row for row in csv.DictReader(text) if row["label"] == "free"]

    assert len(download()) == SPANS * 2 // 3
    past.get_by_label("How far back").select_option("between")
    for field, days in (("From", 10), ("To", 9)):
        past.get_by_label(field, exact=True).fill(
            time.strftime("%Y-%m-%dT%H:%M", time.localtime(time.time() - days * 86_400))
        )
    expect(free).to_contain_text("free 16 h")
    assert len(download()) in (192, 193)
