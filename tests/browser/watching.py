"""A server that watches folders, which the tests fill."""

import itertools
import shutil

import httpx

from tests.browser.driving import copy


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
