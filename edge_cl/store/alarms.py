"""A drift alarm, from when it sounds until the owner resumes or rolls back."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from edge_cl.errors import HeldError, quote
from edge_cl.guard.drift import Drift
from edge_cl.results import Alarm, Preview, Snapshot
from edge_cl.store.cleanup import CleanStateError, Cleanup
from edge_cl.store.rollbacks import NoRoomError, Rollbacks
from edge_cl.store.snapshots import Moment
from edge_cl.store.timeline import Timeline


class Alarms:
    """Runs inside the timeline's transactions, so an alarm is on disk with the lesson that set it off."""

    def __init__(self, timeline: Timeline, rollbacks: Rollbacks) -> None:
        self._timeline, self._rollbacks, self._cleanup = timeline, rollbacks, Cleanup(timeline)

    @property
    def unanswered(self) -> Alarm | None:
        """With the `lessons` that going back would have lost when it sounded."""
        stored = self._timeline.database.get("alarm")
        return Alarm(**stored) if stored else None

    @property
    def held(self) -> bool:
        return (alarm := self.unanswered) is not None and alarm.action != "warn"

    def current(self) -> Alarm | None:
        """With the `lessons` that going back would lose now."""
        alarm = self.unanswered
        if alarm and alarm.snapshot in self._timeline.snapshots.all():
            with suppress(CleanStateError):
                return replace(alarm, lessons=self.preview(alarm.snapshot).lost)
        return alarm

    def refuse_if_held(self) -> None:
        if (alarm := self.unanswered) and alarm.action != "warn":
            about = f" about {', '.join(map(quote, alarm.labels[:5]))}" if alarm.labels else ""
            remedy = (
                f"Resume to keep them, or roll back to {quote(alarm.snapshot)}."
                if alarm.action == "hold"
                else "They were rolled back. Resume to go on."
            )
            raise HeldError(f"Lessons are on hold: the last ones contradicted what was known{about}. {remedy}")

    def sound(self, drift: Drift) -> Alarm:
        """One that follows an unanswered alarm adds its labels to that, and shares its snapshot."""
        timeline, earlier = self._timeline, self.unanswered
        labels = [timeline.state.labels[number].name for number in drift.labels]
        since, named = timeline.log.latest(drift.lessons, kind="lesson")[-1], labels
        if earlier and earlier.snapshot in timeline.snapshots.all():
            named, snapshot = list(dict.fromkeys(earlier.labels + labels)), earlier.snapshot
        else:
            snapshot = self._keep_clean_state(since - 1)
        alarm = Alarm(named, snapshot, timeline.settings.on_drift)
        detail: dict[str, Any] = {"labels": labels, "snapshot": snapshot, "since": since}
        number = timeline.history.record("alarm", **detail)
        self._store(alarm)
        alarm = self.current() or alarm
        if alarm.action == "rollback":
            try:
                self._rollbacks.return_to(self._target(snapshot)[0], snapshot, exact=False)
            except (NoRoomError, CleanStateError):
                alarm = replace(alarm, action="hold")
            else:
                self._cleanup.begin_from_present()
        timeline.history.amend(number, detail | {"action": alarm.action, "lessons": alarm.lessons})
        self._store(alarm)
        return alarm

    def keep_up(self) -> None:
        """After lessons: keep the log bounded although an alarm is unanswered."""
        if alarm := self.unanswered:
            try:
                self._cleanup.fold_if_due(alarm.snapshot)
            except CleanStateError:
                self._cleanup.end()

    def before_restart(self, without: Iterable[int] = ()) -> None:
        """The log is about to be emptied, so take from it what going back will need, but for these changes."""
        if alarm := self.unanswered:
            try:
                self._cleanup.fold(alarm.snapshot, without=without)
            except CleanStateError:
                self._cleanup.end()

    def preview(self, name: str) -> Preview:
        return self._rollbacks.preview(self._target(name)[0])

    def rollback(self, name: str, keep: bool) -> Snapshot:
        moment, exact = self._target(name)
        replaced = self._rollbacks.return_to(moment, name, keep, exact)
        self._answer()
        return replaced

    def resume(self) -> None:
        if self.unanswered:
            self._answer()
            self._timeline.history.record("resume")

    def delete_snapshot(self, name: str) -> None:
        self._rollbacks.delete(name)
        if (alarm := self.unanswered) and alarm.snapshot == name:
            self._cleanup.end()

    def _target(self, name: str) -> tuple[Moment, bool]:
        """Where a rollback leads, and whether that is the snapshot itself."""
        self._timeline.snapshots.get(name)
        if (alarm := self.unanswered) and alarm.snapshot == name and (cleaned := self._cleanup.plan(name)):
            return cleaned, False
        return self._timeline.snapshots.moments("name = ?", name)[name], True

    def _keep_clean_state(self, number: int) -> str:
        timeline = self._timeline
        clean = timeline.moment(number)
        # Written whole, as it is read again whenever there are new lessons to judge.
        if state := timeline.states.build(clean.recipe, timeline.settings):
            clean = clean._replace(recipe=timeline.states.save(state, clean.number))
        name = self._rollbacks.keep(clean, "drift").name
        self._cleanup.begin(clean)
        self._rollbacks.expire("drift")
        return name

    def _answer(self) -> None:
        if self.unanswered:
            self._store(None)
            self._cleanup.end()

    def _store(self, alarm: Alarm | None) -> None:
        self._timeline.database.set("alarm", alarm and asdict(alarm))
