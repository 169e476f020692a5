"""Walks from a version back through the steps that `undo` takes."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from edge_cl.arguments import IMPORT_PREFIX
from edge_cl.store.events import CHANGES, Link
from edge_cl.store.versions import Delta, Version, mark

JUMPS = ("rollback", "merge")
"""They put another state in place of the present one, so no group reaches across them."""


class Rewind:
    """A version from which events are taken back."""

    def __init__(self, version: Version) -> None:
        self._last, self._excluded, self.digest = version.last, set(version.excluded), version.digest
        self.returned: set[int] = set()
        """The events that have come back on the way."""

    @property
    def version(self) -> Version:
        return Version(self._last, frozenset(self._excluded), self.digest)

    def take(self, links: Iterable[Link]) -> list[Link]:
        """Take back those that are in force, newest first, and return them. What they had taken out comes back."""
        taken = []
        for link in links:
            if link.number in self._excluded:
                continue
            taken.append(link)
            self._excluded.add(link.number)
            if link.kind in CHANGES:
                self.digest ^= mark(link.number)
            if link.replaces:
                self.returned.add(link.replaces)
                if link.kind != "withdraw" and link.replaces in self._excluded:
                    self._excluded.remove(link.replaces)
                    self.digest ^= mark(link.replaces)
            if link.effect and (stored := json.loads(link.effect).get("delta")):
                delta = Delta.from_json(stored)
                self._excluded = (self._excluded - delta.removed) | delta.restored
                self.digest ^= delta.shift
                self.returned |= delta.removed
        return taken

    def steps(self, links: Sequence[Link]) -> Iterator[list[Link]]:
        """Take back one step after another. A step is one call, or a whole group other than an import's own."""
        members: dict[object, list[Link]] = defaultdict(list)
        keys, jumps = [], 0
        jump_calls = {link.call or link.number for link in links if link.kind in JUMPS}
        for link in links:
            call = link.call or link.number
            jumps += link.kind in JUMPS and link.number not in self._excluded
            is_grouped = link.group and not link.group.startswith(IMPORT_PREFIX) and call not in jump_calls
            keys.append((link.group, jumps) if is_grouped else call)
            members[keys[-1]].append(link)
        for link, key in zip(links, keys, strict=True):
            if link.number not in self._excluded:
                yield self.take(members[key])
