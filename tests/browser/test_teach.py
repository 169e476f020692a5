"""The first minute, with each kind of input: teach, see it live, correct, undo, reload."""

import csv
import re
import shutil

import pytest
from PIL import Image

from tests.browser.driving import ODD_LABEL, PLAIN_HOST, expect, photos, sounds

pytestmark = pytest.mark.browser


def correct_undo_and_reload(app, learner, right, wrong, ask_again=lambda: None):
    """What is common to all inputs, from the moment when the page shows `right` for a sample that was not taught."""
    expect(app.verdict).to_have_text(right)
    taught = learner.labels
    app.correct(wrong)
    expect(app.verdict).to_have_text(wrong)
    assert learner.labels == taught | {wrong: taught[wrong] + 1}

    app.undo(f"Took back 1 lesson of “{wrong}”.")
    expect(app.verdict).to_have_text(right)

    app.page.reload()
    ask_again()
    expect(app.verdict).to_have_text(right)
    assert learner.labels == taught
    for label, lessons in taught.items():
        expect(app.row(label).get_by_label("Label name")).to_have_value(label)
        expect(app.row(label)).to_contain_text(f"{lessons} lessons")
    assert app.page.locator("b").count() == 0


def test_camera_is_taught_corrected_undone_and_kept(app, devices, data, learner):
    mugs, bikes = photos(data, "mug"), photos(data, "bike")
    # Which frames a press catches depends on timing, so the view that is then asked is like each of them.
    devices.show(mugs[5:8])
    app.create("Camera", "desk")
    expect(app.verdict).to_have_text("Nothing learned yet")
    app.name_labels(ODD_LABEL, "bike")
    app.hold(ODD_LABEL, 6)
    devices.show([bikes[10], bikes[16], bikes[17]])
    app.restart("camera")
    app.hold("bike", 9, key="Space")

    for scene, verdict in ((photos(data, "calculator")[0], "Not sure"), (bikes[20], "bike"), (mugs[8], ODD_LABEL)):
        devices.show([scene])
        app.restart("camera")
        expect(app.verdict).to_have_text(verdict)
    expect(app.row(ODD_LABEL).locator(".score")).to_have_text(re.compile(r"^([5-9]\d|100)%$"))
    desk = learner("desk")
    correct_undo_and_reload(app, desk, ODD_LABEL, "bike")

    taught = desk.labels
    app.undo(f"Took back {taught['bike']} lessons of “bike”.")
    assert desk.labels == {ODD_LABEL: taught[ODD_LABEL]}
    assert all(url.endswith("remember=false") for url in app.requests if "/predict" in url)


def test_a_press_waits_for_a_camera_that_is_still_starting(app, devices, data, learner):
    mug = photos(data, "mug")[0]
    devices.show([mug])
    app.page.add_init_script("""
        const start = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
        const allowed = new Promise((resolve) => (window.allowCamera = resolve));
        navigator.mediaDevices.getUserMedia = (wish) => allowed.then(() => start(wish));
    """)
    app.create("Camera", "desk")
    app.name_labels("mug")
    app.button("Teach “mug”").hover()
    app.page.mouse.down()
    app.page.evaluate("allowCamera()")
    expect(app.row("mug")).to_contain_text(re.compile(r"[1-9]\d* lesson"))
    app.page.mouse.up()

    desk = learner("desk")
    assert desk.predict(mug).label == "mug"
    assert desk.predict(Image.new("RGB", (320, 240))).label is None, "it was taught a frame that had not come yet"


def test_microphone_is_taught_corrected_undone_and_kept(app, devices, data, learner):
    devices.play(sounds(data, "rain", "123")[:6])
    app.create("Microphone", "yard")
    app.name_labels(ODD_LABEL, "baby")
    app.hold(ODD_LABEL, 8)
    # Three recordings of one baby. From a few seconds of one voice, another is "Not sure".
    cries = sorted((data / "esc10" / "crying_baby").glob("1-211527-*"))
    devices.play(cries[:2])
    app.restart("microphone")
    app.hold("baby", 8, key="Enter")

    devices.play(cries[2:])
    app.restart("microphone")
    expect(app.verdict).to_have_text("baby")
    devices.play(sounds(data, "rain", "45")[:1] * 2, silence=200)
    app.restart("microphone")
    expect(app.verdict).to_have_text(ODD_LABEL)
    # Once the sound is over, its answer stays to be corrected.
    expect(app.page.locator(".screen path[d]").first).to_have_attribute("d", re.compile(r"^(M\d+ 20v0)+$"))
    correct_undo_and_reload(app, learner("yard"), ODD_LABEL, "baby")


def test_silence_is_neither_sent_nor_taught(app, devices, learner):
    devices.play([], silence=1)
    app.create("Microphone", "yard")
    app.name_labels("bell", "knock")
    app.button("Hold to teach “bell”").click(delay=1500)
    expect(app.news).to_have_text("Nothing was taught. Listening. It is quiet.")
    assert not [url for url in app.requests if "/learn?" in url]


