"""The snapshots that lessons leave without being asked: from before a burst, an import or a large group."""

import time

from edge_cl.arguments import IMPORT_PREFIX
from edge_cl.store.rollbacks import Rollbacks
from edge_cl.store.timeline import Timeline

BURST_LESSONS = 50
BURST_PAUSE_SECONDS = 10.0
_ENDS_A_BURST = ("undo", "retract", "rollback", "forget", "merge")


class WaysBack:
    def __init__(self, timeline: Timeline, rollbacks: Rollbacks) -> None:
        self._timeline, self._rollbacks = timeline, rollbacks
        self._burst, self._last_lesson = self._burst_so_far()

    def count_towards_burst(self) -> None:
        """Once quick lessons have become a burst, keep the state from before its first."""
        now, timeline = time.monotonic(), self._timeline
        self._burst = self._burst + 1 if now - self._last_lesson < BURST_PAUSE_SECONDS else 1
        self._last_lesson = now
        if self._burst == BURST_LESSONS:
            first = timeline.log.latest(BURST_LESSONS, kind="lesson")[-1]
            self._rollbacks.keep(timeline.moment(first - 1), "burst")
            self._rollbacks.expire("burst")

    def end_burst(self) -> None:
        """Lessons on either side of a step back are not one burst."""
        self._burst = 0

    def count_towards_group(self, group: str, changes: int, wanted: bool | None = None) -> str | None:
        """Note that a group has grown by these changes. Return its snapshot, if it has one.

        It gets one if that is `wanted`, or by default when it nears what `undo` can reach.
        """
        timeline, snapshots = self._timeline, self._timeline.snapshots
        count, first = timeline.history.extent(group)
        if not count:
            return None
        if count > changes and (found := snapshots.before_group(group, first)):
            name = found[0]
        elif wanted or (wanted is None and count > min(BURST_LESSONS, timeline.settings.undo_depth)):
            logged = timeline.log.between(first - 1, first)
            if not (logged or wanted):
                return None
            start = first if logged else timeline.log.latest(changes)[-1]
            name, changes = self._rollbacks.keep(timeline.moment(start - 1), "import", group).name, count
        else:
            return None
        snapshots.grow(name, changes)
        self._rollbacks.expire("import", spare=name)
        return name

    def _burst_so_far(self) -> tuple[int, float]:
        """A burst may come through a learner that is opened for each lesson."""
        times: list[float] = []
        for event in reversed(self._timeline.history.latest(2 * BURST_LESSONS)):
            if event.kind in _ENDS_A_BURST or (event.group or "").startswith(IMPORT_PREFIX):
                break
            if event.kind == "lesson":
                if times and times[-1] - event.time >= BURST_PAUSE_SECONDS:
                    break
                times.append(event.time)
        return len(times), time.monotonic() - max(time.time() - times[0], 0) if times else 0.0
