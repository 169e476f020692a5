"""Taking changes out of the log, exactly: the latest, a group, or single lessons."""

from collections.abc import Collection, Sequence

from edge_cl.arguments import IMPORT_PREFIX
from edge_cl.errors import NotFoundError, StateError, quote
from edge_cl.results import Event
from edge_cl.store.alarms import Alarms
from edge_cl.store.history import LESSONS
from edge_cl.store.rollbacks import Rollbacks
from edge_cl.store.snapshots import Moment
from edge_cl.store.timeline import Timeline


class Undoing:
    def __init__(self, timeline: Timeline, rollbacks: Rollbacks, alarms: Alarms) -> None:
        self._timeline, self._history = timeline, timeline.history
        self._rollbacks, self._alarms = rollbacks, alarms

    def undo(self, steps: int) -> list[Event]:
        """A step is one change, or a whole group other than an import's own."""
        reach = self._timeline.undoable()
        found: dict[str | int, list[int]] = {}
        for event in self._history.events(reach):
            is_whole = event.group and not event.group.startswith(IMPORT_PREFIX)
            found.setdefault(event.group if event.group and is_whole else event.number, []).append(event.number)
        chosen = list(found)[:steps]
        large = [
            step for step in chosen if isinstance(step, str) and self._history.extent(step)[1] not in (None, *reach)
        ]
        if large and steps == 1:
            return self.undo_group(large[0])
        if large or steps > len(found):
            raise StateError(
                f"Cannot undo {steps:,}: the last {len(reach):,} changes are all that can be taken back singly. "
                "Undo fewer, or roll back to a snapshot."
            )
        events = self.take_back([number for step in chosen for number in found[step]])
        self._history.record("undo", steps=steps)
        return events

    def undo_group(self, group: str) -> list[Event]:
        """Others' later changes stay."""
        timeline, events = self._timeline, self._history.of_group(group)
        if not events:
            raise NotFoundError(f"No recent change has the group {quote(group)}. `history` lists them.")
        standing, reach = [event.number for event in events if not event.undone], set(timeline.undoable())
        if not standing:
            return []
        if reach.issuperset(standing):
            # With those that its own corrections replaced, which would else come back.
            for event in events:
                if event.undone and event.number in reach and timeline.log.successor(event.number) in standing:
                    standing.append(event.number)
            taken = self.take_back(standing)
        else:
            name, moment = self._without(group, standing[-1])
            self._alarms.before_restart(without=standing)
            self._rollbacks.return_to(moment, name, keep=False, exact=False)
            timeline.samples.erase(standing)
            taken = self._history.events(standing)
        self._history.record("undo", steps=1, group=group)
        return taken

    def take_back(self, numbers: Sequence[int], ids: Collection[str] = ()) -> list[Event]:
        """Go on without these undoable changes, and with those that they had replaced, but for lessons with `ids`."""
        timeline, history = self._timeline, self._history
        oldest_undoable, removed, revived, going = timeline.undoable()[-1], [], [], list(numbers)
        while going:
            removed += going
            back = history.events(timeline.log.remove(going))
            going = [event.number for event in back if event.kind in LESSONS and event.id in ids]
            revived += [event.number for event in back if event.number not in going]
        lapsed = timeline.rebuild(min(removed + revived))
        timeline.log.remove(lapsed)
        # Taking changes back must not bring older ones into reach: no checkpoint is kept for those.
        timeline.database.set("undo_floor", oldest_undoable - 1)
        withdrawn = [event.detail["lesson"] for event in history.events(removed + lapsed) if event.kind == "withdraw"]
        history.mark_undone(revived + withdrawn, undone=False)
        history.mark_undone(removed + lapsed)
        timeline.samples.erase(removed)
        timeline.states.sweep()
        return history.events([*numbers, *lapsed])

    def replace(self, lessons: Sequence[Event]) -> None:
        """Put undoable lessons out of force, each for as long as one of the changes that are applied next stands."""
        timeline, successor = self._timeline, self._history.last_number() + 1
        for place, lesson in enumerate(lessons):
            timeline.log.replace([lesson.number], successor + place)
        numbers = [lesson.number for lesson in lessons]
        lapsed = timeline.rebuild(min(numbers))
        timeline.log.replace(lapsed, successor)
        self._history.mark_undone(numbers + lapsed)

    def _without(self, group: str, first: int) -> tuple[str, Moment]:
        """A group that the log no longer holds is left out by going on from its snapshot."""
        timeline, history = self._timeline, self._history
        found = timeline.snapshots.before_group(group, first)
        if found is None:
            raise StateError(
                f"The group {quote(group)} reaches beyond the last {len(timeline.undoable()):,} changes, which are all "
                "that can be taken back singly. Roll back to a snapshot, or retract its lessons."
            )
        name, start = found
        later = history.standing(after=start.number)
        others, ids = [event for event in later if event.group != group], {e.id for e in later if e.group == group}
        lessons = start.lessons + sum(event.kind == "lesson" for event in others)
        undone = history.undone_until(history.last_number())
        # Older lessons that differ from the snapshot must be the group's own doing, as when it relabelled them.
        differing = history.events({number for number in undone if number <= start.number} ^ start.undone)
        if (
            any(event.kind == "withdraw" for event in others)
            or not set(timeline.log.between(start.number)).issuperset(event.number for event in others)
            or any(event.id not in ids for event in differing)
            or timeline.state.lessons > lessons + timeline.snapshots.size(name)
        ):
            raise StateError(
                f"Too much has happened since the group {quote(group)} to take it back alone. "
                f"Roll back to {quote(name)}, which takes back all since, or retract its lessons."
            )
        undone = {number for number in undone if number > start.number} | start.undone
        undone |= {event.number for event in later if event.group == group}
        recipe = start.recipe.then(event.number for event in others)
        return name, Moment(recipe, lessons, history.last_number(), frozenset(undone))
