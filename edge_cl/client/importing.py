"""One import, sent as several requests so that neither side holds much of it."""

import os
from collections.abc import Iterable
from typing import Any, NamedTuple

from edge_cl.arguments import check_item, each, import_group
from edge_cl.batches import Batches, attempts, continued
from edge_cl.client.connection import Connection
from edge_cl.client.encoding import Body, as_form, as_json, decode, dump
from edge_cl.errors import EdgeCLError, InputError
from edge_cl.kinds.base import SampleKind
from edge_cl.results import Imported, Skipped

_LESSONS = 256
_BYTES = 2**20


class _Item(NamedTuple):
    wire: Any
    label: Any
    origin: Any
    size: int


def send_import(
    connection: Connection, path: str, kind: SampleKind, lessons: Iterable[Any], **arguments: Any
) -> Imported:
    """Teach the lessons in batches that share one group and snapshot."""

    def encoded(pair: object) -> _Item:
        sample, label, origin = check_item(pair)
        wire = kind.to_wire(sample)
        size = len(wire if isinstance(wire, bytes) else dump(wire)) + len(dump([label, origin]))
        return _Item(wire, label, origin, size)

    return _Requests(connection, path, arguments).run(attempts(each(lessons, "(sample, label) pairs"), encoded))


class _Requests(Batches[_Item]):
    def __init__(self, connection: Connection, path: str, arguments: dict[str, Any]) -> None:
        super().__init__(group := import_group() if arguments.get("group") is None else arguments["group"])
        self._connection, self._path, self._arguments = connection, path, arguments | {"group": group}

    def share(self, item: _Item | InputError) -> float:
        return 0 if isinstance(item, InputError) else max(1 / _LESSONS, item.size / _BYTES)

    def teach(self, batch: list[tuple[int, _Item | InputError]]) -> None:
        sent = {index: item for index, item in batch if isinstance(item, _Item)}
        unread = [Skipped(index, str(item)) for index, item in batch if index not in sent]
        part = Imported(0, [], None, [])
        try:
            if sent:
                body = self._body(list(sent.values()))
                body.headers["Idempotency-Key"] = os.urandom(16).hex()
                try:
                    part = decode(Imported, self._connection.ask("POST", self._path, body))
                except (KeyboardInterrupt, SystemExit):
                    # The server goes on with the batch, so the count needs its answer. The key makes that no repeat.
                    part = decode(Imported, self._connection.ask("POST", self._path, body))
                    raise
        except EdgeCLError as error:
            part = error.imported or part
            raise
        finally:
            self.imported = continued(self.imported, part, list(sent), unread)

    def _body(self, batch: list[_Item]) -> Body:
        arguments = self._arguments | ({"snapshot": False} if self.imported.snapshot else {})
        if isinstance(batch[0].wire, bytes):
            files, labels, origins, _ = zip(*batch, strict=True)
            return as_form(files, arguments | {"label": labels, "origins": origins})
        lessons = [wire | {"label": label, "origin": origin} for wire, label, origin, _ in batch]
        return as_json({"lessons": lessons} | arguments)
