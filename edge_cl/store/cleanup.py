"""Going back from a drift alarm: the present without the lessons that contradict the alarm's snapshot.

While an alarm is unanswered the log keeps all that came after that snapshot. So that it stays bounded, its older part
is now and then folded into an unlisted snapshot, which takes over as the judge.
"""

import time
from collections.abc import Iterable

from edge_cl.errors import StorageError, quote
from edge_cl.guard.drift import REACH
from edge_cl.results import Event
from edge_cl.state import State
from edge_cl.state.contradictions import Verdict, find_bad, judge
from edge_cl.store.history import RENAMES
from edge_cl.store.snapshots import UNLISTED, Moment
from edge_cl.store.timeline import Timeline


class CleanStateError(StorageError):
    """The state from before a drift is damaged."""


class Cleanup:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._judge: Moment | None = None
        self._verdicts: dict[int, Verdict | None] = {}
        self._names: list[str] = []  # The judge's labels.
        self._room_until = 0  # Counting the log is slow, so it waits until the timeline has had this many changes.

    def begin(self, clean: Moment) -> None:
        self._timeline.snapshots.remove(UNLISTED)
        self._timeline.database.set("log_needed_after", clean.number)

    def begin_from_present(self) -> None:
        """After going back with the alarm still unanswered: going back once more must lose nothing."""
        moment = self._timeline.moment()._replace(recipe=self._timeline.whole_state())
        self.begin(moment)
        self._timeline.snapshots.add(moment, time.time(), "drift", UNLISTED)

    def end(self) -> None:
        self._timeline.snapshots.remove(UNLISTED)
        self._timeline.database.set("log_needed_after", None)
        self._timeline.sweep()
        self._judge, self._verdicts = None, {}

    def plan(self, snapshot: str, until: int | None = None, without: Iterable[int] = ()) -> Moment | None:
        """Where going back would lead. None if the snapshot is gone, or the alarm is from before format 2."""
        timeline = self._timeline
        base = timeline.snapshots.moment(UNLISTED) or timeline.snapshots.moment(snapshot)
        if base is None or timeline.database.get("log_needed_after") is None:
            return None
        until = timeline.history.last_number() if until is None else until
        later = timeline.history.events(timeline.log.between(base.number))[::-1]
        bad = {*self._bad_lessons(base, later, snapshot), *without}
        gone = bad | base.undone  # A lesson that is left out needs no withdrawing.
        bad |= {event.number for event in later if event.kind == "withdraw" and event.detail["lesson"] in gone}
        kept = [event for event in later if event.number <= until and event.number not in bad]
        withdrawn = [event for event in kept if event.kind == "withdraw"]
        undone = {number for number in timeline.history.undone_until(until) if number > base.number}
        undone |= (
            base.undone
            | {number for number in bad if number > base.number}
            | {event.detail["lesson"] for event in withdrawn}
        )
        lessons = sum(event.kind == "lesson" for event in kept) - sum(event.label is not None for event in withdrawn)
        recipe = base.recipe.then(event.number for event in kept)
        return Moment(recipe, base.lessons + lessons, until, frozenset(undone))

    def fold(self, snapshot: str, until: int | None = None, without: Iterable[int] = ()) -> None:
        """Keep the good changes up to an event, or up to now, so that the log need not."""
        timeline = self._timeline
        moment = self.plan(snapshot, until, without)
        if moment:
            state = self._build(moment, snapshot)
            whole = moment._replace(recipe=timeline.states.save(state, moment.number), lessons=state.lessons)
            timeline.snapshots.add(whole, time.time(), "drift", UNLISTED)
            timeline.database.set("log_needed_after", moment.number)

    def fold_if_due(self, snapshot: str) -> None:
        """Only changes that can no longer be undone are folded."""
        timeline, needed = self._timeline, self._timeline.database.get("log_needed_after")
        if needed is None or timeline.changes <= self._room_until:
            return
        reach = max(timeline.settings.undo_depth, REACH)
        room = reach + timeline.spacing - timeline.log.count(needed)
        self._room_until = timeline.changes + min(room, timeline.spacing)
        if room < 0:
            self.fold(snapshot, timeline.log.latest(reach)[-1] - 1)

    def _bad_lessons(self, base: Moment, later: list[Event], snapshot: str) -> set[int]:
        """The judge learns nothing, as it would soon agree with the drift. It only follows the labels' names."""
        if base != self._judge:
            self._judge, self._verdicts, self._names = base, {}, []
        lessons, state = [event.number for event in later if event.kind == "lesson"], None
        if not self._verdicts.keys() >= set(lessons):
            state = self._build(base, snapshot)
            self._names = state.labels.names
        numbers, alarms = {name: [number] for number, name in enumerate(self._names)}, []
        for event in sorted(later + self._timeline.history.alarms(base.number), key=lambda event: event.number):
            if event.kind in RENAMES:
                numbers.setdefault(event.detail["new"], []).extend(numbers.pop(str(event.label), []))
            elif event.kind == "alarm":
                involved = {number for name in event.detail["labels"] for number in numbers.get(name, [])}
                alarms.append((range(event.detail.get("since", event.number), event.number), involved))
            elif state and event.kind == "lesson" and event.number not in self._verdicts:
                changes = self._timeline.log.read([event.number])
                self._verdicts[event.number] = next((judge(state, change, numbers) for _, change in changes), None)
        return find_bad({number: verdict for number in lessons if (verdict := self._verdicts[number])}, alarms)

    def _build(self, moment: Moment, snapshot: str) -> State:
        state = self._timeline.states.build(moment.recipe, self._timeline.settings)
        if state is None:
            raise CleanStateError(f"The snapshot {quote(snapshot)} is damaged. Roll back to another, or resume.")
        return state
