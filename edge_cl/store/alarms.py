"""A drift alarm, from when it sounds until the owner answers it, and going back from it."""

import zlib
from typing import Any

from edge_cl.errors import HeldError, StateError, StorageError, quote
from edge_cl.guard.drift import Drift
from edge_cl.results import Alarm, Preview, Snapshot
from edge_cl.state.contradictions import Verdict, find_bad, judge
from edge_cl.store.automatic import AutomaticSnapshots
from edge_cl.store.editing import Editing
from edge_cl.store.events import Record
from edge_cl.store.rollbacks import Rollbacks
from edge_cl.store.timeline import Timeline

_RUNS = 50  # Of one alarm, the first and the latest few are remembered.


class Alarms:
    """Runs inside the timeline's transactions, so an alarm is on disk with the lesson that set it off.

    The value "alarm" of the `meta` table has its `snapshot`, that snapshot's last event as `since`, its `action`, and
    the `runs` of lessons that raised it: the `first` and `last` event of each, its `lessons` and its labels' ids.
    """

    def __init__(
        self, timeline: Timeline, automatic: AutomaticSnapshots, rollbacks: Rollbacks, editing: Editing
    ) -> None:
        self._timeline, self._automatic, self._rollbacks = timeline, automatic, rollbacks
        self._editing = editing
        self._standing: tuple[int, dict[str, Any] | None] | None = None  # With the timeline's moves.
        self._judge: int | None = None  # The digest of the state that gave the verdicts.
        self._verdicts: dict[int, Verdict | None] = {}
        self._judge_numbers: dict[str, int] = {}

    @property
    def held(self) -> bool:
        return (alarm := self._unanswered()) is not None and alarm["action"] != "warn"

    def current(self) -> Alarm | None:
        """With the `lessons` that going back would take now."""
        alarm = self._unanswered()
        if alarm is None:
            return None
        try:
            lessons = len(self._bad_lessons(alarm))
        except StorageError:
            lessons = 0
        return Alarm(self._names(alarm), alarm["snapshot"], alarm["action"], lessons)

    def refuse_if_held(self) -> None:
        if (alarm := self._unanswered()) and alarm["action"] != "warn":
            names = self._names(alarm)
            about = f" about {', '.join(map(quote, names[:5]))}" if names else ""
            remedy = (
                f"Resume to keep them, or roll back to {quote(alarm['snapshot'])}."
                if alarm["action"] == "hold"
                else "They were rolled back. Resume to go on."
            )
            raise HeldError(f"Lessons are on hold: the last ones contradicted what was known{about}. {remedy}")

    def drop_if_lapsed(self) -> None:
        """Before new lessons. Until then, redo can bring back the lessons that raised it."""
        if self._timeline.database.get("alarm") and not self._unanswered():
            self._timeline.put({"alarm": None})

    def sound(self, drift: Drift, imported: str | None = None) -> Alarm | None:
        """One that follows an unanswered alarm adds its labels to that, and shares its snapshot.

        The group that is being `imported` reports only its first, however many calls bring its lessons.
        """
        timeline, earlier, present = self._timeline, self._unanswered(), self._timeline.version
        lessons = list(filter(present.has, timeline.log.numbers(kind="lesson")))[-drift.lessons :]
        digest = imported and zlib.crc32(imported.encode())  # The group's name goes when its lessons are erased.
        label_ids = [timeline.state.labels[number].id for number in drift.labels]
        run = {"first": lessons[0], "last": lessons[-1], "lessons": len(lessons), "labels": label_ids}
        alarm: dict[str, Any]
        if earlier and earlier["snapshot"] in timeline.snapshots.all():
            alarm = earlier | {"runs": [earlier["runs"][0], *earlier["runs"][1:][2 - _RUNS :], run]}
        else:
            name = self._automatic.keep("drift", lessons[0] - 1).name
            alarm = {"snapshot": name, "since": timeline.snapshots.version(name).last, "runs": [run]}
        alarm |= {"action": timeline.settings.on_drift, "import": digest}
        timeline.put({"alarm": alarm})
        self._standing = timeline.moves, alarm
        self._automatic.expire("drift", spare=alarm["snapshot"])

        detail = {"labels": label_ids, "snapshot": alarm["snapshot"], "since": lessons[0], "action": alarm["action"]}
        if imported and earlier and earlier.get("import") == digest and alarm["action"] == "warn":
            timeline.record(Record("alarm", detail=detail))
            return None
        count = len(bad := self._bad_lessons(alarm))
        replaced = self._room_to_go_back(bad) if alarm["action"] == "rollback" else None
        if alarm["action"] == "rollback" and replaced is None:
            alarm = alarm | {"action": "hold"}
            timeline.put({"alarm": alarm})
        timeline.record(Record("alarm", detail=detail | {"action": alarm["action"], "lessons": count}))
        if replaced:
            self._go_back(alarm, bad, replaced, None, answers=False)
        return Alarm(self._names(alarm), alarm["snapshot"], alarm["action"], count)

    def preview(self, name: str) -> Preview:
        if not (alarm := self._about(name)):
            return self._rollbacks.preview(name)
        bad, timeline = self._bad_lessons(alarm), self._timeline
        ids = [str(lesson.id) for lesson in bad]
        return Preview(timeline.state.lessons - len(bad), len(bad), 0, ids, number=timeline.events.last)

    def rollback(self, name: str, keep: bool, group: str | None, expect: int | None) -> Snapshot:
        """To an unanswered alarm's snapshot, that is a retraction of the lessons that `preview` lists."""
        if expect is not None and expect != self._timeline.events.last:
            raise StateError("Nothing was changed: the learner has changed since that preview. Look at it again.")
        if not (alarm := self._about(name)):
            return self._rollbacks.return_to(name, keep, group)
        bad = self._bad_lessons(alarm)
        replaced, _ = self._rollbacks.leave(keep)
        self._go_back(alarm, bad, replaced, group, answers=True)
        return replaced

    def resume(self) -> None:
        if self._unanswered():
            self._timeline.record(Record("resume"))
            self._timeline.put({"alarm": None})

    def _unanswered(self) -> dict[str, Any] | None:
        """A run counts while most of its lessons stand. The hold after an automatic rollback lasts in any case."""
        timeline = self._timeline
        alarm = timeline.database.get("alarm")
        if not alarm or alarm["action"] == "rollback":
            return alarm
        if self._standing is None or self._standing[0] != timeline.moves:
            gone = timeline.events.gone(timeline.version)
            standing = [number for number in timeline.log.numbers(alarm["since"], "lesson") if number not in gone]

            def stands(run: dict[str, Any]) -> bool:
                left = sum(run["first"] <= number <= run["last"] for number in standing)
                return 2 * left >= run["lessons"]

            runs = list(filter(stands, alarm["runs"]))
            self._standing = timeline.moves, alarm | {"runs": runs} if runs else None
        return self._standing[1]

    def _about(self, name: str) -> dict[str, Any] | None:
        self._timeline.snapshots.get(name)
        alarm = self._unanswered()
        return alarm if alarm and alarm["snapshot"] == name else None

    def _names(self, alarm: dict[str, Any]) -> list[str]:
        return self._timeline.state.labels.names_of(label for run in alarm["runs"] for label in run["labels"])

    def _room_to_go_back(self, bad: list[Record]) -> Snapshot | None:
        """The snapshot of what going back unasked would replace. None if that must be left to the owner."""
        recent = set(self._timeline.recent())
        try:
            return self._rollbacks.leave(keep=True)[0] if all(lesson.number in recent for lesson in bad) else None
        except StorageError:
            raise
        except StateError:
            return None

    def _go_back(
        self, alarm: dict[str, Any], bad: list[Record], replaced: Snapshot, group: str | None, answers: bool
    ) -> None:
        call = self._editing.retract(bad, group, depth=None)
        values: dict[str, Any] = {"source": None, "alarm": None} if answers else {"source": None}
        detail = {"alarm": True, "lessons": len(bad)}
        self._rollbacks.record(alarm["snapshot"], replaced, group, call, detail, **values)
        self._rollbacks.expire(spare=replaced.name)

    def _bad_lessons(self, alarm: dict[str, Any]) -> list[Record]:
        """The lessons of the drift, newest first. The snapshot judges them; what the owner edited is not judged."""
        timeline = self._timeline
        if alarm["snapshot"] not in timeline.snapshots.all():
            return []
        gone, labels = timeline.events.gone(timeline.version), timeline.state.labels
        condition = "number > ? AND kind = 'lesson' AND first IS NULL AND number IN (SELECT number FROM log)"
        lessons = [lesson for lesson in timeline.events.select(condition, alarm["since"]) if lesson.number not in gone]
        self._ask_the_judge(alarm["snapshot"], lessons)
        verdicts = {each.number: verdict for each in reversed(lessons) if (verdict := self._verdicts[each.number])}
        runs = [(range(run["first"], run["last"] + 1), set(self._numbers(run["labels"]))) for run in alarm["runs"]]
        bad, is_editable, recent = find_bad(verdicts, runs), self._editing.editability(None), set(timeline.recent())

        def can_go(lesson: Record) -> bool:
            label = labels.with_id(lesson.label_id)
            return lesson.number in recent or (is_editable(lesson) and not (label and label.protected))

        return [lesson for lesson in lessons if lesson.number in bad and can_go(lesson)]

    def _ask_the_judge(self, name: str, lessons: list[Record]) -> None:
        """It learns nothing on the way, as it would soon agree with the drift."""
        timeline, version = self._timeline, self._timeline.snapshots.version(name)
        if version.digest != self._judge:
            self._judge, self._verdicts = version.digest, {}
        unjudged = [lesson.number for lesson in lessons if lesson.number not in self._verdicts]
        if not unjudged:
            return
        state = timeline.states.build(version, timeline.settings)
        if state is None:
            raise StorageError(f"The snapshot {quote(name)} is damaged. Roll back to another, or resume.")
        self._judge_numbers = {id: state.labels.number(name) for id, name in state.labels.names_by_id().items()}
        self._verdicts |= dict.fromkeys(unjudged)
        for number, change in timeline.log.read(unjudged):
            self._verdicts[number] = judge(state, change, self._numbers([change.label_id or ""]))

    def _numbers(self, label_ids: list[str]) -> list[int]:
        """The judge's numbers for these labels, and for those that have been joined to them."""
        ids = set(label_ids)
        for label in filter(None, map(self._timeline.state.labels.with_id, label_ids)):
            ids |= {label.id, *label.joined}
        return sorted({self._judge_numbers[id] for id in ids if id in self._judge_numbers})
