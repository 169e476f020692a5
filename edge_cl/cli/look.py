"""`status`, `check`, `list`, `history` and `snapshots`: commands that only look."""

from dataclasses import asdict
from typing import Any

from click import Option

from edge_cl.cli import options as o
from edge_cl.cli.learners import AnyLearner, Place
from edge_cl.cli.output import count, show, table
from edge_cl.cli.wording import describe_alarm, describe_check, event_table, lesson_table, settings_of, when
from edge_cl.errors import EdgeCLError
from edge_cl.home import Home
from edge_cl.results import Check, Status


@o.command(o.NAME, *o.COMMON)
def status(name: str, as_json: bool) -> None:
    """Show a learner's settings, its labels, and how it is doing."""
    with Place(name).open() as learner:
        found, checked = _look_at(learner)
    facts = [
        ("Lessons", f"{found.lessons:,}, of which the last {count(found.undoable, 'change')} can be undone"),
        *([("Now", describe_check(checked))] if checked else []),
        *([("So far", f"{score}, guessing each lesson before it was taught")] if (score := _score(found)) else []),
        ("Forgetting", f"{found.forgetting.rate:.3%} of what it holds with each lesson"),
        *([("Columns", ", ".join(found.columns))] if found.columns else []),
        *([("Left out", ", ".join(found.left_out))] if found.left_out else []),
        *settings_of(found),
    ]
    lines = table((), facts)
    if found.labels and found.task != "regress":
        rates = found.forgetting.labels
        rows = [
            (label, f"{lessons:,}", "protected" if label in found.protected else f"{rates.get(label, 0):.3%}")
            for label, lessons in found.labels.items()
        ]
        lines += ["", *table(("Label", "Lessons", "Forgetting"), rows)]
    if found.alarm:
        lines += ["", describe_alarm(name, found.alarm)]
    if found.advice:
        lines += ["", *found.advice]
    show(found, as_json, *lines)


@o.command(o.NAME, *o.COMMON)
def check(name: str, as_json: bool) -> None:
    """Say how well a learner knows its labels now, which lessons look wrong, and what to teach next."""
    with Place(name).open() as learner:
        found, alarm = learner.check(), learner.status().alarm
        suspects = sorted(learner.lessons(ids=found.suspects), key=lambda one: found.suspects.index(one.id))
    lines = [describe_check(found), *([describe_alarm(name, alarm)] if alarm else [])]
    if found.labels:
        weakest = sorted(found.labels.items(), key=lambda pair: pair[1] or 0)
        rows = [
            (label, "-" if recall is None else f"{recall:.0%}")
            for label, recall in [*weakest, ("(all)", found.accuracy)]
        ]
        lines += ["", *table(("Label", "Recall"), rows)]
    if found.confusions:
        confused = [(one.label, one.taken_for, f"{one.share:.0%}") for one in found.confusions]
        lines += ["", *table(("Label", "Taken for", "Share"), confused)]
    if suspects:
        lines += ["", "These lessons look mislabelled; `relabel` or `retract` mends one.", *lesson_table(suspects)]
    if found.advice:
        lines += ["", *found.advice]
    show(found, as_json, *lines)


@o.command(*o.COMMON, name="list")
def list_(as_json: bool) -> None:
    """List the learners."""
    folder = Home()
    results: list[dict[str, Any]] = []
    rows, problems = [], []
    for name in folder.names():
        try:
            with Place(name).open() as learner:
                found, checked = _look_at(learner)
        except EdgeCLError as error:
            results.append({"name": name, "problem": str(error)})
            problems.append(f"{name}: {error}")
        else:
            results.append({"name": name} | {key: value for key, value in asdict(found).items() if key != "curve"})
            doing = _doing(found, checked)
            rows.append((name, found.kind, found.task, found.backbone, f"{found.lessons:,}", len(found.labels), doing))
    lines = table(("Name", "Kind", "Task", "Backbone", "Lessons", "Labels", "Doing"), rows) if rows else []
    nothing = f"There are no learners in {folder.folder}. `edge-cl learn NAME DATA` creates one."
    show(results, as_json, *(lines + problems or [nothing]))


@o.command(
    o.NAME, o.LIMIT, Option(["--grouped"], is_flag=True, help="Show a group, such as an import, as one."), *o.COMMON
)
def history(name: str, limit: int, grouped: bool, as_json: bool) -> None:
    """Show the latest lessons, alarms, rollbacks and other events."""
    with Place(name).open() as learner:
        events = learner.history(limit or None, grouped)
    show(events, as_json, *(event_table(events) if events else [f"Nothing has happened to {name} yet."]))


@o.command(o.NAME, *o.COMMON)
def snapshots(name: str, as_json: bool) -> None:
    """List the states that a learner can roll back to."""
    with Place(name).open() as learner:
        kept = list(learner.snapshots.values())
    rows = [
        (
            one.name,
            when(one.time),
            f"{one.lessons:,}",
            one.cause or "asked for",
            "until deleted" if one.permanent else "for a while",
        )
        for one in kept
    ]
    lines = table(("Snapshot", "Time", "Lessons", "Cause", "Kept"), rows) if kept else [f"{name} has no snapshots."]
    show(kept, as_json, *lines)


def _look_at(learner: AnyLearner) -> tuple[Status, Check | None]:
    found = learner.status()
    return found, learner.check() if found.task != "rank" and found.lessons else None


def _doing(found: Status, checked: Check | None) -> str:
    """A score from the past would flatter a learner that has since been taught badly."""
    if found.alarm:
        return "on hold" if found.held else "drift alarm"
    if checked and checked.warning:
        return "warning: see check"
    if checked and checked.accuracy is not None:
        return f"{checked.accuracy:.0%} right"
    if checked and checked.error is not None:
        return f"off by {checked.error:.4g}"
    return _score(found) or "-"


def _score(found: Status) -> str | None:
    if found.error is not None:
        return f"off by {found.error:.4g}"
    return None if found.accuracy is None else f"{found.accuracy:.1%} right"
