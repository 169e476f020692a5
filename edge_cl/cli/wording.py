"""Results in the words that several commands share."""

import json
import time
from collections.abc import Mapping

from edge_cl.cli.output import count, table
from edge_cl.errors import quote
from edge_cl.results import Alarm, Check, Event, Status, Taught


def describe_alarm(name: str, alarm: Alarm) -> str:
    """Say what drifted, what the learner did about it, and what the owner can do."""
    back = f"`edge-cl rollback {name} {alarm.snapshot}` takes back {count(alarm.lessons, 'lesson')} so far"
    remedy = {
        "warn": f"If they are wrong, {back}.",
        "hold": f"Lessons are on hold: `edge-cl resume {name}` goes on, and {back}.",
        "rollback": f"They were rolled back, and lessons are on hold until `edge-cl resume {name}`.",
    }
    known = ", ".join(map(quote, alarm.labels)) or "what was known"
    return f"Drift alarm: recent lessons contradict {known}. {remedy[alarm.action]}"


def describe_check(check: Check) -> str:
    """Say how good a learner is now, or else why it should not be relied on."""
    if check.warning:
        return f"Warning: {check.warning}"
    if check.error is not None:
        error = f"{check.error:.3g} ({check.low:.3g} to {check.high:.3g})"
        return f"It would be off by about {error}, on samples like its lessons."
    if check.accuracy is None:
        return "Too few different lessons to tell how often it would be right."
    accuracy = f"{check.accuracy:.0%} of the time ({check.low:.0%} to {check.high:.0%})"
    return f"It would be right about {accuracy}, on samples like its lessons."


def settings_of(status: Status) -> list[tuple[str, str]]:
    """The rows that show a learner's settings."""
    options = "".join(f", {name}={value:g}" for name, value in status.head_options.items())
    return [
        ("Backbone", f"{status.backbone} ({status.kind})"),
        ("Task", status.task + (", sequential" if status.sequential else "")),
        *([("Period", f"{status.period:g}")] if status.period else []),
        ("Head", status.head + options),
        ("Max decay", f"{status.max_decay:g}"),
        ("Unknown threshold", _or_auto(status.unknown_threshold)),
        ("Min confidence", _or_auto(status.min_confidence)),
        ("Caution", _or_auto(status.caution)),
        ("On drift", status.on_drift),
        ("Undo depth", str(status.undo_depth)),
        ("Keep samples", f"yes, {sum(status.samples.values()):,} now" if status.keep_samples else "no"),
        *([("Crop", _box(status.crop))] if status.crop else []),
        *(("Region", f"{region}={_box(box)}") for region, box in status.regions.items()),
        ("Device", status.device),
    ]


def event_table(events: list[Event]) -> list[str]:
    """One line for each event."""

    def row(event: Event) -> tuple[object, ...]:
        detail = " ".join(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in event.detail.items())
        kind = event.kind + (" (undone)" if event.undone else "")
        label = "" if event.label is None else event.label
        return when(event.time), kind, label, event.id or "", event.group or "", detail

    return table(("Time", "Event", "Label", "Id", "Group", ""), map(row, events))


def lesson_table(lessons: list[Taught]) -> list[str]:
    """One line for each lesson."""

    def row(lesson: Taught) -> tuple[object, ...]:
        label = "(unknown)" if lesson.label is None else lesson.label
        origin = " ".join(filter(None, (lesson.origin, lesson.region)))
        return when(lesson.time), lesson.id, label, "kept" if lesson.sample else "", origin

    return table(("Time", "Id", "Label", "Sample", "Origin"), map(row, lessons))


def when(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))


def _or_auto(value: float | None) -> str:
    return "auto" if value is None else f"{value:g}"


def _box(box: Mapping[str, float]) -> str:
    return ",".join(f"{number:.4g}" for number in box.values())
