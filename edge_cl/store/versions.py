"""A version: which events are in force. The present, a snapshot and the goal of an undo are each one of these.

Events never change. A version's state is what its changes give, applied in order, so taking something back only
computes another version.
"""

import secrets
from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b
from typing import Any, NamedTuple


@lru_cache(4096)
def mark(number: int) -> int:
    """A change's share of a digest. It is part of the file format."""
    return int.from_bytes(blake2b(b"%d" % number, digest_size=8).digest()) >> 1


def marks(numbers: Iterable[int]) -> int:
    digest = 0
    for number in numbers:
        digest ^= mark(number)
    return digest


def new_root() -> int:
    """The digest of a state that no replay gives, such as a merged one."""
    return secrets.randbits(63)


class Version(NamedTuple):
    """All events up to `last`, but for the `excluded`.

    `digest` is the exclusive or of a root and the `mark` of each change in force. It names the state even after the
    events have been trimmed: a saved state leads to a version if the marks of some logged changes are the difference.
    """

    last: int
    excluded: frozenset[int]
    digest: int

    def has(self, number: int) -> bool:
        return number <= self.last and number not in self.excluded

    def without(self, changes: Iterable[int]) -> "Version":
        """These must be changes that are in force."""
        going = frozenset(changes)
        return Version(self.last, self.excluded | going, self.digest ^ marks(going))

    def to_json(self) -> list[Any]:
        return [self.last, _runs(self.excluded), self.digest]

    @classmethod
    def from_json(cls, stored: list[Any]) -> "Version":
        last, excluded, digest = stored
        return cls(last, _numbers(excluded), digest)


class Delta(NamedTuple):
    """How one version became another: the events that were `removed` and `restored`, and the `shift` of the digest."""

    removed: frozenset[int] = frozenset()
    restored: frozenset[int] = frozenset()
    shift: int = 0

    @classmethod
    def between(cls, before: Version, after: Version) -> "Delta":
        return cls(after.excluded - before.excluded, before.excluded - after.excluded, before.digest ^ after.digest)

    def revert(self, version: Version) -> Version:
        return Version(version.last, (version.excluded - self.removed) | self.restored, version.digest ^ self.shift)

    def to_json(self) -> list[Any]:
        return [_runs(self.removed), _runs(self.restored), self.shift]

    @classmethod
    def from_json(cls, stored: list[Any]) -> "Delta":
        removed, restored, shift = stored
        return cls(_numbers(removed), _numbers(restored), shift)


def _runs(numbers: Iterable[int]) -> list[list[int]]:
    """
    >>> _runs({3, 4, 5, 9})
    [[3, 5], [9, 9]]
    """
    runs: list[list[int]] = []
    for number in sorted(numbers):
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return runs


def _numbers(runs: list[list[int]]) -> frozenset[int]:
    return frozenset(number for first, last in runs for number in range(first, last + 1))
