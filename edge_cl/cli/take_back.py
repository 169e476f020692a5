"""`undo`, `retract`, `snapshot`, `delete-snapshot`, `rollback` and `resume`."""

from typing import Annotated

import typer

from edge_cl.cli import options as o
from edge_cl.cli.learners import Place
from edge_cl.cli.look import event_table
from edge_cl.cli.output import count, show
from edge_cl.errors import quote

SnapshotName = Annotated[str, typer.Argument(metavar="SNAPSHOT", show_default=False)]


def undo(
    name: o.Name,
    number: Annotated[int | None, typer.Argument(metavar="[STEPS]", help="How many; the same as --steps.")] = None,
    steps: Annotated[int, typer.Option("--steps", "-n", help="How many changes to take back.")] = 1,
    home: o.Home = None,
    as_json: o.Json = False,
) -> None:
    """Take back the last lessons or other changes, exactly."""
    with Place(name, home).open() as learner:
        events = learner.undo(steps if number is None else number)
    show(events, as_json, f"Took back {count(len(events), 'change')}.", *event_table(events))


def retract(
    name: o.Name,
    lesson_id: Annotated[str, typer.Argument(metavar="ID", help="The lesson's id, as history shows it.")],
    home: o.Home = None,
    as_json: o.Json = False,
) -> None:
    """Take back one recent lesson, and keep those after it."""
    with Place(name, home).open() as learner:
        event = learner.retract(lesson_id)
    show(event, as_json, f"Took back the lesson {event.id} of {quote(event.label)}.")


def snapshot(
    name: o.Name,
    snapshot_name: Annotated[str | None, typer.Argument(metavar="[SNAPSHOT]", help="A name; else one is made.")] = None,
    home: o.Home = None,
    as_json: o.Json = False,
) -> None:
    """Keep the present state, to roll back to later."""
    with Place(name, home).open() as learner:
        kept = learner.snapshot(snapshot_name)
    show(kept, as_json, f"Kept {name} with {count(kept.lessons, 'lesson')} as the snapshot {quote(kept.name, 200)}.")


def delete_snapshot(name: o.Name, snapshot_name: SnapshotName, home: o.Home = None, as_json: o.Json = False) -> None:
    """Delete a snapshot."""
    with Place(name, home).open() as learner:
        learner.delete_snapshot(snapshot_name)
    show({}, as_json, f"Deleted the snapshot {quote(snapshot_name)}.")


def rollback(name: o.Name, snapshot_name: SnapshotName, home: o.Home = None, as_json: o.Json = False) -> None:
    """Return to a snapshot. The state that it replaces is kept as another."""
    with Place(name, home).open() as learner:
        replaced = learner.rollback(snapshot_name)
    way_back = f"To return: edge-cl rollback {name} {replaced.name}"
    show(replaced, as_json, f"Rolled {name} back to {quote(snapshot_name)}.", way_back)


def resume(name: o.Name, home: o.Home = None, as_json: o.Json = False) -> None:
    """Go on learning after a drift alarm."""
    with Place(name, home).open() as learner:
        learner.resume()
    show({}, as_json, f"{name} takes lessons.")
