"""One import, sent as several requests so that neither side holds much of it."""

import re
from typing import Any

from edge_cl.client.connection import Connection, decode
from edge_cl.client.encoding import Encoded, as_form, as_json, dump
from edge_cl.errors import HeldError
from edge_cl.results import Imported, Skipped
from edge_cl.store.lessons import Import
from edge_cl.types import Label

_LESSONS = 256
_BYTES = 2**20
_COUNT = re.compile(r"[\d,]+(?= lessons)")


class Upload:
    """Gathers lessons into batches, and their outcomes into one, with one snapshot."""

    def __init__(self, connection: Connection, path: str, snapshot: bool) -> None:
        self.progress = Import(snapshot)
        self._connection = connection
        self._path = path
        self._batch: list[tuple[int, Any, Label]] = []
        self._bytes = 0

    def add(self, index: int, sample: Encoded, label: Label) -> None:
        """Take the import's item at `index`, after sending the batch if that is full."""
        size = len(sample if isinstance(sample, bytes) else dump(sample))
        if len(self._batch) == _LESSONS or self._bytes + size > _BYTES:
            self.send()
        self._batch.append((index, sample, label))
        self._bytes += size

    def send(self) -> None:
        """Send what is waiting. It is never sent twice, whatever happens."""
        batch, self._batch, self._bytes = self._batch, [], 0
        if not batch:
            return
        progress = self.progress
        try:
            part = decode(Imported, self._connection.ask("POST", self._path, **self._content(batch)))
        except HeldError as error:  # the server has counted this batch alone
            raise HeldError(_COUNT.sub(self._with_earlier, str(error), count=1)) from None
        progress.lessons += part.lessons
        progress.skipped += [Skipped(batch[item.index][0], item.reason) for item in part.skipped]
        progress.snapshot = progress.snapshot or part.snapshot
        progress.alarms += part.alarms

    def _content(self, batch: list[tuple[int, Any, Label]]) -> dict[str, Any]:
        snapshot = self.progress.wants_snapshot and self.progress.snapshot is None
        if isinstance(batch[0][1], bytes):
            labels = [("label", label) for _, _, label in batch]
            return as_form([file for _, file, _ in batch], [("snapshot", snapshot), *labels])
        return as_json({"lessons": [sample | {"label": label} for _, sample, label in batch], "snapshot": snapshot})

    def _with_earlier(self, count: re.Match[str]) -> str:
        return f"{self.progress.lessons + int(count[0].replace(',', '')):,}"
