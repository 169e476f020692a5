"""The embeddings behind the latest answers, kept so that feedback needs no sample."""

import json
import logging
import math
from collections import OrderedDict
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from edge_cl import limits
from edge_cl.errors import NotFoundError, StorageError, quote
from edge_cl.state.embeddings import pack_embedding, unpack_embedding
from edge_cl.store.database import Database
from edge_cl.store.memory import embedding_bytes
from edge_cl.store.samples import Copy, Example, digest
from edge_cl.types import Label

logger = logging.getLogger("edge_cl")


class Asked(NamedTuple):
    """`label` is what was answered, if `judged`. A ranked item had no answer that could be wrong."""

    example: Example
    judged: bool = False
    label: Label | None = None


class Answers:
    """Asking writes nothing: an answer stays in memory until it is saved, and the copy of its sample for good."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._unsaved: OrderedDict[str, tuple[int, Asked]] = OrderedDict()
        self._serial: int = database.value("SELECT max(serial) FROM answers") or 0
        self._copies: OrderedDict[str, Copy] = OrderedDict()
        self._copy_bytes = 0
        self._latest: Asked | None = None

    @property
    def unsaved(self) -> list[str]:
        return list(self._unsaved)

    @property
    def memory(self) -> int:
        if self._latest is None:
            return self._copy_bytes
        example = self._latest.example
        each = embedding_bytes(example.embedding) + (0 if example.frame is None else example.frame.nbytes)
        return len(self._unsaved) * each + self._copy_bytes

    def remember(self, answer_id: str, asked: Asked) -> None:
        if copy := asked.example.copy:
            self._keep_copy(answer_id, copy)
            asked = asked._replace(example=asked.example._replace(copy=None))
        self._serial += 1
        self._unsaved[answer_id], self._latest = (self._serial, asked), asked
        if len(self._unsaved) > limits.ANSWERS:
            self._unsaved.popitem(last=False)

    def find(self, answer_id: str) -> Asked:
        serial, asked = self._unsaved.get(answer_id) or self._read(answer_id)
        if asked is None or serial <= self._serial - limits.ANSWERS:
            raise NotFoundError(
                f"No answer with the id {quote(answer_id)} is waiting: only the last {limits.ANSWERS:,} take feedback. "
                "Teach the sample itself with `learn`."
            )
        return asked._replace(example=asked.example._replace(copy=self._copies.get(answer_id)))

    def save(self, answer_ids: list[str]) -> None:
        """Move these answers from memory to the file, in a transaction of their own."""
        if not answer_ids:
            return
        try:
            with self._database.transaction():
                for answer_id in answer_ids:
                    self._write(answer_id)
                self._database.run("DELETE FROM answers WHERE serial <= ?", self._serial - limits.ANSWERS)
        except StorageError as error:  # Asking goes on when the disk is full.
            logger.warning("The latest answers take feedback only until the learner is closed. %s", error)
        else:
            for answer_id in answer_ids:
                del self._unsaved[answer_id]

    def drop_copies(self) -> None:
        self._copies.clear()
        self._copy_bytes = 0

    def drop_unsaved(self) -> None:
        self._unsaved.clear()
        self._latest = None
        self.drop_copies()

    def clear(self) -> None:
        self._database.run("DELETE FROM answers")
        self.drop_unsaved()

    def remove(self, ids: Collection[str], digests: Collection[int | None]) -> None:
        """Those with these ids, and those about the samples with these digests."""
        for answer_id in [*self._unsaved, *self._database.column("SELECT id FROM answers")]:
            _, asked = self._unsaved.get(answer_id) or self._read(answer_id)
            if answer_id in ids or (asked and digest(asked.example.embedding) in digests):
                self._database.run("DELETE FROM answers WHERE id = ?", answer_id)
                self._unsaved.pop(answer_id, None)
        self.drop_copies()

    def _keep_copy(self, answer_id: str, copy: Copy) -> None:
        self._copies[answer_id] = copy
        self._copy_bytes += len(copy.content)
        while self._copy_bytes > limits.ASKED_SAMPLE_BYTES or len(self._copies) > limits.ANSWERS:
            self._copy_bytes -= len(self._copies.popitem(last=False)[1].content)

    def _write(self, answer_id: str) -> None:
        serial, asked = self._unsaved[answer_id]
        description, numbers = pack_embedding(asked.example.embedding)
        example = asked.example
        record = description | {"region": example.region, "judged": asked.judged, "label": asked.label}
        if example.cut:
            record["cut"] = True
        if example.frame is not None:
            record["frame"], numbers = example.frame.shape, numbers + example.frame.tobytes()
        self._database.run("INSERT INTO answers VALUES (?, ?, ?, ?)", serial, answer_id, json.dumps(record), numbers)

    def _read(self, answer_id: str) -> tuple[int, Asked | None]:
        sql = "SELECT serial, record, numbers FROM answers WHERE id = ?"
        for serial, text, numbers in self._database.run(sql, answer_id):
            record = self._database.decode(text)
            frame = None
            if "frame" in record:
                start = len(numbers) - math.prod(record["frame"])
                frame, numbers = np.ndarray(record["frame"], np.int8, numbers, start).copy(), numbers[:start]
            example = Example(unpack_embedding(record, numbers), record.get("region"), None, frame, "cut" in record)
            return serial, Asked(example, record.get("judged", False), record.get("label"))
        return 0, None
