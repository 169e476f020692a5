"""The embeddings behind the latest answers, kept so that feedback needs no sample."""

import json
from collections import OrderedDict
from typing import NamedTuple

import numpy as np

from edge_cl import limits
from edge_cl.errors import NotFoundError, quote
from edge_cl.store.database import Database
from edge_cl.types import Embedding


class Pending(NamedTuple):
    serial: int
    embedding: Embedding


class Answers:
    """Asking writes nothing: an answer stays in memory until it is saved."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._unsaved: OrderedDict[str, Pending] = OrderedDict()
        self._serial: int = database.value("SELECT max(serial) FROM answers") or 0

    @property
    def unsaved(self) -> list[str]:
        return list(self._unsaved)

    def remember(self, answer_id: str, embedding: Embedding) -> None:
        self._serial += 1
        self._unsaved[answer_id] = Pending(self._serial, embedding)
        if len(self._unsaved) > limits.ANSWERS:
            self._unsaved.popitem(last=False)

    def find(self, answer_id: str) -> Embedding:
        pending = self._unsaved.get(answer_id)
        for serial, row, vector in self._database.run(
            "SELECT serial, row, vector FROM answers WHERE id = ?", answer_id
        ):
            embedding = self._database.decode(row) if row else np.frombuffer(vector, "<f4").astype(np.float32)
            pending = Pending(serial, embedding)
        if pending is None or pending.serial <= self._serial - limits.ANSWERS:
            raise NotFoundError(
                f"No answer with the id {quote(answer_id)} is waiting: only the last {limits.ANSWERS:,} take feedback. "
                "Teach the sample itself with `learn`."
            )
        return pending.embedding

    def commit(self, answer_ids: list[str]) -> None:
        """Move these answers from memory to the file, in a transaction of their own."""
        if answer_ids:
            with self._database.transaction():
                self._write(answer_ids)
            for answer_id in answer_ids:
                del self._unsaved[answer_id]

    def clear(self) -> None:
        self._database.run("DELETE FROM answers")
        self._unsaved.clear()

    def _write(self, answer_ids: list[str]) -> None:
        for answer_id in answer_ids:
            serial, x = self._unsaved[answer_id]
            row, vector = (None, x.astype("<f4").tobytes()) if isinstance(x, np.ndarray) else (json.dumps(x), b"")
            self._database.run("INSERT INTO answers VALUES (?, ?, ?, ?)", serial, answer_id, row, vector)
        self._database.run("DELETE FROM answers WHERE serial <= ?", self._serial - limits.ANSWERS)
