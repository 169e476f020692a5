"""The first minute, with each kind of input: teach, see it live, correct, undo, reload."""

import json
import re

import pytest
from PIL import Image

from tests.browser.driving import ODD_LABEL, PLAIN_HOST, as_shown, expect, photos, sentences, sounds

pytestmark = pytest.mark.browser


def correct_undo_and_reload(app, learner, right, wrong, ask_again=lambda: None):
    """What is common to all inputs, from the moment when the page shows `right` for a sample that was not taught."""
    expect(app.verdict).to_have_text(right)
    taught = learner.labels
    app.correct(wrong)
    expect(app.verdict).to_have_text(wrong)
    assert learner.labels == taught | {wrong: taught[wrong] + 1}

    app.undo(f"1 lesson of “{wrong}”")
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
    app.undo(f"{taught['bike']} lessons of “bike”")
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
    black = desk.predict(Image.new("RGB", (320, 240)))
    assert desk.predict(mug).familiarity > black.familiarity
    assert black.label is None, "it was taught a frame that had not come yet"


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


def test_a_sound_that_is_over_is_not_taught_by_holding_through_silence(app, devices, data, learner):
    devices.play(sounds(data, "rain", "1")[:1], silence=200)
    app.create("Microphone", "yard")
    app.name_labels("rain", "dog")
    wave = app.page.locator(".screen path[d]").first
    app.restart("microphone")
    for shape in (r"v[1-9]", r"^(M\d+ 20v0)+$"):
        expect(wave).to_have_attribute("d", re.compile(shape))
    app.button("Hold to teach “dog”").click(delay=1500)
    expect(app.news).to_contain_text("Nothing was taught.")
    assert learner("yard").labels == {}


def test_text_is_taught_corrected_undone_and_kept(app, data, learner):
    cards, rates = (sentences(data / "banking77" / "train.csv", label) for label in ("card_arrival", "exchange_rate"))
    app.create("Text", "My inbox")
    app.name_labels(ODD_LABEL, "rates")
    app.type_and_teach(ODD_LABEL, *cards[:5])
    app.type_and_teach("rates", *rates[:5])

    sentence = app.page.get_by_label("Your sentence")
    for text, verdict in ((rates[5], "rates"), ("Penguins nest on the ice.", "Not sure"), (cards[5], ODD_LABEL)):
        sentence.fill(text)
        expect(app.verdict).to_have_text(verdict)
    correct_undo_and_reload(app, learner("My-inbox"), ODD_LABEL, "rates", lambda: sentence.fill(cards[5]))


def test_german_is_asked_about_and_taught_and_a_stranger_is_none_of_these(app, data, learner):
    weather, alarms = (
        sentences(data / "xsid" / "de_train.csv", each) for each in ("weather/find", "alarm/show_alarms")
    )
    app.create("Text", "Anfragen", language="Another language, or several")
    app.name_labels("Wetter", "Wecker")
    app.type_and_teach("Wetter", *weather[:4])
    app.type_and_teach("Wecker", *alarms[:4])
    sentence, requests = app.page.get_by_label("Your sentence"), learner("Anfragen")
    assert requests.status().backbone == "minilm-multilingual"
    sentence.fill(weather[4])
    expect(app.verdict).to_have_text("Wetter")
    expect(app.page.locator(".hint span")).to_have_text(as_shown(requests.check().advice[0]))

    sentence.fill(stranger := "Pinguine brüten auf dem Eis.")
    expect(app.verdict).to_have_text("Not sure")
    answer = requests.predict(stranger)
    expect(app.page.locator(".verdict")).to_contain_text(f"Its best guess is “{answer.best}”, but this is unlike")
    expect(app.row(answer.best).locator(".score")).to_be_empty()
    app.correct(None)
    expect(app.news).to_have_text("Taught 1 lesson of “none of these”.")
    assert len(requests.lessons(unknown=True)) == 1
    expect(app.verdict).to_have_text("None of these")


def test_a_weak_learner_is_warned_of_with_what_to_teach_and_fits_the_narrowest_phone(server, visit, data, learner):
    notes = learner("notes", backbone="minilm")
    names = ("Kartenzustellung verspätet", "arrival", "card", "post")
    texts = sentences(data / "banking77" / "train.csv", "card_arrival")[:16]
    notes.learn_many(zip(texts, names * 4, strict=True))
    app = visit(server.url, viewport={"width": 320, "height": 640})
    app.open()
    check = notes.check()
    expect(app.page.locator(".hint.warning span")).to_have_text(as_shown(f"{check.warning} {check.advice[0]}"))

    app.page.get_by_label("Your sentence").fill(texts[0])
    expect(app.correction(None)).to_be_visible()
    for width in (390, 320):
        app.page.set_viewport_size({"width": width, "height": 640})
        assert app.cut_off() == []
    app.page.get_by_role("link", name="Lessons", exact=True).click()
    card = app.page.locator(".sample").first
    place = card.evaluate("card => card.offsetTop")
    card.get_by_role("checkbox").check()
    expect(app.button("Relabel")).to_be_in_viewport(ratio=1)
    assert card.evaluate("card => card.offsetTop") == place
    app.page.get_by_role("link", name="Inside").first.click()
    expect(app.page.locator(".title")).to_be_visible()
    assert app.cut_off() == []


