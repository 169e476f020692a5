"""Real Chromium, with a camera and a microphone that play files, and the things that a person does on the page."""

import csv
import re
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
import soundfile
from PIL import Image, ImageOps

from tests.support import require

PATIENCE_MS = 120_000
ODD_LABEL = "<b>a/ü</b>"
PLAIN_HOST = "pi.test"
"""Leads to the loopback address, but is not trusted as localhost is."""


def expect(locator):
    from playwright.sync_api import expect

    return expect(locator)


def as_shown(sentence):
    """A sentence of `check()`, with the page's quotation marks."""
    return re.sub(r"'(.+?)'", r"“\1”", sentence)


def photos(data, label):
    return sorted((data / "office_caltech10" / label).glob("webcam*"))


def sounds(data, label, folds):
    return sorted((data / "esc10" / label).glob(f"[{folds}]*"))


def sentences(path, label):
    with path.open(encoding="utf-8") as file:
        return [text for text, each in csv.reader(file) if each == label]


def dial_readings(data):
    with (data / "dial" / "readings.csv").open() as file:
        return [(data / "dial" / row["file"], float(row["reading"])) for row in csv.DictReader(file)]


def copy(paths, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for path in paths:
        shutil.copy(path, folder)
    return folder


class Devices:
    """Chromium reads these files whenever the page turns the camera or the microphone on."""

    def __init__(self, folder):
        self.video = folder / "camera.y4m"
        self.audio = folder / "microphone.wav"
        self.show([Image.new("RGB", (320, 240))])
        self.play([], silence=1)

    def show(self, pictures):
        """Show these paths or pictures in a loop, four a second."""
        frames = [b"YUV4MPEG2 W320 H240 F4:1 Ip A1:1 C420jpeg\n"]
        for picture in pictures:
            opened = picture if isinstance(picture, Image.Image) else Image.open(picture)
            y, *colours = ImageOps.fit(opened.convert("RGB"), (320, 240)).convert("YCbCr").split()
            # Video has a narrower range of values than JPEG.
            planes = [y.point(lambda value: 16 + value * 219 // 255), *(plane.reduce(2) for plane in colours)]
            frames.append(b"FRAME\n" + b"".join(plane.tobytes() for plane in planes))
        self.video.unlink(missing_ok=True)
        self.video.write_bytes(b"".join(frames))

    def play(self, paths, silence=0):
        """Play these 16 kHz sounds and then some seconds of silence, in a loop."""
        sounds = [*(soundfile.read(path)[0] for path in paths), np.zeros(16_000 * silence)]
        self.audio.unlink(missing_ok=True)
        soundfile.write(self.audio, np.concatenate(sounds), 16_000, "PCM_16")


@contextmanager
def chromium(devices):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    require(program, "no chromium on PATH")
    sync_api = pytest.importorskip("playwright.sync_api")
    sync_api.expect.set_options(timeout=PATIENCE_MS)
    options = [
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-video-capture={devices.video}",
        f"--use-file-for-fake-audio-capture={devices.audio}",
        f"--host-resolver-rules=MAP {PLAIN_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--no-proxy-server",
        "--disable-gpu",
    ]
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=options)
        yield browser
        browser.close()


class App:
    """One tab. It notes every request and every error on the console."""

    def __init__(self, context, url):
        self.url = url
        self.requests = []
        self.errors = []
        self.refusals_allowed = False
        self.page = context.new_page()
        self.page.set_default_timeout(PATIENCE_MS)
        self.page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        self.page.on("pageerror", lambda error: self.errors.append(error.stack))
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.verdict = self.page.locator(".verdict-title")
        self.news = self.page.locator("#news")
        self.problem = self.page.locator("#problem")
        self.dialog = self.page.get_by_role("dialog")
        self.undo_button, self.redo_button = self.page.locator("#undo"), self.page.locator("#redo")

    def open(self, address=""):
        self.page.goto(f"{self.url}/{address}")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def hold_back(self, pattern):
        """Keep the requests that match from the server. Returns a function that waits for one, and gives all so far."""
        routes = []
        self.page.route(pattern, lambda route: routes.append(route))

        def held():
            for _ in range(PATIENCE_MS // 50):
                if routes:
                    return routes
                self.page.wait_for_timeout(50)
            pytest.fail(f"no request like {pattern}")

        return held

    def lose_reply(self, pattern):
        """The server carries out the next request that matches, and the page never hears of it."""
        self.allow_refusals()
        self.page.route(pattern, lambda route: (route.fetch(), route.abort()), times=1)

    def hear_no_events(self):
        self.page.route("**/v1/events", lambda route: None)

    def allow_refusals(self):
        """The browser logs each refused or failed request by itself. A test that causes some says so."""
        self.refusals_allowed = True

    @property
    def faults(self):
        return [text for text in self.errors if not (self.refusals_allowed and text.startswith("Failed to load"))]

    def confirm(self, name):
        self.dialog.get_by_role("button", name=name, exact=True).click()
        expect(self.dialog).to_have_count(0)

    def create(self, choice, name, keep=False, language=None, period=None):
        self.open("#/teach/+")
        self.page.get_by_role("radio", name=choice).check()
        self.page.get_by_label("Keep a small copy").set_checked(keep)
        if period is not None:
            self.page.get_by_label("It answers with").select_option("regress")
            self.page.get_by_label("If the scale is round").fill(period)
        if language:
            self.page.get_by_label("Which language").select_option(label=language)
        self.page.get_by_label("Call it").fill(name)
        self.button("Start teaching").click()

    def name_labels(self, *names):
        for index, name in enumerate(names):
            if index >= 2:
                self.button("Add a label").click()
            self.page.get_by_label("Label name").nth(index).fill(name)
            self.page.keyboard.press("Enter")

    def row(self, label):
        return self.page.locator(".label").filter(has=self.page.get_by_label(f"“{label}”"))

    def restart(self, noun):
        """Turn a device off and on, for it to play its new file."""
        self.button(f"Turn off the {noun}").click()
        expect(self.verdict).to_have_text(re.compile("Ready|Nothing learned yet"))
        self.button(f"Turn on the {noun}").click()

    def hold(self, label, lessons, key=None):
        """Hold a label's button, with the mouse or a key, until it has that many lessons or more."""
        button = self.button(f"Hold to teach “{label}”")
        if key:
            button.focus()
            self.page.keyboard.down(key)
        else:
            button.hover()
            self.page.mouse.down()
        enough = re.compile(rf"^([{lessons}-9]|\d\d+) lessons?$")
        expect(self.row(label).get_by_text(enough)).to_be_visible()
        if key:
            self.page.keyboard.up(key)
        else:
            self.page.mouse.up()
        expect(self.news).to_contain_text(f"of “{label}”")

    def type_and_teach(self, label, *sentences):
        for sentence in sentences:
            before = int(self.row(label).get_by_text(re.compile(r"^\d+ lessons?$")).inner_text().split()[0])
            self.page.get_by_label("Your sentence").fill(sentence)
            self.button(f"Teach “{label}”").click()
            expect(self.row(label)).to_contain_text(f"{before + 1} lesson")
            expect(self.page.get_by_label("Your sentence")).to_be_focused()

    def correct(self, label):
        self.correction(label).click()

    def correction(self, label):
        name = f"It is “{label}”" if label else "It is none of these"
        return self.page.get_by_role("group", name="Correct it").get_by_label(name)

    def double_tap(self, target):
        """Two taps on one spot, with time between them for the first to be answered."""
        # The page times the second tap itself. Sent from here, it would come seconds late on a busy machine.
        self.page.evaluate("""() => {
            window.tappedAgain = new Promise((resolve) => {
                const again = ({x, y}) => setTimeout(() => resolve(document.elementFromPoint(x, y).closest(
                    "button, a, label")?.click()), 200);
                addEventListener("click", again, {capture: true, once: true});
            });
        }""")
        target.click()
        self.page.evaluate("tappedAgain")

    def touch(self, *paths):
        """Move a finger along each path of points in the window, all at once."""
        session = self.page.context.new_cdp_session(self.page)
        for step, points in enumerate(zip(*paths, strict=True)):
            fingers = [
                {"x": x, "y": y, "id": finger, "radiusX": 12, "radiusY": 12} for finger, (x, y) in enumerate(points)
            ]
            session.send(
                "Input.dispatchTouchEvent", {"type": "touchMove" if step else "touchStart", "touchPoints": fingers}
            )
        session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    def cut_off(self):
        """The controls that stick out of their card or the window, or whose words stick out of them."""
        return self.page.evaluate("""() =>
            [...document.querySelectorAll(":is(main, dialog) :is(button, input, select)")]
            .filter((control) => {
                const own = control.getBoundingClientRect();
                const room = (control.closest(".card") ?? document.body).getBoundingClientRect();
                return own.width && (own.left < room.left || own.right > Math.min(room.right, innerWidth)
                    || control.matches(".button") && control.scrollWidth > control.clientWidth);
            })
            .map((control) => control.ariaLabel ?? control.textContent)""")

    def undo(self, what, asks=False):
        """The button names the step before it is pressed, and the news afterwards."""
        expect(self.undo_button).to_have_text(f"Undo {what.removeprefix('the ')}")
        self.undo_button.click()
        if asks:
            expect(self.dialog).to_contain_text(f"Undo {what}?")
            self.confirm("Take it back")
        expect(self.news).to_have_text(f"Took back {what}.")

    def redo(self, what):
        expect(self.redo_button).to_have_text(f"Redo {what.removeprefix('the ')}")
        self.redo_button.click()
        expect(self.news).to_have_text(f"Brought back {what}.")

    def choose_files(self, button, files):
        with self.page.expect_file_chooser() as chooser:
            self.button(button).click()
        chooser.value.set_files(files)

    def drop(self, target, *paths):
        """Drop files or folders as the desktop does, which no script in the page can."""
        target.scroll_into_view_if_needed()
        box = target.bounding_box()
        data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
        session = self.page.context.new_cdp_session(self.page)
        for step in ("dragEnter", "dragOver", "drop"):
            session.send("Input.dispatchDragEvent", {"type": step, "x": box["x"] + 9, "y": box["y"] + 9, "data": data})
