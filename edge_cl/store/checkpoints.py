"""The states from which the log is applied again."""

import logging
import math
from typing import NamedTuple

from edge_cl.settings import Settings
from edge_cl.state import State
from edge_cl.store.database import Database, listed
from edge_cl.store.log import Log
from edge_cl.store.states import Recipe, States

logger = logging.getLogger("edge_cl")


class Checkpoint(NamedTuple):
    """The state after all changes up to `number`."""

    serial: int
    number: int
    recipe: Recipe


class Checkpoints:
    """There are always two, in case one is damaged."""

    def __init__(self, database: Database, log: Log, states: States) -> None:
        self._database, self._log, self._states = database, log, states
        self._damaged: set[int] = set()

    @property
    def need_repair(self) -> bool:
        """Whether one is missing or was found damaged."""
        states = self._database.column("SELECT state FROM checkpoints")
        return len(states) < 2 or not self._damaged.isdisjoint(states)

    def all(self, until: float = math.inf) -> list[Checkpoint]:
        """Oldest first, without those that were found damaged."""
        rows = self._database.run("SELECT * FROM checkpoints WHERE number <= ? ORDER BY serial", until)
        return [
            Checkpoint(serial, number, Recipe.from_row(state, changes))
            for serial, number, state, changes in rows
            if state not in self._damaged
        ]

    def load(self, settings: Settings, until: float = math.inf, oldest: bool = False) -> tuple[Checkpoint, State]:
        """The newest sound checkpoint that is no later than `until`, or the `oldest`."""
        for checkpoint in self.all(until)[:: 1 if oldest else -1]:
            if state := self._states.build(checkpoint.recipe, settings):
                return checkpoint, state
            logger.warning("%s: a checkpoint is damaged; using another, with the log.", self._database.name)
            self._damaged.add(checkpoint.recipe.state)
        raise self._database.damaged("no checkpoint from that time is whole")

    def add(self, number: int, recipe: Recipe) -> None:
        self._database.run("INSERT INTO checkpoints (number, state, changes) VALUES (?, ?, ?)", number, *recipe.row)

    def save(self, number: int, state: State) -> Recipe:
        for _ in range(max(2 - len(self.all()), 1)):
            recipe = self._states.save(state, number)
            self.add(number, recipe)
        return recipe

    def remove_from(self, number: int) -> None:
        self._database.run("DELETE FROM checkpoints WHERE number >= ?", number)

    def thin(self, horizon: int, spacing: int) -> None:
        """Before adding one: keep the newest, and enough to rebuild any state from `horizon` on. Trim the log."""
        found = self.all()
        start = max((place for place, checkpoint in enumerate(found) if checkpoint.number <= horizon), default=0)
        kept = found[start : start + 1]
        for checkpoint in found[start + 1 :]:
            if checkpoint == found[-1] or self._log.count(kept[-1].number, checkpoint.number) >= spacing:
                kept.append(checkpoint)
        self._database.run(f"DELETE FROM checkpoints WHERE serial NOT IN {listed(each.serial for each in kept)}")
        self._states.sweep()
