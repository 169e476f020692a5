"""Saved states, and the recipes by which checkpoints and snapshots share them."""

import json
import logging
import zlib
from collections.abc import Iterable
from typing import NamedTuple

from edge_cl.errors import EdgeCLError
from edge_cl.settings import Settings
from edge_cl.state import State, pack, unpack
from edge_cl.store.database import Database, listed
from edge_cl.store.log import Log

logger = logging.getLogger("edge_cl")


class Recipe(NamedTuple):
    """A saved state, and the logged changes to apply to it. Neither is ever altered, so a recipe is cheap to keep."""

    state: int
    changes: tuple[int, ...] = ()

    @classmethod
    def from_row(cls, state: int, changes: str) -> "Recipe":
        return cls(state, tuple(json.loads(changes)))

    @property
    def row(self) -> tuple[int, str]:
        return self.state, json.dumps(self.changes, separators=(",", ":"))

    def then(self, changes: Iterable[int]) -> "Recipe":
        return Recipe(self.state, (*self.changes, *changes))


class States:
    def __init__(self, database: Database, log: Log) -> None:
        self._database, self._log = database, log

    def save(self, state: State, number: int) -> Recipe:
        """Keep a state as of event `number`, for as long as a checkpoint or snapshot names it."""
        packed = pack(state)
        sql = "INSERT INTO states (number, checksum, state) VALUES (?, ?, zeroblob(?))"
        with self._database.caching(len(packed)):  # Or the zeros would reach the disk before the state does.
            serial = self._database.insert(sql, number, zlib.crc32(packed), len(packed))
            with self._database.blob("states", "state", serial, readonly=False) as blob:
                blob.write(packed)
        return Recipe(serial)

    def build(self, recipe: Recipe, settings: Settings) -> State | None:
        """None if the saved state is damaged."""
        checksum = self._database.value("SELECT checksum FROM states WHERE serial = ?", recipe.state)
        if checksum is None:
            return None
        with self._database.blob("states", "state", recipe.state) as blob:
            packed = blob.read()
        if zlib.crc32(packed) != checksum:  # SQLite's own integrity check does not look inside a blob.
            return None
        return self.replay(unpack(packed, settings), recipe.changes)

    def replay(self, state: State, changes: Iterable[int]) -> State:
        for number, change in self._log.read(changes):
            try:
                state.apply(change)
            except EdgeCLError as error:  # Only after an earlier change was left out.
                logger.warning("%s: change %d no longer applies. %s", self._database.name, number, error)
        return state

    def number(self, recipe: Recipe) -> int:
        """The event as of which the recipe's state was saved."""
        return self._database.value("SELECT number FROM states WHERE serial = ?", recipe.state)

    def size(self, *recipes: Recipe) -> int:
        """The bytes that these take together."""
        sql = f"SELECT total(length(state)) FROM states WHERE serial IN {listed({r.state for r in recipes})}"
        return int(self._database.value(sql)) + self._log.size({n for recipe in recipes for n in recipe.changes})

    def sweep(self) -> None:
        """Delete the states and the past changes that no recipe names."""
        sql = "SELECT state, changes FROM checkpoints UNION SELECT state, changes FROM snapshots"
        recipes = [Recipe.from_row(*row) for row in self._database.run(sql)]
        self._database.run(f"DELETE FROM states WHERE serial NOT IN {listed({recipe.state for recipe in recipes})}")
        self._log.sweep({number for recipe in recipes for number in recipe.changes})
