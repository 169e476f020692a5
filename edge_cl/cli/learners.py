"""Reaching a learner by name: through the server while one runs on the home folder, else in its file."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, cast
from urllib.parse import quote as percent_encode

from edge_cl.cli import options as o
from edge_cl.cli.output import downloading
from edge_cl.errors import EdgeCLError, NotFoundError, StateError, quote
from edge_cl.home import Home, RunningServer

if TYPE_CHECKING:
    from edge_cl.client import Client
    from edge_cl.client.connection import Connection
    from edge_cl.learner import Learner
    from edge_cl.results import Imported

AnyLearner: TypeAlias = "Learner | Client"

_POLL_SECONDS = 0.25


class Place:
    """Where the learner of one name is, or will be."""

    def __init__(self, name: str) -> None:
        self.home = Home()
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

    def open_to_ask(self) -> AnyLearner:
        """Such commands come again and again, as from cron, and teach nothing that would lead to a checkpoint."""
        learner = self.open()
        if not self._server:
            cast("Learner", learner).shorten_log()
        return learner

    def create(self, settings: dict[str, Any]) -> AnyLearner:
        """Create it, showing the download of its backbone if there is one."""
        from edge_cl.learner import Learner
        from edge_cl.settings import check_settings

        check_settings(settings)
        if _can_be_sent(settings) and (server := self.home.server()):
            with _showing_download(server):
                if client := self._client(**settings):
                    return client
        fetch_backbone(settings["backbone"], settings.get("device", "auto"))
        self.home.create()
        learner = Learner(self.path, **settings)
        if not self.home.server():
            return learner
        learner.close()
        return self.open()

    def reteach(self, new: "Place", settings: dict[str, Any]) -> "Imported":
        """Make the learner `new` from this one's kept samples."""
        from edge_cl.learner import Learner
        from edge_cl.store.files import scratch

        if new.exists():
            raise StateError(f"There is already a learner {new.name}. Choose another name.")
        with self.open() as learner, ExitStack() as cleanup:
            if self._server and _can_be_sent(settings):
                with _showing_download(self._server):
                    return learner.reteach(new.name, **settings)
            if self._server:
                copy = cleanup.enter_context(scratch(self.home.folder)) / self.path.name
                learner.backup(copy)
                learner = cleanup.enter_context(Learner(copy))
            if "backbone" in settings:
                fetch_backbone(settings["backbone"], settings.get("device", "auto"))
            return cast(Learner, learner).reteach(new.path, **settings)

    def load_backbone(self, learner: AnyLearner) -> None:
        """Show the download that a learner from another machine would else make silently, at its first sample."""
        if server := self._server:
            with connect(server) as connection, _showing_download(server):
                connection.ask("PUT", f"/v1/learners/{percent_encode(self.name)}")
        else:
            with downloading() as report:
                cast("Learner", learner).backbone.load(report)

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


def _can_be_sent(settings: dict[str, Any]) -> bool:
    """HTTP takes no paths. So a learner that names one is made here, and the server finds its file."""
    from edge_cl.backbones import CATALOGUE

    return settings.get("backbone") in (None, *CATALOGUE) and not Path(settings.get("device", "auto")).suffix


def fetch_backbone(name: str, device: str) -> None:
    """Load it, and show the download if there is one."""
    from edge_cl.backbones import open_backbone
    from edge_cl.devices import load_profile

    with downloading() as report:
        open_backbone(name, load_profile(device)).load(report)


def connect(server: RunningServer) -> "closing[Connection]":
    from edge_cl.client.connection import Connection

    return closing(Connection(server.url, server.token, server.certificate))


@contextmanager
def _showing_download(server: RunningServer) -> Iterator[None]:
    """Show how far the server is with a first download, while a request waits for it."""
    answered = threading.Event()

    def follow() -> None:
        with connect(server) as connection, suppress(EdgeCLError):  # the waiting request reports any failure
            while not answered.wait(_POLL_SECONDS):
                for offered in connection.ask("GET", "/v1/backbones"):
                    if (now := offered["download"]) and not answered.is_set():
                        report(now["stage"], now["done"], now["total"])

    with downloading() as report:
        threading.Thread(target=follow, daemon=True).start()
        try:
            yield
        finally:
            answered.set()


def given_settings(given: dict[str, Any]) -> dict[str, Any]:
    """The settings among a command's parameters, as `Learner` takes them."""
    names = [str(option.name) for option in (o.BACKBONE, o.TASK, *o.HEAD, *o.SETTINGS)]
    return {name: given[name] for name in names if given.get(name) is not None}
