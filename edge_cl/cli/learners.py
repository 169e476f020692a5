"""Reaching a learner by name: through the server while one runs on the home folder, else in its file."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, cast
from urllib.parse import quote as percent_encode

from edge_cl.cli import options
from edge_cl.cli.output import downloading
from edge_cl.errors import EdgeCLError, InputError, NotFoundError, quote

if TYPE_CHECKING:
    from edge_cl.client import Client
    from edge_cl.client.connection import Connection
    from edge_cl.home import RunningServer
    from edge_cl.learner import Learner

AnyLearner: TypeAlias = "Learner | Client"

_POLL_SECONDS = 0.25
_SETTINGS = ("backbone", "task", "head", *options.SETTINGS)


class Place:
    """Where the learner of one name is, or will be."""

    def __init__(self, name: str, folder: Path | None) -> None:
        from edge_cl.home import Home

        self.home = Home(folder)
        self.path = self.home.path(name)
        self.name = self.path.stem
        self._server: RunningServer | None = None  # The one through which it was last reached.

    def exists(self) -> bool:
        return self.path.exists()

    def open(self) -> AnyLearner:
        """Open it, or raise `NotFoundError`."""
        self.require()
        if client := self._client():
            return client
        from edge_cl.learner import Learner

        return Learner(self.path)

    def create(self, settings: dict[str, Any]) -> AnyLearner:
        """Create it, showing the download of its backbone if there is one."""
        from edge_cl.backbones import CATALOGUE, open_backbone
        from edge_cl.devices import load_profile
        from edge_cl.learner import Learner
        from edge_cl.settings import check_settings

        check_settings(settings)
        device = settings.get("device", "auto")
        # HTTP takes no paths, so a learner that names one is made here, and the server finds its file.
        if settings["backbone"] in CATALOGUE and not Path(device).suffix and (server := self.home.server()):
            with _showing_download(server, settings["backbone"]):
                if client := self._client(**settings):
                    return client
        with downloading() as report:
            backbone = open_backbone(settings["backbone"], load_profile(device))
            backbone.load(report)
        self.home.create()
        learner = Learner(self.path, **settings)
        if not self.home.server():
            return learner
        learner.close()
        return self.open()

    def load_backbone(self, learner: AnyLearner) -> None:
        """Show the download that a learner from another machine would else make silently, at its first sample."""
        if server := self._server:
            with _connect(server) as connection, _showing_download(server, learner.status().backbone):
                connection.ask("PUT", f"/v1/learners/{percent_encode(self.name)}")
        else:
            from edge_cl.learner import backbone_of

            with downloading() as report:
                backbone_of(cast("Learner", learner)).load(report)

    def delete(self) -> None:
        from edge_cl import store

        self.require()
        if client := self._client():
            with client:
                client.delete()
        else:
            store.delete(self.path)

    def restore(self, backup: Path, replace: bool) -> None:
        from edge_cl.learner import Learner

        if self.exists() and (client := self._client()):
            with client:
                client.restore(backup, replace=replace)
        else:
            self.home.create()
            Learner.restore(backup, self.path, replace=replace)

    def require(self) -> None:
        if not self.exists():
            from difflib import get_close_matches

            similar = get_close_matches(self.name, self.home.names(), 1)
            remedy = (
                f"Did you mean {quote(similar[0])}?" if similar else f"`edge-cl learn {self.name} DATA` creates it."
            )
            raise NotFoundError(f"There is no learner {quote(self.name)} in {self.home.folder}. {remedy}")

    def _client(self, **settings: Any) -> "Client | None":
        self._server = server = self.home.server()
        if server is None:
            return None
        from edge_cl.client import Client

        return Client(server.url, self.name, server.token, certificate=server.certificate, **settings)


def _connect(server: "RunningServer") -> "closing[Connection]":
    from edge_cl.client.connection import Connection

    return closing(Connection(server.url, server.token, server.certificate))


@contextmanager
def _showing_download(server: "RunningServer", backbone: str) -> Iterator[None]:
    """Show how far the server is with a first download, while a request waits for it."""
    answered = threading.Event()

    def follow() -> None:
        with _connect(server) as connection, suppress(EdgeCLError):  # the waiting request reports any failure
            while not answered.wait(_POLL_SECONDS):
                for offered in connection.ask("GET", "/v1/backbones"):
                    if offered["name"] == backbone and (now := offered["download"]) and not answered.is_set():
                        report(now["stage"], now["done"], now["total"])

    with downloading() as report:
        threading.Thread(target=follow, daemon=True).start()
        try:
            yield
        finally:
            answered.set()


def given_settings(parameters: dict[str, Any]) -> dict[str, Any]:
    """The settings among a command's parameters, as `Learner` takes them."""
    settings = {name: parameters[name] for name in _SETTINGS if parameters.get(name) is not None}
    if settings.get("unknown_threshold", "auto") != "auto":
        settings["unknown_threshold"] = _number("--unknown-threshold", settings["unknown_threshold"])
    for option in parameters.get("head_option") or ():
        name, _, value = option.partition("=")
        settings.setdefault("head_options", {})[name.replace("-", "_")] = _number(f"--head-option {name}", value)
    return settings


def _number(option: str, text: str) -> float:
    try:
        return int(text) if text.isdigit() else float(text)
    except ValueError:
        raise InputError(f"{option} is {quote(text)}, but must be a number.") from None
