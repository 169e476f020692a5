"""The Watch view, on folders that the tests fill."""

import re
import shutil
import signal
import socket
import subprocess

import pytest
from PIL import Image, ImageChops

from edge_cl import Client, Learner
from tests.browser.driving import ODD_LABEL, dial_readings, expect, photos, sounds
from tests.browser.watching import Watching, configure, drag
from tests.servers import COMMAND, serve
from tests.sources.conftest import Camera
from tests.support import require

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def watching(browser, tmp_path_factory, data):
    first = {
        "desk": photos(data, "mug")[0],
        "door": sorted((data / "garage" / "closed").iterdir())[4],
        "yard": sounds(data, "rain", "1")[0],
    }
    with serve(*configure(tmp_path_factory.mktemp("watching"), first)) as served:
        yield Watching(served)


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
    app.double_tap(app.button(f"Teach this frame “{ODD_LABEL}”"))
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
    app.undo("1 lesson of “other”")
    expect(waiting).to_have_count(3)
    waiting.first.get_by_label("Enlarge").click()
    app.dialog.get_by_label("Zoom in").click()
    assert app.dialog.locator("img").bounding_box()["width"] > 800
    app.confirm("Close")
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


def test_a_door_is_cropped_to_where_it_looks_knocked_fogged_and_deleted(watching, visit, data, tmp_path):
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

    app.undo("the change of the crop")
    assert door.status().crop is None

    with Image.open(sorted((data / "garage" / "closed").iterdir())[4]) as frame:
        ImageChops.offset(frame, frame.width // 10, 0).save(knocked := tmp_path / "knocked.jpg")
        Image.new("RGB", frame.size, "grey").save(fogged := tmp_path / "fogged.jpg")
    watching.show("door", knocked)
    expect(app.page.get_by_role("status").filter(has_text="The camera has moved")).to_be_visible()
    expect(app.verdict).to_have_text("closed")
    shown, picture = (app.page.locator(part).bounding_box() for part in (".frame", ".frame img"))
    assert (shown["x"] - picture["x"]) / shown["width"] == pytest.approx(0.1, abs=0.02)
    watching.show("door", fogged)
    expect(app.verdict).to_have_text("Blocked")
    expect(app.page.locator(".frame")).to_be_visible()
    watching.show("door", knocked)

    app.allow_refusals()
    app.open("#/inside/door")
    app.button("Delete this learner").click()
    expect(app.dialog).to_contain_text("So does the history of its watch")
    app.confirm("Cancel")
    app.open("#/watch/door")
    expect(app.verdict).to_have_text("closed")
    door.delete()
    expect(app.verdict).to_have_text("Nothing learned yet")
    app.name_labels("closed")
    app.button("Teach this frame “closed”").click()
    expect(app.verdict).to_have_text("Usual")
    expect(app.page.locator(".key")).to_contain_text("Usual")


def test_the_sound_that_was_played_is_the_one_that_is_taught(watching, visit, data):
    app, yard = visit(watching.url), Client(watching.url, "yard")
    app.open("#/watch/yard")
    app.name_labels("dog", "rooster")
    # A sound that is there before the watch has begun is an old one, and is passed over.
    expect(app.page.locator(".cover p")).to_have_text("Listening. It is quiet.")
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


def test_a_dial_is_taught_and_drawn_and_a_second_source_waits_out_a_refused_login(visit, data, tmp_path):
    readings = dial_readings(data)
    options = configure(tmp_path, {"meter": readings[0][0]}, 'unit = "bar"\n')
    with Learner(tmp_path / "home" / "meter.db", backbone="mobilenet-v3", task="regress") as meter:
        meter.learn_many(readings[1:40])
    with serve(*options) as server:
        watching, app = Watching(server), visit(server.url)
        app.open()
        app.page.get_by_label("The right number, in bar").fill(str(readings[0][1]))
        expect(app.page.locator(".frame")).to_be_visible()
        held = app.hold_back("**/learn")
        app.button("Teach this frame").click()
        held()
        # The camera moves on while the lesson is on its way. A second press is still about the same frame.
        frame = next(frame for frame, value in readings[40:] if 4.5 < value < 5.5)
        watching.show("meter", frame)
        expect(app.verdict).to_have_text(re.compile(r"^[4-6][.\d]* bar$"))
        with app.page.expect_request("**/learn"):
            app.button("Teach this frame").click()
        app.page.unroute_all()
        expect(app.undo_button).to_have_text(f"Undo 1 lesson of {readings[0][1]}")
        expect(app.page.locator(".pad")).to_contain_text("40 lessons")
        expect(app.page.locator(".gauge")).to_be_visible()
        expect(app.page.get_by_role("img", name=re.compile("^Readings from .* bar$"))).to_be_visible()

        camera = Camera()
        camera.picture, camera.token = frame.read_bytes(), "not yet"
        try:
            subprocess.run([*COMMAND, "add-source", "gate", camera.url], check=True, capture_output=True)
            app.page.get_by_role("link", name="gate").click()
            expect(app.page.locator(".verdict")).to_contain_text("The camera refused its login.")
            camera.token = None
            app.button("Try now").click()
            expect(app.page.locator(".frame")).to_be_visible()
        finally:
            camera.stop()
        assert Client(server.url, "meter").status().lessons == 40
        app.page.close()


def test_a_waiting_frame_is_given_its_number_on_the_narrowest_phone(visit, data, tmp_path):
    options = configure(tmp_path, {"meter": dial_readings(data)[0][0]})
    Learner(tmp_path / "home" / "meter.db", backbone="mobilenet-v3", task="regress").close()
    with serve(*options) as server:
        app, meter = visit(server.url, viewport={"width": 320, "height": 640}), Client(server.url, "meter")
        app.open()
        waiting = app.page.locator(".queue li")
        field = waiting.get_by_label("Its number")
        field.fill("7,25")
        assert field.bounding_box()["width"] > 100
        assert app.cut_off() == []
        field.press("Enter")
        expect(waiting).to_have_count(0)
        app.undo("1 lesson of 7.25")

        waiting.get_by_label("Enlarge").click()
        app.dialog.get_by_label("Its number").fill("low")
        app.dialog.get_by_role("button", name="Teach").click()
        expect(app.dialog.get_by_role("alert")).to_have_text("Give it a number, such as 4.5.")
        app.dialog.get_by_label("Its number").fill("1.5")
        app.confirm("Teach")
        expect(app.news).to_have_text("Taught 1 lesson of 1.5.")
        assert [lesson.label for lesson in meter.lessons()] == [1.5]
        app.page.close()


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
