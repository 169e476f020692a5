"""The Watch view, on folders that the tests fill."""

import itertools
import re
import shutil
import signal
import socket
import subprocess

import httpx
import pytest

from edge_cl import Client
from tests.browser.driving import ODD_LABEL, copy, expect, photos, sounds
from tests.servers import serve
from tests.support import require

pytestmark = pytest.mark.browser


class Watching:
    """A server that watches a folder for each of its learners."""

    def __init__(self, served):
        self.served, self.url = served, served.url
        self._numbers = itertools.count()

    def folder(self, name):
        return self.served.home.parent / name

    def show(self, name, path):
        shutil.copy(path, self.folder(name) / f"{next(self._numbers)}{path.suffix}")

    def state(self, name):
        return httpx.get(f"{self.url}/v1/watches/{name}", trust_env=False).json()


def configure(folder, first, more=""):
    tables = (f'[watch.{name}]\nsource = "{copy([path], folder / name)}"\n' for name, path in first.items())
    (folder / "watch.toml").write_text("".join(tables) + more)
    return folder / "home", "--watch", folder / "watch.toml"


@pytest.fixture(scope="module")
def watching(browser, tmp_path_factory, data):
    first = {
        "desk": photos(data, "mug")[0],
        "door": sorted((data / "garage" / "closed").iterdir())[4],
        "lot": sorted((data / "pklot" / "frames").iterdir())[3],
        "yard": sounds(data, "rain", "1")[0],
    }
    with serve(*configure(tmp_path_factory.mktemp("watching"), first)) as served:
        yield Watching(served)


def drag(app, start, end):
    """Drag to a point in shares of the frame: from another, or from the middle of an element."""
    app.page.locator(".frame").scroll_into_view_if_needed()
    frame = app.page.locator(".frame").bounding_box()

    def move(x, y):
        app.page.mouse.move(frame["x"] + x * frame["width"], frame["y"] + y * frame["height"], steps=2)

    move(*start) if isinstance(start, tuple) else start.hover()
    app.page.mouse.down()
    move(*end)
    app.page.mouse.up()


def box(left, top, right, bottom, **angle):
    return pytest.approx({"left": left, "top": top, "right": right, "bottom": bottom, **angle}, abs=0.02)


def test_a_picture_is_cropped_taught_labelled_later_and_its_history_shown(watching, visit, data):
    app, desk = visit(watching.url), Client(watching.url, "desk")
    app.open()
    expect(app.page).to_have_url(re.compile("#/watch/desk$"))
    app.button("Crop").click()
    drag(app, (0.53, 0.53), (0.5, 0.5))
    app.button("Save the crop").click()
    expect(app.news).to_have_text("Saved.")
    assert watching.state("desk")["crop"] == pytest.approx(
        {"left": 0.5, "top": 0.5, "right": 0.53, "bottom": 0.53}, abs=0.003
    )
    app.button("Crop").click()
    drag(app, (0.9, 0.9), (0.1, 0.1))
    app.page.keyboard.press("ArrowLeft")
    app.page.keyboard.press("Shift+ArrowDown")
    app.button("Save the crop").click()
    expect(app.button("Crop")).to_be_visible()
    assert watching.state("desk")["crop"] == pytest.approx(
        {"left": 0.09, "top": 0.1, "right": 0.89, "bottom": 0.91}, abs=0.003
    )

    app.name_labels(ODD_LABEL, "other")
    app.button(f"Teach this frame “{ODD_LABEL}”").click()
    expect(app.verdict).to_have_text(ODD_LABEL)
    waiting = app.page.locator(".queue li")
    expect(waiting).to_have_count(0)
    for amount, thing in enumerate(("bike", "keyboard", "backpack"), 1):
        watching.show("desk", photos(data, thing)[0])
        expect(waiting).to_have_count(amount)
    app.button("Crop").click()
    app.button("Save the crop").click()
    expect(app.news).to_have_text("Nothing has changed.")

    app.double_tap(waiting.first.get_by_label("It is “other”"))
    expect(app.row("other")).to_contain_text("1 lesson")
    assert desk.labels == {ODD_LABEL: 1, "other": 1}
    app.undo("Took back 1 lesson of “other”.")
    expect(waiting).to_have_count(3)
    app.page.set_viewport_size({"width": 320, "height": 640})
    app.button("Select all").click()
    assert app.cut_off() == []
    app.page.locator(".selection").get_by_label("It is “other”").click()
    expect(app.news).to_have_text("Taught 3 lessons of “other”.")
    expect(app.verdict).to_have_text("other")

    shutil.rmtree(watching.folder("desk"))
    expect(app.verdict).to_have_text("Unavailable")
    expect(app.page.locator(".cover")).to_contain_text("The folder cannot be read")
    expect(app.page.locator(".frame")).to_be_hidden()
    expect(app.page.locator(".change").first).to_contain_text("Unavailable")
    expect(app.page.locator(".changes")).to_contain_text(ODD_LABEL)
    # The source may have gone between two of the page's requests.
    app.allow_refusals()


