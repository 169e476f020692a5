"""An import: many lessons, embedded outside the learner's turn and written in batches."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from edge_cl.errors import EdgeCLError, InputError, interrupted, stopped_after
from edge_cl.guard.drift import REACH
from edge_cl.learner.ahead import Ready
from edge_cl.learner.turn import Turn
from edge_cl.results import Imported
from edge_cl.store.lessons import Offer
from edge_cl.store.store import Store

_BATCH = 64


def offers(
    items: Iterable[tuple[object, Ready | None]], offer: Callable[[object, Ready | None], Offer]
) -> Iterator[Offer | InputError]:
    """Each item as a lesson, or what is wrong with it."""
    for item, ready in items:
        try:
            yield offer(item, ready)
        except InputError as error:
            yield error


def teach_all(
    turn: Turn, store: Store, offers: Iterable[Offer | InputError], snapshot: bool, group: str | None
) -> Imported:
    """Teach in batches of one transaction each. Whatever ends the import early has `imported`: what was kept."""
    imported, waiting = Imported(0, [], None, [], group), list[tuple[int, Offer | InputError]]()

    def commit() -> None:
        nonlocal imported, waiting
        batch, waiting = waiting, []
        if not batch:
            return
        with turn as timeline:
            start, taught = timeline.events.last, imported
            try:
                with timeline.transaction():
                    taught, hold = store.lessons.learn_batch(batch, imported, snapshot)
                imported = taught
            except BaseException:
                if timeline.events.last > start:  # Ctrl-C came while the disk took the commit, or after.
                    imported = taught
                raise
        if hold:
            raise hold

    try:
        try:
            for item in enumerate(offers):
                waiting.append(item)
                if len(waiting) == _BATCH:
                    commit()
        finally:  # What was read before an interruption is kept.
            commit()
        with turn.lock:
            if not store.timeline.database.closed:
                store.timeline.after_import(imported.lessons)
                # Later lessons have added to its alarm. Those of a long import are judged only when someone asks.
                if imported.alarms and imported.lessons <= REACH and (alarm := store.alarms.current()):
                    imported = replace(imported, alarms=[alarm])
    except EdgeCLError as error:
        raise interrupted(error, imported) from error
    except BaseException as error:
        error.imported = imported  # type: ignore[attr-defined]
        error.add_note(stopped_after(imported))
        raise
    return imported
