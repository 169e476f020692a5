"""`undo`, `redo`, `retract`, `snapshot`, `delete-snapshot`, `rollback` and `resume`."""

from click import Argument, Option

from edge_cl import limits
from edge_cl.cli import options as o
from edge_cl.cli.learners import Place
from edge_cl.cli.output import count, note, show
from edge_cl.cli.wording import event_table, lesson_table
from edge_cl.errors import quote
from edge_cl.results import Event

_EVENTS_SHOWN = 20
_SNAPSHOT = Argument(["snapshot_name"], metavar="SNAPSHOT")
_STEPS = (
    Argument(["number"], type=int, required=False, metavar="[STEPS]"),
    Option(["--steps", "-n"], default=1, help="How many steps; the same as STEPS."),
)


@o.command(
    o.NAME,
    *_STEPS,
    Option(["--group"], help="Take back this group, such as an import, and keep the changes after it."),
    *o.COMMON,
)
def undo(name: str, number: int | None, steps: int, group: str | None, as_json: bool) -> None:
    """Take back the last lessons or other changes, exactly. `redo` brings them back."""
    with Place(name).open() as learner:
        events = learner.undo(steps if number is None else number, group)
    show(events, as_json, f"Took back {count(len(events), 'change')}.", *_listed(events))


@o.command(o.NAME, *_STEPS, *o.COMMON)
def redo(name: str, number: int | None, steps: int, as_json: bool) -> None:
    """Bring back what `undo` took, until the next other change."""
    with Place(name).open() as learner:
        events = learner.redo(steps if number is None else number)
    show(events, as_json, f"Brought back {count(len(events), 'change')}.", *_listed(events))


@o.command(
    o.NAME,
    o.IDS,
    Option(["--erase"], is_flag=True, help="Also overwrite them at once. This is final, and `undo` stops at it."),
    o.GROUP,
    *o.COMMON,
)
def retract(name: str, ids: tuple[str, ...], erase: bool, group: str | None, as_json: bool) -> None:
    """Take back single lessons, all or none, and keep those after them."""
    with Place(name).open() as learner:
        events = learner.retract_many(ids, erase, group=group)
    lines = (f"{'Erased' if erase else 'Took back'} the lesson {event.id} of {quote(event.label)}." for event in events)
    show(events[0] if len(ids) == 1 else events, as_json, *lines)
    if not as_json:
        note("This cannot be undone." if erase else f"To bring back: edge-cl undo {name}")


@o.command(o.NAME, Argument(["snapshot_name"], required=False, metavar="[SNAPSHOT]"), *o.COMMON)
def snapshot(name: str, snapshot_name: str | None, as_json: bool) -> None:
    """Keep the present state, to roll back to later."""
    with Place(name).open() as learner:
        kept = learner.snapshot(snapshot_name)
    show(kept, as_json, f"Kept {name} with {count(kept.lessons, 'lesson')} as the snapshot {quote(kept.name, 200)}.")


@o.command(o.NAME, _SNAPSHOT, *o.COMMON)
def delete_snapshot(name: str, snapshot_name: str, as_json: bool) -> None:
    """Delete a snapshot."""
    with Place(name).open() as learner:
        learner.delete_snapshot(snapshot_name)
    show({}, as_json, f"Deleted the snapshot {quote(snapshot_name)}.")


@o.command(
    o.NAME,
    _SNAPSHOT,
    Option(["--dry-run"], is_flag=True, help="Only list the lessons that would go, and the edits."),
    Option(["--keep/--no-keep"], default=True, help="Without it, the state that is replaced expires in time."),
    *o.COMMON,
)
def rollback(name: str, snapshot_name: str, dry_run: bool, keep: bool, as_json: bool) -> None:
    """Return to a snapshot. The state that it replaces is kept as another."""
    with Place(name).open() as learner:
        preview = learner.preview_rollback(snapshot_name)
        regained = f", brings back {preview.regained:,}" if preview.regained else ""
        effect = f"Going back takes away {count(preview.lost, 'lesson')}{regained} and leaves {preview.lessons:,}."
        if dry_run:
            lost = learner.lessons(ids=preview.lost_ids[: limits.UNDO_DEPTH])
            edits = ["It also reverts:", *event_table(preview.edits)] if preview.edits else []
            show(preview, as_json, effect, *(lesson_table(lost) if lost else []), *edits)
            return
        note(effect)
        replaced = learner.rollback(snapshot_name, keep)
    way_back = f"To return: edge-cl rollback {name} {replaced.name}"
    show(replaced, as_json, f"Rolled {name} back to {quote(snapshot_name)}.", way_back)


@o.command(o.NAME, *o.COMMON)
def resume(name: str, as_json: bool) -> None:
    """Go on learning after a drift alarm."""
    with Place(name).open() as learner:
        learner.resume()
    show({}, as_json, f"{name} takes lessons.")


def _listed(events: list[Event]) -> list[str]:
    more = len(events) - _EVENTS_SHOWN
    return [*event_table(events[:_EVENTS_SHOWN]), *[f"… and {more:,} more."] * (more > 0)]