def test_where_it_looks_is_offered_as_the_crop_with_what_that_means(watching, visit, data):
    app, door = visit(watching.url), Client(watching.url, "door")
    app.open("#/teach/door")
    app.page.get_by_role("link", name="Open Watch").click()
    expect(app.button("Crop")).to_be_visible()
    for state in ("open", "closed"):
        door.learn_many((path, state) for path in sorted((data / "garage" / state).glob("2017-11-10_*"))[2:7])
    expect(app.page.locator(".heat")).to_be_visible()
    app.button("Crop to where it looks").click()
    suggested = watching.state("door")["suggested_crop"]
    app.button("Save the crop").click()
    expect(app.dialog).to_contain_text("10 lessons stay, but of the whole frame")
    assert watching.state("door")["crop"] is None
    app.confirm("Save")
    assert watching.state("door")["crop"] == suggested

    app.allow_refusals()
    door.delete()
    expect(app.verdict).to_have_text("Nothing learned yet")
    app.name_labels("closed")
    app.button("Teach this frame “closed”").click()
    expect(app.verdict).to_have_text("Usual")


def test_regions_are_drawn_moved_resized_turned_and_taught(watching, visit):
    app = visit(watching.url)
    app.open("#/watch/lot")
    app.button("Regions").click()
    drag(app, (0.1, 0.5), (0.3, 0.7))
    app.page.get_by_label("Region name").fill(ODD_LABEL)
    drag(app, (0.2, 0.6), (0.25, 0.5))
    drag(app, app.page.locator(".chosen [data-corner='2']"), (0.4, 0.8))
    # At the very top, so that its knob lies outside the frame.
    drag(app, (0.6, 0.01), (0.8, 0.21))
    drag(app, app.page.locator(".chosen .turn"), (0.95, 0.11))
    app.button("Save the regions").click()
    expect(app.news).to_have_text("Saved.")
    regions = {region["name"]: region["box"] for region in watching.state("lot")["regions"]}
    assert regions == {ODD_LABEL: box(0.15, 0.4, 0.4, 0.8), "Region 2": box(0.6, 0.01, 0.8, 0.21, angle=90)}

    app.name_labels("free", "taken")
    for region, label in ((ODD_LABEL, "free"), ("Region 2", "taken")):
        app.page.locator(".region").and_(app.page.get_by_label(region)).click()
        app.button(f"Teach this region “{label}”").click()
        expect(app.news).to_have_text(f"Taught 1 lesson of “{label}”.")
    expect(app.page.locator(".region")).to_have_text([f"{ODD_LABEL}: free", "Region 2: taken"])
    assert [lesson.region for lesson in Client(watching.url, "lot").lessons()] == ["Region 2", ODD_LABEL]


def test_the_sound_that_was_played_is_the_one_that_is_taught(watching, visit, data):
    app, yard = visit(watching.url), Client(watching.url, "yard")
    app.open("#/watch/yard")
    app.name_labels("dog", "rooster")
    # A sound that is there before the watch has begun is an old one, and is passed over.
    expect(app.page.locator(".cover")).to_have_text("Listening. It is quiet.")
    dog, rooster = (sounds(data, label, "1")[0] for label in ("dog", "rooster"))
    watching.show("yard", dog)
    app.page.get_by_label("The last sound heard").evaluate("audio => audio.play()")
    watching.show("yard", rooster)
    expect(app.button("Show the newer sound")).to_be_visible()
    app.button("Teach this sound “dog”").click()
    expect(app.row("dog")).to_contain_text("1 lesson")
    assert yard.predict(dog).familiarity > max(0.99, yard.predict(rooster).familiarity)

    waiting = app.page.locator(".queue li").last
    expect(waiting.locator("audio")).to_have_js_property("duration", 2)
    waiting.get_by_label("It is “rooster”").click()
    expect(app.row("rooster")).to_contain_text("1 lesson")
    assert yard.predict(rooster).best == "rooster"
    expect(app.page.locator(".verdict")).to_contain_text("Heard at")


def test_a_stopped_broker_and_a_frozen_server_are_shown(visit, data, tmp_path):
    program = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")
    require(program, "mosquitto is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = configure(tmp_path, {"desk": photos(data, "mug")[0]}, f'[mqtt]\nurl = "mqtt://127.0.0.1:{port}"\n')
    # With no configuration it listens on the loopback address alone.
    broker = subprocess.Popen([program, "-p", str(port)], stderr=subprocess.DEVNULL)
    with serve(*options) as server:
        try:
            app = visit(server.url)
            app.open()
            expect(app.page.locator(".state")).to_have_text("MQTT is connected.")
            expect(app.page.locator("pre")).to_contain_text("edge-cl add-source")
            broker.kill()
            expect(app.page.get_by_role("status").filter(has_text="MQTT is not connected")).to_be_visible()
            expect(app.page.locator(".frame")).to_be_visible()
            server.process.send_signal(signal.SIGSTOP)
            expect(app.verdict).to_have_text("Unavailable")
            expect(app.page.locator(".frame")).to_be_hidden()
            expect(app.page.locator(".state")).to_contain_text("not known")
        finally:
            server.process.send_signal(signal.SIGCONT)
            broker.kill()
            broker.wait()
        expect(app.page.locator(".frame")).to_be_visible()
        app.page.close()
