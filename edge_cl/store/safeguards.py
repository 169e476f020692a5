"""What happens around lessons without being asked for: automatic snapshots, alarms and holds."""

import time
from dataclasses import asdict

from edge_cl.errors import HeldError, quote
from edge_cl.guard.drift import Drift
from edge_cl.results import Alarm
from edge_cl.store.timeline import Timeline

BURST_LESSONS = 50
BURST_PAUSE_SECONDS = 10.0


class Safeguards:
    """Runs inside the timeline's transactions, so an alarm is on disk with the lesson that set it off."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._burst = 0
        self._last_lesson = 0.0

    @property
    def alarm(self) -> Alarm | None:
        """The latest alarm that the owner has not answered."""
        stored = self._timeline.database.get("alarm")
        return Alarm(**stored) if stored else None

    @property
    def held(self) -> bool:
        return (alarm := self.alarm) is not None and alarm.action != "warn"

    def refuse_if_held(self) -> None:
        if (alarm := self.alarm) and alarm.action != "warn":
            about = f" about {', '.join(map(quote, alarm.labels[:5]))}" if alarm.labels else ""
            remedy = (
                f"Resume to keep them, or roll back to {quote(alarm.snapshot)}."
                if alarm.action == "hold"
                else "They were rolled back. Resume to go on."
            )
            raise HeldError(f"Lessons are on hold: the last ones contradicted what was known{about}. {remedy}")

    def count_towards_burst(self) -> None:
        """Once quick lessons have become a burst, keep the state from before its first."""
        now = time.monotonic()
        self._burst = self._burst + 1 if now - self._last_lesson < BURST_PAUSE_SECONDS else 1
        self._last_lesson = now
        if self._burst == BURST_LESSONS:
            self._timeline.snapshot_before(BURST_LESSONS, "burst")

    def end_burst(self) -> None:
        """Lessons on either side of a step back are not one burst."""
        self._burst = 0

    def sound_alarm(self, drift: Drift) -> Alarm:
        timeline = self._timeline
        labels = [timeline.state.labels[number].name for number in drift.labels]
        alarm = Alarm(labels, timeline.snapshot_before(drift.lessons, "drift").name, timeline.settings.on_drift)
        timeline.history.record("alarm", **asdict(alarm))
        if alarm.action == "rollback":
            timeline.rollback(alarm.snapshot)
            self.end_burst()
        timeline.database.set("alarm", asdict(alarm))
        return alarm

    def clear_alarm(self) -> None:
        self._timeline.database.set("alarm", None)
