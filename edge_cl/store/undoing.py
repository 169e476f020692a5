"""Undo and redo: moving to the version before a step, and back again."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from itertools import islice
from typing import Any

from edge_cl.errors import NotFoundError, StateError, quote
from edge_cl.results import Event, Step
from edge_cl.store.database import listed
from edge_cl.store.events import FOLDED, LESSONS, Link, Record, is_shown, present_label
from edge_cl.store.layouts import layout_of
from edge_cl.store.steps import Rewind
from edge_cl.store.timeline import OutOfReachError, Timeline
from edge_cl.store.versions import Delta, Version

_FINAL = {
    "forget": "a label was forgotten",
    "erase": "a lesson was erased",
    "keep_samples": "the kept samples were erased",
}


class ProtectionError(StateError):
    """A lesson cannot be left out, because a label's protection rests on it."""


class Undoing:
    """The value "redo" of the `meta` table is the stack of steps that were undone. Any other change empties it."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline, self._events = timeline, timeline.events
        self._outlook: tuple[int, tuple[int, Step | None, Step | None]] | None = None

    def outlook(self) -> tuple[int, Step | None, Step | None]:
        """How many steps can be undone, and the next to undo and to redo."""
        timeline = self._timeline
        if self._outlook is None or self._outlook[0] != timeline.revision:
            steps, undone = self._steps(), timeline.database.get("redo")
            next_undo = self._described([link.number for link in steps[0]]) if steps else None
            next_redo = self._described(_taken(undone[-1])) if undone else None
            self._outlook = timeline.revision, (len(steps), next_undo, next_redo)
        return self._outlook[1]

    def undo(self, count: int, expect: int | None) -> list[Event]:
        timeline, steps = self._timeline, self._steps()
        _require_expected(expect, steps[0][0].number if steps else None, "undo")
        if count > len(steps):
            raise StateError(self._refusal(count, len(steps)))
        # Taking steps back must not bring older ones into reach: nothing is kept for those.
        timeline.raise_floor(min(step[-1].number for step in steps) - 1)
        return self._take_back(steps[:count], {"steps": count})

    def undo_group(self, group: str) -> list[Event]:
        """Others' later changes stay."""
        links, present = self._events.links("group_name = ?", group), self._timeline.version
        if not links:
            raise NotFoundError(f"No recent change has the group {quote(group)}. `history` lists them.")
        if not any(present.has(link.number) for link in links):
            return []
        own = {link.number for link in links}
        # A lesson that has never been taught needs no withdrawing.
        withdrawals = [link for link in self._events.links("kind = 'withdraw'") if link.replaces in own]
        try:
            return self._take_back([sorted({*links, *withdrawals}, reverse=True)], {"steps": 1, "group": group})
        except OutOfReachError:
            name = self._timeline.snapshots.before_group(group, links[-1].number)
            remedy = f"Roll back to {quote(name)}, which takes back all since" if name else "Roll back to a snapshot"
            raise StateError(
                f"Cannot undo the group {quote(group)}: the changes after it can no longer be applied without it. "
                f"{remedy}, or retract its lessons."
            ) from None

    def redo(self, count: int, expect: int | None) -> list[Event]:
        timeline = self._timeline
        stack, version = list(timeline.database.get("redo") or ()), timeline.version
        _require_expected(expect, max(_taken(stack[-1])) if stack else None, "redo")
        if count > len(stack):
            raise StateError(
                f"Cannot redo {count:,}: only {len(stack):,} can be brought back."
                if stack
                else "There is nothing to redo. Only what `undo` took comes back, and only until the next other change."
            )
        numbers: list[int] = []
        for _ in range(count):
            undone = stack.pop()
            version = Delta.from_json(undone["delta"]).revert(version)
            numbers += _taken(undone)
            self._set_meta(self._events.links(f"number IN {listed(_taken(undone))}")[::-1], after=True)
        timeline.database.set("redo", stack)
        timeline.move(version)
        timeline.record(Record("redo", detail={"steps": count}))
        return self._shown(numbers)[::-1]

    def _steps(self) -> list[list[Link]]:
        """Those that can be undone, newest first."""
        timeline = self._timeline
        return list(islice(Rewind(timeline.version).steps(timeline.undo_links()), timeline.settings.undo_depth))

    def _take_back(self, steps: Sequence[Sequence[Link]], detail: dict[str, Any]) -> list[Event]:
        timeline = self._timeline
        rewind, stack, numbers = Rewind(timeline.version), list(timeline.database.get("redo") or ()), []
        for step in steps:
            before = rewind.version
            taken = rewind.take(step)
            self._set_meta(taken, after=False)
            events = Delta(frozenset(link.number for link in taken))
            stack.append({"delta": Delta.between(before, rewind.version).to_json(), "events": events.to_json()})
            numbers += [link.number for link in taken]
        timeline.database.set("redo", stack)
        unprotects = any(link.kind in ("protect", "unprotect", "rollback") for step in steps for link in step)
        if unprotects:
            timeline.move(rewind.version)
        else:
            move_keeping_protections(timeline, rewind.version)
        timeline.record(Record("undo", detail=detail))
        return self._shown(numbers)

    def _set_meta(self, links: Sequence[Link], after: bool) -> None:
        """Set the values of the `meta` table as they were before these events, or `after` them."""
        for link in links:
            if link.effect and (meta := json.loads(link.effect).get("meta")):
                if "layout" in meta and meta["layout"][not after] != asdict(layout_of(self._timeline)):
                    raise StateError("The crop or regions have changed again since. Undo that change first.")
                self._timeline.put({key: values[after] for key, values in meta.items()})

    def _shown(self, numbers: list[int]) -> list[Event]:
        return self._events.shown(self._events.at(numbers), self._timeline.version, self._timeline.state.labels)

    def _described(self, numbers: Iterable[int]) -> Step | None:
        stored, labels = self._events.at(numbers), self._timeline.state.labels
        records = list(filter(is_shown, stored))
        if not records:
            return None
        [newest] = self._events.shown(records[:1], self._timeline.version, labels)
        lessons = [record for record in records if record.kind in (*LESSONS, "retract", "withdraw")]
        names = Counter(present_label(record, labels) for record in lessons)
        trimmed = sum(record.detail["count"] for record in stored if record.kind == FOLDED)
        is_about_lessons = bool(lessons) and newest.number == lessons[0].number
        return Step(
            number=stored[0].number,
            kind=newest.kind,
            time=newest.time,
            count=len(lessons) + trimmed or 1,
            label=(next(iter(names)) if len(names) == 1 else None) if is_about_lessons else newest.label,
            labels={name: count for name, count in names.items() if isinstance(name, str)},
            group=newest.group,
            detail=newest.detail,
        )

    def _refusal(self, count: int, available: int) -> str:
        final = self._timeline.final
        if final and available < self._timeline.settings.undo_depth:
            since = f"Only {available:,} can be undone: before that" if available else "Nothing can be undone:"
            return f"{since} {_FINAL[final]}, which is final. Retract earlier lessons, or roll back to a snapshot."
        return (
            f"Cannot undo {count:,}: the last {available:,} changes are all that can be taken back singly. "
            "Undo fewer, or roll back to a snapshot."
        )


def move_keeping_protections(timeline: Timeline, version: Version) -> None:
    """A label that is now first taught after its `protect` would lose its protection unseen, so that is refused."""
    protected = [label.id for label in timeline.state.labels if label.protected]
    timeline.move(version)
    for label in filter(None, map(timeline.state.labels.with_id, protected)):
        if not label.protected:
            raise ProtectionError(
                f"A later change (protect {quote(label.name)}) depends on this lesson. Unprotect the label first."
            )


def _taken(undone: dict[str, Any]) -> frozenset[int]:
    """The events of a step on the redo stack."""
    return Delta.from_json(undone["events"]).removed


def _require_expected(expected: int | None, actual: int | None, verb: str) -> None:
    if expected is not None and expected != actual:
        raise StateError(
            f"Nothing was changed: the step to {verb} is no longer the one that was expected. Look at the status again."
        )
