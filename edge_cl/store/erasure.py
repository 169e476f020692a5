"""Forgetting a label everywhere in the file."""

from edge_cl.errors import NotFoundError, StorageError, quote
from edge_cl.results import Event
from edge_cl.state.labels import LabelRecord, Labels
from edge_cl.store.alarms import Alarms
from edge_cl.store.database import Database
from edge_cl.store.history import History, Names
from edge_cl.store.states import Recipe
from edge_cl.store.timeline import Timeline


class _Identity:
    """Tells one label from the others, whatever each was called at the time."""

    def __init__(self, name: str, labels: Labels, history: History) -> None:
        renames = history.renames()
        self._names, self._aliases = Names(renames), {name}
        self._origin = labels[labels.number(name)].origin if name in labels else None
        self._others = {label.name: label.origin for label in labels if label.name != name}
        # A rename that was taken back still left the label's other name in the history, and maybe in a snapshot.
        undone = [event for event in renames if event.undone and event.kind == "rename"]
        for event in undone + undone[::-1]:
            pair = {str(self._names.now(each, event.number)) for each in (event.label, event.detail["new"])}
            if pair & self._aliases:
                self._aliases |= pair - self._others.keys()

    def was_called(self, name: object, number: int) -> bool:
        return isinstance(name, str) and self._names.now(name, number) in self._aliases

    def is_in(self, event: Event) -> bool:
        # A rename's old name is read just before it, and its new one just after.
        return self.was_called(event.label, event.number - 1) or self.was_called(event.detail.get("new"), event.number)

    def is_label(self, label: LabelRecord, number: int) -> bool:
        """For a state from that event. Origins can tell it when the history no longer has a rename."""
        if self.was_called(label.name, number):
            return label.origin == self._origin or label.origin not in self._others.values()
        is_other = self._names.now(label.name, number) in self._others and label.origin in self._others.values()
        return self._origin is not None and label.origin == self._origin and not is_other


def erase_label(timeline: Timeline, alarms: Alarms, name: str) -> None:
    """Remove a label, under every name that it had, from the state, the snapshots, the history and the samples.

    It may live on only in those last ones, as after an `undo`. The log and all that waits for a label are emptied.
    """
    with timeline.transaction():
        labels, history = timeline.state.labels, timeline.history
        identity = _Identity(name, labels, history)
        struck = {event.number: event for event in history.all() if identity.is_in(event)}
        if name not in labels:
            _refuse_former_name(name, labels, history)
        history.record("forget")
        alarms.before_restart()
        if not (_erase_from_snapshots(timeline, identity, struck) or struck):
            labels.number(name)  # Raises if there is none, and lists the labels that there are.

        standing = [number for number, event in struck.items() if not event.undone]
        history.mark_undone(standing)
        timeline.samples.erase(standing)  # Also those that a snapshot has under a label from before a `relabel`.
        history.remove(struck)
        _strike_from_alarms(timeline, identity)
        state = timeline.abandon_state()
        timeline.restart(state.without(name) if name in labels else state)
        timeline.answers.clear()
        timeline.samples.remove_frames()
        timeline.sweep()
        timeline.database.set("unscrubbed", True)
    finish_erasing(timeline.database)


def finish_erasing(database: Database) -> None:
    """Wipe what `erase_label`, or the end of `keep_samples`, deleted.

    Opening a learner calls this too, in case the power failed in between.
    """
    if not database.get("unscrubbed"):
        return
    try:
        database.scrub()
        database.set("unscrubbed", False)
    except StorageError as error:
        raise StorageError(
            f"That is done, but there was no room to wipe the traces of what was deleted from {database.name}. "
            "Free as much space as the file takes; they are wiped when the learner is next opened."
        ) from error


def _refuse_former_name(name: str, labels: Labels, history: History) -> None:
    renames = history.renames()
    for rename in reversed(renames):
        if rename.label == name and (now := Names(renames).now(name, rename.number - 1)) in labels:
            raise NotFoundError(f"The label {quote(name)} is now called {quote(now)}. Forget it by that name.")


def _erase_from_snapshots(timeline: Timeline, identity: _Identity, struck: dict[int, Event]) -> bool:
    """Return whether a saved state had the label. Each is rewritten once, however many snapshots share it."""
    cleared: dict[int, tuple[int, int] | None] = {}
    for name, moment in timeline.snapshots.moments().items():
        serial, changes = moment.recipe
        if serial not in cleared:
            cleared[serial] = _erase_from_state(timeline, identity, Recipe(serial))
        if (found := cleared[serial]) is None:  # It can never be rolled back to, but may still hold the label.
            timeline.snapshots.remove(name)
            continue
        kinds = [struck[number].kind for number in changes if number in struck]
        lessons = moment.lessons - found[1] - kinds.count("lesson") + kinds.count("withdraw")
        timeline.snapshots.rewrite(name, Recipe(found[0]).then(n for n in changes if n not in struck), lessons)
    return any(found and found[0] != serial for serial, found in cleared.items())


def _erase_from_state(timeline: Timeline, identity: _Identity, saved: Recipe) -> tuple[int, int] | None:
    """The serial number of the state without the label, and how many lessons that took. None if it is damaged."""
    state, number = timeline.states.build(saved, timeline.settings), timeline.states.number(saved)
    if state is None:
        return None
    lessons, same = state.lessons, [label.name for label in state.labels if identity.is_label(label, number)]
    for name in same:
        state = state.without(name)
    return (timeline.states.save(state, number) if same else saved).state, lessons - state.lessons


def _strike_from_alarms(timeline: Timeline, identity: _Identity) -> None:
    alarms, names = timeline.history.alarms(0), set()
    for event in alarms:
        own = {label for label in event.detail["labels"] if identity.was_called(label, event.number)}
        timeline.history.amend(event.number, _without(event.detail, own))
        names |= own
    if alarm := timeline.database.get("alarm"):
        names |= {label for label in alarm["labels"] if identity.was_called(label, 0)}
        timeline.database.set("alarm", _without(alarm, names))


def _without(alarm: dict[str, list[str]], names: set[str]) -> dict[str, list[str]]:
    return alarm | {"labels": [label for label in alarm["labels"] if label not in names]}
