"""`learn` and `feedback`."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edge_cl.cli import options as o
from edge_cl.cli.learners import AnyLearner, Place, given_settings
from edge_cl.cli.output import count, counting, note, show
from edge_cl.cli.samples import gather, in_runs, read_label, reading_for, with_notes
from edge_cl.errors import EdgeCLError, InputError, quote

if TYPE_CHECKING:
    from edge_cl.inputs.items import Data, Item
    from edge_cl.results import Alarm, Lesson
    from edge_cl.types import Label, Sample

SKIPPED_STATUS = 5


@dataclass
class Skips:
    """Lists unusable items as they turn up. JSON gets the first thousand, since a pipe may never end."""

    total: int = 0
    listed: list[dict[str, str]] = field(default_factory=list)

    def add(self, origin: str, reason: str) -> None:
        note(f"Skipped {origin}: {reason}")
        self.total += 1
        if len(self.listed) < 1_000:
            self.listed.append({"origin": origin, "reason": reason})

    def failure(self, what: str) -> InputError:
        first = f" {self.listed[0]['origin']}: {self.listed[0]['reason']}" if self.listed else " There are no samples."
        return InputError(f"Nothing could be {what}.{first}")


@dataclass
class _Taught:
    lessons: int = 0
    snapshot: str | None = None
    alarms: list["Alarm"] = field(default_factory=list)


@o.taking(o.SAMPLES, o.LABELLED_TABLES, o.FIXED_SETTINGS, o.SETTINGS)
def learn(
    context: typer.Context,
    name: o.Name,
    paths: o.Paths = None,
    label: Annotated[str | None, typer.Option("--label", "-l", help="The label of every sample.")] = None,
    lesson_id: Annotated[str | None, typer.Option("--id", help="An id for one lesson, so a retry counts once.")] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with status 5 if an item was skipped.")] = False,
    exact_labels: o.ExactLabels = False,
    backbone: o.Backbone = None,
    task: o.Task = None,
    home: o.Home = None,
    as_json: o.Json = False,
) -> None:
    """Teach a learner, and create it if it is new.

    A folder's sub-folders are the labels; a table's are in its last column. Bad items are listed, and the rest taught.
    """
    place, settings, skips = Place(name, home), given_settings(context.params), Skips()
    with ExitStack() as cleanup:
        if place.exists():
            learner = place.open()
            cleanup.callback(learner.close)
            data = gather(context.params, reading_for(context.params, learner.status()))
            items = _usable(data, skips, lesson_id)
            if settings:
                learner.configure(**settings)
            place.load_backbone(learner)
        else:
            data = _gather_for_new(context.params, settings)
            items = _usable(data, skips, lesson_id)
            learner = place.create(settings)
            cleanup.callback(_close_or_discard, place, learner)

        if data.single:
            _learn_one(learner, place.name, next(items), lesson_id, as_json)
        else:
            _learn_all(learner, place.name, items, data, skips, as_json)
    if strict and skips.total:
        raise typer.Exit(SKIPPED_STATUS)


def feedback(
    context: typer.Context,
    name: o.Name,
    answer_id: Annotated[str, typer.Argument(metavar="ID", help="The id that predict or rank gave.")],
    label: o.LabelName,
    exact_labels: o.ExactLabels = False,
    home: o.Home = None,
    as_json: o.Json = False,
) -> None:
    """Give an earlier answer its right label, without the sample."""
    with Place(name, home).open() as learner:
        taught = read_label(label, context.params, learner.status())
        lesson = learner.feedback(answer_id, taught)
    show(lesson, as_json, _describe(lesson, name, taught))
    _warn(name, [lesson.alarm] if lesson.alarm else [])


def _gather_for_new(parameters: dict[str, Any], settings: dict[str, Any]) -> "Data":
    """Read the data, and let it choose the backbone unless the settings do."""
    from edge_cl.backbones import open_backbone
    from edge_cl.devices import load_profile
    from edge_cl.settings import check_settings

    check_settings(settings)
    profile = load_profile(settings.get("device", "auto"))
    kind = open_backbone(settings["backbone"], profile).kind if "backbone" in settings else None
    data = gather(parameters, reading_for(parameters, None, kind=kind))
    settings.setdefault("backbone", profile.backbone_for(data.kind))
    return data


def _usable(data: "Data", skips: Skips, lesson_id: str | None) -> Iterator["Item"]:
    """Look for a first good item now, so that useless data costs no download and changes no setting."""
    if lesson_id is not None and not data.single:
        raise InputError("--id names one lesson, so it takes one sample: a file, --text, --row or --vector.")

    def good() -> Iterator["Item"]:
        for item in with_notes(data):
            if item.problem:
                skips.add(item.origin, item.problem)
            else:
                yield item

    items = good()
    if (first := next(items, None)) is None:
        raise skips.failure("taught")
    return chain([first], items)


def _close_or_discard(place: Place, learner: AnyLearner) -> None:
    with learner:
        empty = not learner.status().lessons
    if empty:
        place.delete()


def _learn_one(learner: AnyLearner, name: str, item: "Item", lesson_id: str | None, as_json: bool) -> None:
    assert item.label is not None
    try:
        lesson = learner.learn(item.sample, item.label, lesson_id)
    except InputError as error:
        raise InputError(f"{item.origin}: {error}") from error
    taught = _Taught(int(not lesson.repeated), None, [lesson.alarm] if lesson.alarm else [])
    result = {**asdict(taught), "skipped": [], "id": lesson.id, "repeated": lesson.repeated}
    show(result, as_json, _describe(lesson, name, item.label))
    _warn(name, taught.alarms)


def _learn_all(
    learner: AnyLearner, name: str, items: Iterator["Item"], data: "Data", skips: Skips, as_json: bool
) -> None:
    taught = _Taught()
    try:
        with counting("Learning", data.total) as advance:
            for run in in_runs(items, data.live):
                origins: list[str] = []
                imported = learner.learn_many(_pairs(run, origins, advance), snapshot=taught.snapshot is None)
                taught.lessons += imported.lessons
                taught.snapshot = taught.snapshot or imported.snapshot
                taught.alarms = [*taught.alarms, *imported.alarms][-100:]
                for refused in imported.skipped:
                    skips.add(origins[refused.index], refused.reason)
                _warn(name, imported.alarms)
    except (EdgeCLError, KeyboardInterrupt):
        note(f"Stopped. What was taught until now is kept; `edge-cl snapshots {name}` shows the way back.")
        raise
    if not taught.lessons:
        raise skips.failure("taught")

    skipped = f", and skipped {count(skips.total, 'item')}" if skips.total else ""
    known = f" It knows {count(len(learner.labels), 'label')}." if learner.task == "classify" else ""
    lines = [f"Taught {name} {count(taught.lessons, 'lesson')}{skipped}.{known}"]
    if taught.snapshot:
        lines.append(f"To take them back: edge-cl rollback {name} {taught.snapshot}")
    show({**asdict(taught), "skipped": skips.listed}, as_json, *lines)


def _pairs(
    run: Iterator["Item"], origins: list[str], advance: Callable[[], None]
) -> Iterator[tuple["Sample", "Label"]]:
    for item in run:
        assert item.label is not None
        origins.append(item.origin)
        yield item.sample, item.label
        advance()


def _describe(lesson: "Lesson", name: str, label: "Label") -> str:
    if lesson.repeated:
        return f"{name} already has the lesson {lesson.id}. Nothing changed."
    return f"Taught {name} one lesson of {quote(label)}, with the id {lesson.id}."


def _warn(name: str, alarms: list["Alarm"]) -> None:
    for alarm in alarms:
        note(describe_alarm(name, alarm))


def describe_alarm(name: str, alarm: "Alarm") -> str:
    """Say what drifted, what the learner did about it, and what the owner can do."""
    back = f"`edge-cl rollback {name} {alarm.snapshot}` returns to before them"
    remedy = {
        "warn": f"If they are wrong, {back}.",
        "hold": f"Lessons are on hold: `edge-cl resume {name}` goes on, and {back}.",
        "rollback": f"They were rolled back, and lessons are on hold until `edge-cl resume {name}`.",
    }
    known = ", ".join(map(quote, alarm.labels)) or "what was known"
    return f"Drift alarm: recent lessons contradict {known}. {remedy[alarm.action]}"
