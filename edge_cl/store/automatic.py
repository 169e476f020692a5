"""The snapshots that are taken without being asked for: from before a burst, an import, a large group or a drift."""

import time

from edge_cl.arguments import IMPORT_PREFIX
from edge_cl.results import Cause, Snapshot
from edge_cl.store.database import listed
from edge_cl.store.events import LESSONS
from edge_cl.store.steps import JUMPS, Rewind
from edge_cl.store.timeline import Timeline
from edge_cl.store.versions import Version

BURST_LESSONS = 50
BURST_PAUSE_SECONDS = 10.0
_ENDS_A_BURST = ("undo", "redo", "retract", "withdraw", "relabel", "rollback", "forget", "erase", "merge")


class AutomaticSnapshots:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._burst, self._last_lesson = self._burst_so_far()
        self._growing: tuple[str, str, int] | None = None  # A group, its snapshot, and the timeline's moves.

    def keep(self, cause: Cause, after: int | None = None, group: str | None = None) -> Snapshot:
        """Keep the present, or the version of that earlier event. It takes no room while the log lasts."""
        timeline, present = self._timeline, self._timeline.version
        version = present if after is None else self._as_of(after)
        lessons = timeline.state.lessons
        if version != present:
            now, then = timeline.events.gone(present), timeline.events.gone(version)
            differing = f"(number > ? OR number IN {listed(now ^ then)}) AND kind IN {LESSONS} AND label IS NOT NULL"
            for number in timeline.events.numbers(differing, version.last):
                lessons += (number <= version.last and number not in then) - (number not in now)
        following = timeline.database.value("SELECT time FROM events WHERE number > ? LIMIT 1", version.last)
        when = time.time() if following is None else following - 1e-6
        return timeline.snapshots.add(version, lessons, when, cause, group=group)

    def expire(self, cause: Cause, spare: str | None = None) -> None:
        if self._timeline.snapshots.expire(cause, spare):
            self._timeline.sweep()

    def count_towards_burst(self) -> None:
        """Once quick lessons have become a burst, keep the state from before its first."""
        now, timeline = time.monotonic(), self._timeline
        self._burst = self._burst + 1 if now - self._last_lesson < BURST_PAUSE_SECONDS else 1
        self._last_lesson = now
        if self._burst == BURST_LESSONS:
            first = timeline.events.select("kind = 'lesson'", limit=BURST_LESSONS)[-1]
            self.keep("burst", first.number - 1)
            self.expire("burst")

    def end_burst(self) -> None:
        """Lessons on either side of a step back are not one burst."""
        self._burst = 0

    def count_towards_group(self, group: str, changes: int, wanted: bool | None = None) -> str | None:
        """Note that a group has grown by these changes. Return its snapshot, if it has one.

        It gets one if that is `wanted`, or by default when it nears what the log is sure to hold.
        """
        timeline, snapshots = self._timeline, self._timeline.snapshots
        name = None
        if self._growing and self._growing[::2] == (group, timeline.moves) and self._growing[1] in snapshots.all():
            name = self._growing[1]
        else:
            sql = "SELECT count(*), min(number) FROM events WHERE group_name = ? AND number NOT IN "
            [(count, first)] = timeline.database.run(sql + listed(timeline.version.excluded), group)
            is_large = count > min(BURST_LESSONS, timeline.settings.undo_depth)
            if count > changes:
                name = snapshots.before_group(group, first)
            if count and name is None and (wanted or (wanted is None and is_large and first in timeline.recent())):
                name, changes = self.keep("import", first - 1, group).name, count
        if name:
            snapshots.grow(name, changes)
            self.expire("import", spare=name)
            self._growing = group, name, timeline.moves
        return name

    def _as_of(self, number: int) -> Version:
        """The version just after that event or, if it can no longer be rebuilt, the earliest later one that can."""
        timeline, present = self._timeline, self._timeline.version
        recent = timeline.recent()
        number = max(number, recent[0] - 1 if recent else present.last)
        links = timeline.events.links("number > ?", number)
        number = max([number, *(link.number for link in links if link.kind in JUMPS and present.has(link.number))])
        rewind = Rewind(present)
        rewind.take(link for link in links if link.number > number)
        version = rewind.version
        if timeline.states.router().shortest(version) is None:  # An edit since then has reached further back.
            version = present.without(change for change in recent if change > number)
        return Version(number, frozenset(n for n in version.excluded if n <= number), version.digest)

    def _burst_so_far(self) -> tuple[int, float]:
        """A burst may come through a learner that is opened for each lesson."""
        times: list[float] = []
        for event in self._timeline.events.select(limit=2 * BURST_LESSONS):
            if event.kind in _ENDS_A_BURST or (event.group or "").startswith(IMPORT_PREFIX):
                break
            if event.kind == "lesson":
                if times and times[-1] - event.time >= BURST_PAUSE_SECONDS:
                    break
                times.append(event.time)
        return len(times), time.monotonic() - max(time.time() - times[0], 0) if times else 0.0
