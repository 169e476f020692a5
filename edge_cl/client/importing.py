"""One import, sent as several requests so that neither side holds much of it."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from edge_cl.arguments import check_item, each, import_group
from edge_cl.client.connection import Connection
from edge_cl.client.encoding import Body, as_form, as_json, decode, dump
from edge_cl.errors import EdgeCLError, InputError, interrupted, stopped_after
from edge_cl.kinds.base import SampleKind
from edge_cl.results import Imported, Skipped

_LESSONS = 256
_BYTES = 2**20


def send_import(
    connection: Connection, path: str, kind: SampleKind, lessons: Iterable[Any], **arguments: Any
) -> Imported:
    """Teach the lessons in batches that share one group and snapshot. What was read before an interruption is kept."""
    upload = _Upload(connection, path, arguments)
    try:
        try:
            for index, pair in enumerate(each(lessons, "(sample, label) pairs")):
                try:
                    sample, label, origin = check_item(pair)
                    wire = kind.to_wire(sample)
                    size = len(wire if isinstance(wire, bytes) else dump(wire)) + len(dump([label, origin]))
                except InputError as error:
                    upload.unread.append(Skipped(index, str(error)))
                else:
                    upload.add(index, _Item(wire, label, origin), size)
        finally:
            upload.send()
    except EdgeCLError as error:
        raise interrupted(error, upload.total) from error.__cause__
    except BaseException as error:
        vars(error)["imported"] = upload.total
        error.add_note(stopped_after(upload.total))
        raise
    return upload.total


def with_unread(part: Imported, places: Sequence[int], unread: Iterable[Skipped]) -> Imported:
    """Restate the outcome of the items at `places` for the whole list, in which the others were `unread`.

    If it stopped early, the unread items past that point are not counted, so that the rest can be sent again.
    """
    reached = part.lessons + len(part.skipped)
    skipped = [item for item in unread if reached >= len(places) or item.index < places[reached]]
    skipped += [Skipped(places[item.index], item.reason) for item in part.skipped]
    return replace(part, skipped=sorted(skipped, key=lambda item: item.index))


def added(total: Imported, part: Imported) -> Imported:
    """The outcome of an import that has gone on with another part. It reports one alarm at most."""
    return Imported(
        lessons=total.lessons + part.lessons,
        skipped=total.skipped + part.skipped,
        snapshot=total.snapshot or part.snapshot,
        alarms=part.alarms or total.alarms,
        group=total.group or part.group,
        advice=total.advice or part.advice,
    )


class _Item(NamedTuple):
    wire: Any
    label: Any
    origin: Any


class _Upload:
    """Gathers lessons into batches, and their outcomes into one."""

    def __init__(self, connection: Connection, path: str, arguments: dict[str, Any]) -> None:
        group = import_group() if arguments.get("group") is None else arguments["group"]
        self.total = Imported(0, [], None, [], group)
        self.unread: list[Skipped] = []
        self._connection = connection
        self._path = path
        self._arguments = arguments | {"group": group}
        self._batch: dict[int, _Item] = {}
        self._bytes = 0

    def add(self, index: int, item: _Item, size: int) -> None:
        """Take the import's item at `index`, after sending the batch if that is full."""
        if len(self._batch) == _LESSONS or self._bytes + size > _BYTES:
            self.send()
        self._batch[index] = item
        self._bytes += size

    def send(self) -> None:
        """Send what is waiting. It is never taught twice, whatever happens."""
        batch, unread, part = self._batch, self.unread, Imported(0, [], None, [])
        self._batch, self.unread, self._bytes = {}, [], 0
        try:
            if batch:
                body = self._body(list(batch.values()))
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
            self.total = added(self.total, with_unread(part, list(batch), unread))

    def _body(self, batch: list[_Item]) -> Body:
        arguments = self._arguments | ({"snapshot": False} if self.total.snapshot else {})
        if isinstance(batch[0].wire, bytes):
            files, labels, origins = zip(*batch, strict=True)
            return as_form(files, arguments | {"label": labels, "origins": origins})
        lessons = [wire | {"label": label, "origin": origin} for wire, label, origin in batch]
        return as_json({"lessons": lessons} | arguments)