def test_one_label_tells_the_usual_from_the_unusual_and_shows_where(app, data, learner):
    tiles = learner("tiles", backbone="dinov2-small")
    good = sorted((data / "magnetic_tile" / "Free").iterdir())
    tiles.learn_many((path, "good") for path in good[:8])
    app.open()
    for path, verdict in ((good[0], "Usual"), (photos(data, "mug")[0], "Unusual")):
        app.choose_files("Try a photo", path)
        expect(app.verdict).to_have_text(verdict)
    expect(app.page.locator(".heat")).to_be_visible()
    app.page.get_by_label("Show what is unusual").uncheck()
    expect(app.page.locator(".heat")).to_be_hidden()
    app.button("It is unusual").click()
    expect(app.news).to_have_text("Taught 1 lesson of “unusual”.")
    expect(app.undo_button).to_have_text("Undo 1 lesson of “unusual”")
    app.button("It is usual").click()
    expect(app.verdict).to_have_text("Usual")
    assert tiles.lessons(unknown=True) == []
    assert tiles.labels == {"good": 9}


def test_the_picture_shows_where_it_looks(app, data, learner):
    door = learner("door", backbone="dinov2-small")
    for state in ("open", "closed"):
        door.learn_many((path, state) for path in sorted((data / "garage" / state).glob("2017-11-10_0[89]*")))
    app.open()
    app.choose_files("Try a photo", frame := sorted((data / "garage" / "open").iterdir())[4])
    expect(heat := app.page.locator(".heat")).to_be_visible()
    densest = """canvas => {
        const {width, height} = canvas;
        const alpha = canvas.getContext("2d").getImageData(0, 0, width, height).data.filter((_, at) => at % 4 === 3);
        const at = alpha.indexOf(Math.max(...alpha));
        return [Math.floor(at / width) / height, (at % width) / width];
    }"""
    where = door.predict(frame).where
    down, across = heat.evaluate(densest)
    assert where[int(down * len(where))][int(across * len(where[0]))] > 0.9 * max(map(max, where))


SENSOR = """
    window.shake = 0;
    let tick = 0;
    setInterval(() => {
        tick++;
        const [x, y, z, alpha, beta, gamma] = [0, 0, 9.8, 0, 0, 0].map(
            (still, axis) => still + (shake + 0.05) * Math.sin(tick / (shake ? 2.5 : 9) + axis));
        const rotationRate = {alpha, beta, gamma};
        dispatchEvent(new DeviceMotionEvent("devicemotion", {accelerationIncludingGravity: {x, y, z}, rotationRate}));
    }, 16);
"""


def test_an_iphone_gives_the_standards_sign_and_needs_nothing_newer_than_its_safari(app, learner):
    app.page.context.grant_permissions(["accelerometer", "gyroscope"])
    app.page.add_init_script(f"""{SENSOR}
        Object.defineProperty(navigator, "platform", {{value: "iPhone"}});
        delete AbortSignal.any;
        delete Map.groupBy;
    """)
    app.create("Motion", "phone", keep=True)
    app.button("Turn on the motion sensor").click()
    app.name_labels("rest")
    app.button("Hold to teach “rest”").click(delay=1500)
    expect(app.row("rest")).to_contain_text("1 lesson")
    phone = learner("phone")
    assert json.loads(phone.sample(phone.lessons()[0].id).content)[0][2] == pytest.approx(-9.8, abs=0.1)


def test_motion_is_taught_from_a_phones_sensors(app, learner):
    def move(strength, button):
        app.page.evaluate(f"shake = {strength}; document.querySelector('.recorded').replaceChildren()")
        app.button(button).hover()
        app.page.mouse.down()
        app.page.wait_for_function("() => document.querySelector('.recorded polyline')?.points.length > 50")
        app.page.mouse.up()

    app.page.context.grant_permissions(["accelerometer", "gyroscope"])
    app.page.add_init_script(SENSOR)
    app.create("Motion", "phone")
    app.button("Turn on the motion sensor").click()
    app.name_labels("shake", "rest")
    for lessons in (1, 2):
        for label, strength in (("shake", 8), ("rest", 0)):
            move(strength, f"Hold to teach “{label}”")
            expect(app.row(label)).to_contain_text(f"{lessons} lesson")
    move(8, "Hold to try")
    expect(app.row("shake").locator(".score")).to_have_text(re.compile(r"^([6-9]\d|100)%$"))
    assert learner("phone").labels == {"shake": 2, "rest": 2}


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
    expect(app.undo_button).to_be_in_viewport()
    assert app.page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_file_that_cannot_be_shown_or_heard_says_so(app, data, inputs, learner):
    learner("desk", backbone="dinov2-small")
    app.open()
    app.choose_files("Try a photo", inputs / "photo.heic")
    expect(app.page.locator(".screen")).to_contain_text("photo.heic This browser cannot show it.")

    yard = learner("yard", backbone="whisper-tiny")
    yard.learn(sounds(data, "dog", "1")[0], "dog")
    app.open("#/teach/yard")
    expect(app.button("Turn off the microphone")).to_be_visible()
    app.choose_files("Try a recording", inputs / "silent.wav")
    expect(app.page.locator(".verdict")).to_contain_text(yard.predict(inputs / "silent.wav").reason)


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
