"""Forgetting a label everywhere in the file."""

from collections.abc import Iterator

from edge_cl import limits
from edge_cl.errors import NotFoundError, StorageError, quote
from edge_cl.results import Event
from edge_cl.state import State, unpack
from edge_cl.state.labels import Labels
from edge_cl.store.database import Database
from edge_cl.store.timeline import Timeline


def erase_label(timeline: Timeline, name: str) -> None:
    """Remove a label, under every name that it had, from the state, the snapshots and the history.

    It may live on only in those last two, as after an `undo`. The log and the pending answers are emptied.
    """
    with timeline.transaction():
        labels = timeline.state.labels
        events = timeline.history.latest(2 * limits.HISTORY)
        origin = labels[labels.number(name)].origin if name in labels else None
        others = {label.origin for label in labels if label.name != name}
        names = _former_names(name, events) - {label.name for label in labels if label.name != name}

        found = name in labels
        for snapshot, state in _snapshot_states(timeline):
            same = [
                label.name
                for label in state.labels
                if label.origin == origin or (label.name in names and label.origin not in others)
            ]
            for old_name in same:
                state = state.without(old_name)
                timeline.snapshots.rewrite(snapshot, state)
                found = True
            names |= {old_name for old_name in same if old_name not in labels}
        if not found:
            _require_trace(name, labels, events)

        timeline.history.record("forget")
        _strike(timeline, events, names)
        state = timeline.abandon_state()
        timeline.restart(state.without(name) if name in labels else state)
        timeline.answers.clear()
        timeline.database.set("unscrubbed", True)
    finish_erasing(timeline.database)


def finish_erasing(database: Database) -> None:
    """Wipe what `erase_label` deleted. Opening a learner calls this too, in case the power failed in between."""
    if not database.get("unscrubbed"):
        return
    try:
        database.scrub()
        database.set("unscrubbed", False)
    except StorageError as error:
        raise StorageError(
            f"The label is forgotten, but there was no room to wipe its traces from {database.name}. "
            "Free as much space as the file takes; they are wiped when the learner is next opened."
        ) from error


def _require_trace(name: str, labels: Labels, events: list[Event]) -> None:
    """Refuse a name that neither the state nor a snapshot has, unless it is that of a label that was taken back."""
    for label in labels:
        if name in _former_names(label.name, [event for event in events if not event.undone]):
            raise NotFoundError(f"The label {quote(name)} is now called {quote(label.name)}. Forget it by that name.")
    if not any(name in (event.label, event.detail.get("new")) for event in events):
        labels.number(name)  # Raises, and lists the labels that there are.


def _former_names(name: str, events: list[Event]) -> set[str]:
    names = {name}
    for event in reversed(events):
        if event.kind == "rename" and event.detail["new"] in names:
            names.add(str(event.label))
        elif event.kind == "rename" and event.undone and event.label in names:
            names.add(event.detail["new"])
    return names


def _snapshot_states(timeline: Timeline) -> Iterator[tuple[str, State]]:
    for name in timeline.snapshots.all():
        try:
            packed = timeline.snapshots.read(name)
        except StorageError:  # It can never be rolled back to, but may still hold the label.
            timeline.snapshots.remove(name)
        else:
            yield name, unpack(packed, timeline.settings)


def _strike(timeline: Timeline, events: list[Event], names: set[str]) -> None:
    def struck(alarm: dict[str, list[str]]) -> dict[str, list[str]]:
        return alarm | {"labels": [label for label in alarm["labels"] if label not in names]}

    for event in events:
        if event.label in names or event.detail.get("new") in names:
            timeline.history.remove(event.number)
        elif event.kind == "alarm":
            timeline.history.amend(event.number, struck(event.detail))
    if alarm := timeline.database.get("alarm"):
        timeline.database.set("alarm", struck(alarm))
