"""The Watch view, on folders that the test fills."""

import shutil

import httpx
import pytest

from edge_cl import Client
from tests.browser.driving import ODD_LABEL, expect, photos, sounds
from tests.servers import serve

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def watching(browser, tmp_path_factory, data):
    """A server that watches the folders `door`, of pictures, and `yard`, of sounds, beside its home."""
    folder = tmp_path_factory.mktemp("watching")
    first = {"door": photos(data, "mug")[0], "yard": sounds(data, "rain", "1")[0]}
    for name, path in first.items():
        (folder / name).mkdir()
        shutil.copy(path, folder / name)
    (folder / "watch.toml").write_text("".join(f'[watch.{name}]\nsource = "{folder / name}"\n' for name in first))
    with serve(folder / "home", "--watch", folder / "watch.toml") as served:
        yield served


def test_a_watched_picture_is_cropped_taught_and_labelled_later(watching, visit, data):
    app, door, folder = visit(watching.url), Client(watching.url, "door"), watching.home.parent / "door"
    app.open("#/watch/door")
    frame = app.page.get_by_alt_text("The current frame")
    expect(frame).to_be_visible()

    app.button("Crop").click()
    box = frame.bounding_box()
    for share, act in ((0.9, app.page.mouse.down), (0.1, app.page.mouse.up)):
        app.page.mouse.move(box["x"] + share * box["width"], box["y"] + share * box["height"])
        act()
    app.page.keyboard.press("ArrowLeft")
    app.page.keyboard.press("Shift+ArrowDown")
    app.button("Save the crop").click()
    expect(app.news).to_have_text("Saved the crop.")
    crop = httpx.get(f"{watching.url}/v1/watches/door", trust_env=False).json()["crop"]
    assert crop == pytest.approx({"left": 0.08, "top": 0.1, "right": 0.88, "bottom": 0.92}, abs=0.005)

    app.name_labels(ODD_LABEL, "bike")
    app.button(f"Teach this frame “{ODD_LABEL}”").click()
    expect(app.verdict).to_have_text(ODD_LABEL)

    shutil.copy(photos(data, "bike")[0], folder)
    expect(app.verdict).to_have_text("Not sure")
    waiting = app.page.locator(".queue li")
    waiting.get_by_label("It is “bike”").click()
    expect(app.verdict).to_have_text("bike")
    expect(waiting).to_have_count(0)
    assert door.labels == {ODD_LABEL: 1, "bike": 1}

    shutil.rmtree(folder)
    expect(app.verdict).to_have_text("Unavailable")
    expect(app.page.locator(".cover")).to_contain_text("The folder cannot be read")
    expect(frame).to_be_hidden()
    # The source may have gone between two of the page's requests.
    app.allow_refusals()


def test_an_unsure_sound_can_be_played_and_labelled(watching, visit, data):
    app = visit(watching.url)
    app.open("#/watch/yard")
    app.name_labels("dog", "rain")
    # A sound that is there before the watch has begun is an old one, and is passed over.
    expect(app.page.locator(".cover")).to_have_text("Listening. It is quiet.")
    shutil.copy(sounds(data, "dog", "1")[0], watching.home.parent / "yard")
    waiting = app.page.locator(".queue li")
    expect(waiting.locator("audio")).to_have_js_property("duration", 2)
    waiting.get_by_label("It is “dog”").click()
    expect(app.verdict).to_have_text("dog")
    assert Client(watching.url, "yard").labels == {"dog": 1}
