"""The main path in Firefox, driven through Marionette, which is built into it."""

import json
import shutil
import subprocess

import pytest

from edge_cl import Client
from tests.browser.driving import photos
from tests.servers import PATIENCE, serve, wait_for
from tests.support import require

pytestmark = pytest.mark.browser

PREFERENCES = {
    "marionette.port": 0,
    "media.navigator.streams.fake": True,
    "media.navigator.permission.disabled": True,
    # The page is reached by its number, and Firefox has no business with any other host.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
}


class Firefox:
    def __init__(self, driver):
        self.driver = driver

    def find(self, path):
        """Wait for an element by its XPath."""
        return wait_for(lambda: self.driver.find_elements("xpath", path), path)[0]

    def press(self, name):
        settled = "not(ancestor::*[@data-press])"
        self.find(
            f"//*[self::button or self::a][@aria-label='{name}' or normalize-space()='{name}'][{settled}]"
        ).click()

    def sees(self, text, within="*"):
        return self.find(f"//{within}[contains(., '{text}')]")


@pytest.fixture
def firefox(tmp_path):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    require(program, "no firefox on PATH")
    marionette = pytest.importorskip("marionette_driver.marionette")
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items())
    (tmp_path / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            file = tmp_path / "MarionetteActivePort"
            port = wait_for(lambda: file.exists() and file.read_text(), "Firefox to start")
            driver = marionette.Marionette("127.0.0.1", port=int(port), socket_timeout=PATIENCE)
            # The page's file inputs are hidden, and are given their files directly.
            driver.start_session({"strictFileInteractability": False})
            yield Firefox(driver)
            driver.delete_session()
        finally:
            process.terminate()


def test_a_camera_and_photos_are_taught_asked_corrected_undone_and_looked_through(firefox, home, data):
    def give(button, paths):
        firefox.press(button)
        firefox.find("//input[@type='file']").send_keys("\n".join(map(str, paths)))

    mugs, bikes = photos(data, "mug"), photos(data, "bike")
    with serve(home) as server:
        firefox.driver.navigate(server.url)
        firefox.find("//input[@type='checkbox']").click()
        firefox.press("Start teaching")
        for place, (label, paths) in enumerate((("mug", mugs), ("bike", bikes)), 1):
            firefox.find(f"(//input[@aria-label='Label name'])[{place}]").send_keys(f"{label}\ue007")
            give(f"Add files to “{label}”", paths[:4])
            firefox.sees(f"Taught 4 lessons of “{label}”")

        verdict = "p[@class='verdict-title']"
        if buttons := firefox.driver.find_elements("xpath", "//button[normalize-space()='Turn on the camera']"):
            buttons[0].click()
        # Firefox's own fake camera shows a plain colour.
        firefox.sees("Not sure", verdict)
        give("Try a photo", [mugs[4]])
        firefox.sees("mug", verdict)
        firefox.press("It is “bike”")
        firefox.sees("Taught 1 lesson of “bike”")
        for button, news in (("Undo", "Took back"), ("Redo", "Brought back"), ("Undo", "Took back")):
            firefox.press(f"{button} 1 lesson of “bike”")
            firefox.sees(f"{news} 1 lesson of “bike”")
        assert Client(server.url, "my-camera").labels == {"mug": 4, "bike": 4}

        firefox.press("Lessons")
        firefox.find("(//li//img)[8]")
        firefox.press("Inside")
        firefox.sees("% right", "p[@class='figure']")
        firefox.driver.navigate("about:blank")
