"""Named versions to roll back to, and which of the automatic ones make room."""

import json
from collections.abc import Iterable
from itertools import count

from edge_cl import limits
from edge_cl.errors import NotFoundError, StateError, quote
from edge_cl.results import Cause, Snapshot
from edge_cl.store.database import Database
from edge_cl.store.versions import Version


class Snapshots:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> dict[str, Snapshot]:
        """Oldest first."""
        sql = "SELECT name, time, lessons, cause, permanent FROM snapshots ORDER BY serial"
        return {
            name: Snapshot(name, when, lessons, cause, bool(permanent))
            for name, when, lessons, cause, permanent in self._database.run(sql)
        }

    def get(self, name: str) -> Snapshot:
        if name not in (existing := self.all()):
            hint = f"The latest are {', '.join(map(quote, list(existing)[-5:]))}." if existing else "Take one first."
            raise NotFoundError(f"There is no snapshot {quote(name)}. {hint}")
        return existing[name]

    def versions(self, condition: str = "1", *values: object) -> dict[str, Version]:
        """Oldest first."""
        rows = self._database.run(f"SELECT name, version FROM snapshots WHERE {condition} ORDER BY serial", *values)
        return {name: Version.from_json(self._database.decode(version)) for name, version in rows}

    def version(self, name: str) -> Version:
        return self.versions("name = ?", self.get(name).name)[name]

    def groups(self) -> set[str]:
        """Those that have a snapshot from before them."""
        return set(self._database.column("SELECT group_name FROM snapshots WHERE group_name IS NOT NULL"))

    def before_group(self, group: str, first: int) -> str | None:
        """The snapshot from just before the event `first` of a group."""
        found = [name for name, version in self.versions("group_name = ?", group).items() if version.last < first]
        return found[-1] if found else None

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
        version: Version,
        lessons: int,
        when: float,
        cause: Cause | None,
        name: str | None = None,
        permanent: bool = False,
        group: str | None = None,
    ) -> Snapshot:
        if name is None:
            stem, existing = f"before-{cause}" if cause else "snapshot", self.all()
            name = next(free for n in count(version.last) if (free := f"{stem}-{n}") not in existing)
        sql = "INSERT INTO snapshots VALUES (NULL, ?, ?, ?, ?, ?, ?, 0, ?)"
        self._database.run(sql, name, when, lessons, cause, permanent, group, json.dumps(version.to_json()))
        return Snapshot(name, when, lessons, cause, permanent)

    def grow(self, name: str, changes: int) -> None:
        """Count changes of the import that a snapshot is the way back from."""
        self._database.run("UPDATE snapshots SET size = size + ? WHERE name = ?", changes, name)

    def set_permanent(self, names: Iterable[str], permanent: bool) -> None:
        for name in names:
            self._database.run("UPDATE snapshots SET permanent = ? WHERE name = ?", permanent, name)

    def expire(self, cause: Cause, spare: str | None = None) -> bool:
        """Drop each that a few later ones of its cause have outdated, and say whether there was one.

        Only an import of at least half the size outdates another.
        """
        sql = "SELECT name, size FROM snapshots WHERE cause = ? AND NOT permanent ORDER BY serial DESC"
        found, few = dict(self._database.run(sql, cause)), limits.AUTOMATIC_SNAPSHOTS_PER_CAUSE
        kept: list[str] = []
        for name, size in found.items():
            if name == spare or sum(2 * found[later] >= size for later in kept) < few:
                kept.append(name)
        kept[few:] = sorted(kept[few:], key=lambda name: -found[name])[: limits.IMPORT_SNAPSHOTS - few]
        for name in found.keys() - kept:
            self.remove(name)
        return len(kept) < len(found)

    def rewrite(self, name: str, version: Version, lessons: int) -> None:
        """After an erasure."""
        sql = "UPDATE snapshots SET version = ?, lessons = ? WHERE name = ?"
        self._database.run(sql, json.dumps(version.to_json()), lessons, name)

    def remove(self, name: str) -> None:
        self._database.run("DELETE FROM snapshots WHERE name = ?", name)
