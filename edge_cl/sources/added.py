"""The sources that `edge-cl add-source` keeps in the home folder, and a server's whole configuration."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from edge_cl.errors import StorageError
from edge_cl.home import Home

if TYPE_CHECKING:
    from edge_cl.sources.config import Config

_log = logging.getLogger(__name__)


class AddedSources:
    """One file with the keys of a configuration file, in JSON. Only its user can read it, as it holds passwords."""

    def __init__(self, home: Home) -> None:
        self.path = home.folder / ".sources.json"
        self._home = home

    def read(self) -> dict[str, Any]:
        try:
            return json.loads(self.path.read_bytes())
        except FileNotFoundError:
            return {"watch": {}}
        except (OSError, ValueError):
            raise StorageError(f"{self.path} cannot be read. Delete it, and add the sources again.") from None

    @contextmanager
    def editing(self) -> Iterator[dict[str, Any]]:
        from edge_cl.sources.private import write_private

        self._home.create()
        with FileLock(self.path.with_suffix(".lock"), mode=0o600):
            values = self.read()
            yield values
            write_private(self.path, json.dumps(values, indent=2))


def configuration(file: Path | None, added: AddedSources, provided: "Config | None" = None) -> "Config":
    """The file's watches, the added ones, and the `provided` ones. Of two with one name, or two brokers, the first."""
    from edge_cl.sources.config import Config, parse_config, read_config

    listed = read_config(file) if file else Config()
    more, last = parse_config(added.read(), str(added.path)), provided or Config()
    for name in listed.watch.keys() & more.watch.keys():
        _log.warning("%s is also in %s, which counts. `edge-cl remove-source %s` ends this note.", name, file, name)
    watches = dict(listed.watch)
    for name, watch in (*more.watch.items(), *last.watch.items()):
        watches.setdefault(name, watch)
    return Config(watch=watches, mqtt=listed.mqtt or more.mqtt or last.mqtt)
