"""The sources that `edge-cl add-source` keeps in the home folder, and a server's whole configuration."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

from edge_cl.home import Home
from edge_cl.sources.private import PrivateFile

if TYPE_CHECKING:
    from edge_cl.sources.config import Config

_log = logging.getLogger(__name__)


class AddedSources(PrivateFile):
    """It has the keys of a configuration file, with the passwords."""

    def __init__(self, home: Home) -> None:
        super().__init__(home.folder / ".sources.json", "Delete it, and add the sources again.")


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
