"""Named states to roll back to, and which of the automatic ones make room."""

import json
from collections.abc import Iterable
from itertools import count
from typing import NamedTuple

from edge_cl import limits
from edge_cl.errors import NotFoundError, StateError, quote
from edge_cl.results import Cause, Snapshot
from edge_cl.store.database import Database
from edge_cl.store.states import Recipe

UNLISTED = ""
"""The name of the one snapshot that is not the owner's to see: see `Cleanup`."""


class Moment(NamedTuple):
    """A state, and how the history stood: all changes up to `number`, but for those that were `undone`."""

    recipe: Recipe
    lessons: int
    number: int
    undone: frozenset[int]

    def has(self, change: int) -> bool:
        return change <= self.number and change not in self.undone


class Snapshots:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> dict[str, Snapshot]:
        """Oldest first."""
        sql = "SELECT name, time, lessons, cause, permanent FROM snapshots WHERE name != ? ORDER BY serial"
        return {
            name: Snapshot(name, when, lessons, cause, bool(permanent))
            for name, when, lessons, cause, permanent in self._database.run(sql, UNLISTED)
        }

    def get(self, name: str) -> Snapshot:
        if name not in (existing := self.all()):
            hint = f"The latest are {', '.join(map(quote, list(existing)[-5:]))}." if existing else "Take one first."
            raise NotFoundError(f"There is no snapshot {quote(name)}. {hint}")
        return existing[name]

    def moments(self, clause: str = "1", *values: object) -> dict[str, Moment]:
        sql = f"SELECT name, state, changes, lessons, number, undone FROM snapshots WHERE {clause} ORDER BY serial"
        return {
            name: Moment(Recipe.from_row(state, changes), lessons, number, frozenset(self._database.decode(undone)))
            for name, state, changes, lessons, number, undone in self._database.run(sql, *values)
        }

    def moment(self, name: str) -> Moment | None:
        return self.moments("name = ?", name).get(name)

    def before_group(self, group: str, first: int) -> tuple[str, Moment] | None:
        """The snapshot from just before the change `first` of a group."""
        found = self.moments("group_name = ? AND number < ?", group, first)
        return found.popitem() if found else None

    def replaced_states(self) -> list[Moment]:
        """Those that hold lessons which a rollback took out of the present."""
        return list(self.moments("cause = 'rollback' AND permanent").values())

    def saved_states(self) -> set[int]:
        return set(self._database.column("SELECT state FROM snapshots"))

    def reachable(self, changes: list[int]) -> set[int]:
        """Those of these changes that some snapshot holds."""
        moments = self.moments().values()
        return {change for change in changes if any(moment.has(change) for moment in moments)}

    def require_room(self, name: str | None) -> None:
        """For one of the owner's."""
        existing = self.all()
        if name in existing:
            raise StateError(
                f"There is already a snapshot {quote(name)}. Choose another name, or delete that one first."
            )
        if sum(snapshot.cause is None for snapshot in existing.values()) >= limits.NAMED_SNAPSHOTS:
            raise StateError(f"A learner keeps at most {limits.NAMED_SNAPSHOTS} snapshots of yours. Delete one first.")

    def add(
        self,
        moment: Moment,
        when: float,
        cause: Cause | None,
        name: str | None = None,
        permanent: bool = False,
        group: str | None = None,
    ) -> Snapshot:
        if name is None:
            stem, existing = f"before-{cause}" if cause else "snapshot", self.all()
            name = next(free for n in count(moment.number) if (free := f"{stem}-{n}") not in existing)
        self._database.run(
            "INSERT OR REPLACE INTO snapshots VALUES (NULL, ?, ?, ?, ?, ?, ?, 0, ?, ?, ?, ?)",
            *(name, when, moment.lessons, cause, permanent, group),
            *(moment.number, *moment.recipe.row, json.dumps(sorted(moment.undone))),
        )
        return Snapshot(name, when, moment.lessons, cause, permanent)

    def grow(self, name: str, changes: int) -> None:
        """Count changes of the import that a snapshot is the way back from."""
        self._database.run("UPDATE snapshots SET size = size + ? WHERE name = ?", changes, name)

    def size(self, name: str) -> int:
        return self._database.value("SELECT size FROM snapshots WHERE name = ?", name)

    def set_permanent(self, names: Iterable[str], permanent: bool) -> None:
        for name in names:
            self._database.run("UPDATE snapshots SET permanent = ? WHERE name = ?", permanent, name)

    def expire(self, cause: Cause, spare: str | None = None) -> bool:
        """Drop each that a few later ones of its cause have outdated, and say whether there was one.

        Only an import of at least half the size outdates another.
        """
        sql = "SELECT name, size FROM snapshots WHERE cause = ? AND NOT permanent AND name != ? ORDER BY serial DESC"
        found, few = dict(self._database.run(sql, cause, UNLISTED)), limits.AUTOMATIC_SNAPSHOTS_PER_CAUSE
        kept: list[str] = []
        for name, size in found.items():
            if name == spare or sum(2 * found[later] >= size for later in kept) < few:
                kept.append(name)
        kept[few:] = sorted(kept[few:], key=lambda name: -found[name])[: limits.IMPORT_SNAPSHOTS - few]
        for name in found.keys() - kept:
            self.remove(name)
        return len(kept) < len(found)

    def rewrite(self, name: str, recipe: Recipe, lessons: int) -> None:
        sql = "UPDATE snapshots SET state = ?, changes = ?, lessons = ? WHERE name = ?"
        self._database.run(sql, *recipe.row, lessons, name)

    def remove(self, name: str) -> None:
        self._database.run("DELETE FROM snapshots WHERE name = ?", name)
