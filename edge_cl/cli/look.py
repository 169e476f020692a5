"""`status`, `list`, `history` and `snapshots`: commands that only look."""

import json
import time
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edge_cl.cli import options as o
from edge_cl.cli.learners import Place
from edge_cl.cli.output import count, show, table
from edge_cl.cli.teach import describe_alarm
from edge_cl.errors import EdgeCLError

if TYPE_CHECKING:
    from edge_cl.results import Event, Status


def status(name: o.Name, home: o.Home = None, as_json: o.Json = False) -> None:
    """Show a learner's settings, its labels, and how it is doing."""
    with Place(name, home).open() as learner:
        found = learner.status()
    facts = [
        ("Lessons", f"{found.lessons:,}, of which the last {count(found.undoable, 'change')} can be undone"),
        ("Doing", _doing(found) + (", guessing each label before it was taught" if _doing(found) != "-" else "")),
        ("Forgetting", f"{found.forgetting.rate:.3%} of what it holds with each lesson"),
        *([("Columns", ", ".join(found.columns))] if found.columns else []),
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
    show(found, as_json, *lines)


def list_(home: o.Home = None, as_json: o.Json = False) -> None:
    """List the learners."""
    from edge_cl.home import Home

    folder = Home(home)
    results: list[dict[str, Any]] = []
    rows, problems = [], []
    for name in folder.names():
        try:
            with Place(name, home).open() as learner:
                found = learner.status()
        except EdgeCLError as error:
            results.append({"name": name, "problem": str(error)})
            problems.append(f"{name}: {error}")
        else:
            results.append({"name": name} | {key: value for key, value in asdict(found).items() if key != "curve"})
            doing = "on hold" if found.held else _doing(found)
            rows.append((name, found.kind, found.task, found.backbone, f"{found.lessons:,}", len(found.labels), doing))
    lines = table(("Name", "Kind", "Task", "Backbone", "Lessons", "Labels", "Doing"), rows) if rows else []
    nothing = f"There are no learners in {folder.folder}. `edge-cl learn NAME DATA` creates one."
    show(results, as_json, *(lines + problems or [nothing]))


def history(
    name: o.Name,
    limit: Annotated[int, typer.Option("--limit", "-n", min=0, help="How many of the latest; 0 for all.")] = 20,
    home: o.Home = None,
    as_json: o.Json = False,
) -> None:
    """Show the latest lessons, alarms, rollbacks and other events."""
    with Place(name, home).open() as learner:
        events = learner.history(limit or None)
    show(events, as_json, *(event_table(events) if events else [f"Nothing has happened to {name} yet."]))


def snapshots(name: o.Name, home: o.Home = None, as_json: o.Json = False) -> None:
    """List the states that a learner can roll back to."""
    with Place(name, home).open() as learner:
        kept = list(learner.snapshots.values())
    rows = [(one.name, _when(one.time), f"{one.lessons:,}", one.cause or "asked for") for one in kept]
    lines = table(("Snapshot", "Time", "Lessons", "Cause"), rows) if kept else [f"{name} has no snapshots."]
    show(kept, as_json, *lines)


def settings_of(found: "Status") -> list[tuple[str, str]]:
    """The rows that show a learner's settings."""
    options = "".join(f", {name}={value:g}" for name, value in found.head_options.items())
    return [
        ("Backbone", f"{found.backbone} ({found.kind})"),
        ("Task", found.task + (", sequential" if found.sequential else "")),
        ("Head", found.head + options),
        ("Max decay", f"{found.max_decay:g}"),
        ("Unknown threshold", "auto" if found.unknown_threshold is None else f"{found.unknown_threshold:g}"),
        ("On drift", found.on_drift),
        ("Undo depth", str(found.undo_depth)),
        ("Device", found.device),
    ]


def event_table(events: list["Event"]) -> list[str]:
    """One line for each event."""

    def row(event: "Event") -> tuple[object, ...]:
        detail = " ".join(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in event.detail.items())
        kind = event.kind + (" (undone)" if event.undone else "")
        return _when(event.time), kind, "" if event.label is None else event.label, event.id or "", detail

    return table(("Time", "Event", "Label", "Id", ""), map(row, events))


def _doing(found: "Status") -> str:
    if found.error is not None:
        return f"off by {found.error:.4g}"
    return "-" if found.accuracy is None else f"{found.accuracy:.1%} right"


def _when(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))