def test_text_is_taught_corrected_undone_and_kept(app, data, learner):
    with (data / "banking77" / "train.csv").open(encoding="utf-8") as file:
        rows = list(csv.reader(file))
    cards, rates = ([text for text, label in rows if label == wanted] for wanted in ("card_arrival", "exchange_rate"))
    app.create("Text", "My inbox")
    app.name_labels(ODD_LABEL, "rates")
    app.type_and_teach(ODD_LABEL, *cards[:5])
    app.type_and_teach("rates", *rates[:5])

    sentence = app.page.get_by_label("Your sentence")
    for text, verdict in ((rates[5], "rates"), ("Penguins nest on the ice.", "Not sure"), (cards[5], ODD_LABEL)):
        sentence.fill(text)
        expect(app.verdict).to_have_text(verdict)
    correct_undo_and_reload(app, learner("My-inbox"), ODD_LABEL, "rates", lambda: sentence.fill(cards[5]))


def test_dropped_folders_are_labels_and_bad_files_are_listed(app, data, learner, tmp_path):
    for label in ("mug", "bike"):
        (tmp_path / "photos" / label).mkdir(parents=True)
        for path in photos(data, label)[:3]:
            shutil.copy(path, tmp_path / "photos" / label)
    (tmp_path / "photos" / "mug" / ".DS_Store").write_bytes(b"\0")
    (tmp_path / "photos" / "mug" / "broken.jpg").write_bytes(b"not a picture")
    desk = learner("desk", backbone="dinov2-small", undo_depth=4)
    app.open()

    app.drop(app.page.locator(".hint"), tmp_path / "photos")
    expect(app.dialog.get_by_role("listitem")).to_have_text([re.compile("^photos/mug/broken.jpg: ")])
    app.allow_refusals()
    app.button("Close").click()
    assert desk.labels == {"bike": 3, "mug": 3}

    app.drop(app.row("mug"), *photos(data, "mug")[3:5])
    expect(app.news).to_have_text("Taught 2 lessons of “mug”.")
    app.undo("Took back 2 lessons of “mug”.")
    # These are more than the undo depth.
    app.undo("Took back 6 lessons of “mug” and “bike”.")
    assert desk.labels == {}


def test_lines_of_text_and_a_browsers_recording_are_taught_from_files(app, inputs, learner, tmp_path):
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


def test_a_phone_on_plain_http_is_told_why_and_teaches_from_its_own_camera(server, visit, data, learner):
    phone = {"viewport": {"width": 390, "height": 750}, "is_mobile": True, "has_touch": True}
    app = visit(server.url.replace("127.0.0.1", PLAIN_HOST), permissions=(), **phone)
    app.create("Camera", "desk")
    expect(app.page.locator(".cover")).to_contain_text("https or localhost")
    app.name_labels("mug", "bike")

    for label in ("mug", "bike"):
        app.choose_files("Take a photo", photos(data, label)[0])
        expect(app.page.get_by_label("The photo being tried")).to_be_visible()
        if label == "bike":
            expect(app.verdict).to_have_text("Not sure")
        app.button(f"Teach “{label}”").tap()
        expect(app.news).to_have_text(f"Taught 1 lesson of “{label}”.")
        expect(app.verdict).to_have_text(label)
    scroll = """button => ["pointerdown", "pointercancel"].forEach(
        type => button.dispatchEvent(new PointerEvent(type, {pointerType: "touch"})))"""
    app.button("Teach “mug”").evaluate(scroll)
    app.page.wait_for_timeout(500)
    assert sum("/learn?" in url for url in app.requests) == 2, "a scroll that began on a button taught a lesson"
    assert learner("desk").labels == {"mug": 1, "bike": 1}
    expect(app.button("Undo")).to_be_in_viewport()
    assert app.page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_refused_camera_is_explained(server, visit):
    app = visit(server.url, permissions=())
    app.create("Camera", "desk")
    app.button("Turn on the camera").click()
    expect(app.page.locator(".cover")).to_contain_text("The browser may not use the camera")
    expect(app.button("Try a photo")).to_be_visible()


def test_live_answers_come_one_at_a_time_and_stop_in_a_hidden_tab(app, devices, data, learner):
    mugs = photos(data, "mug")
    learner("desk", backbone="dinov2-small").learn(mugs[0], "mug")
    devices.show(mugs[:8])
    held = app.hold_back("**/predict?*")
    # A tab without a screen is never hidden, so the page is told that it is.
    hide = """hidden => {
        Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    app.open()
    first = held()[0]
    app.page.wait_for_timeout(1000)
    assert held() == [first]

    app.page.evaluate(hide, True)
    first.continue_()
    expect(app.verdict).not_to_have_text("Ready")
    sent = len(app.requests)
    app.page.wait_for_timeout(3000)
    assert app.requests[sent:] == []
    with app.page.expect_request("**/predict?*"):
        app.page.evaluate(hide, False)
    app.page.unroute_all()
