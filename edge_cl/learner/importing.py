"""An import: many lessons, embedded outside the learner's turn and written in batches."""

from dataclasses import replace

from edge_cl.batches import Batches
from edge_cl.errors import InputError
from edge_cl.guard.drift import REACH
from edge_cl.learner.turn import Turn
from edge_cl.state.state import grid_of
from edge_cl.store.lessons import Offer
from edge_cl.store.store import Store
from edge_cl.types import Features

_BATCH = 64


class Commits(Batches[Offer]):
    """Each batch is one transaction. With `snapshot`, an automatic one comes before the first."""

    def __init__(self, turn: Turn, store: Store, snapshot: bool, group: str | None) -> None:
        super().__init__(group)
        self._turn, self._store, self._snapshot = turn, store, snapshot

    def share(self, item: Offer | InputError) -> float:
        """A lesson goes alone if it bears on how the next is read, so that an import equals teaching one by one.

        A picture adds to the scene in which a knock is looked for. A first window may fix the order of the channels.
        """
        if isinstance(item, InputError):
            return 1 / _BATCH
        embedding = item.example.embedding
        is_first_window = isinstance(embedding, Features) and not self.imported.lessons
        return 1 if is_first_window or grid_of(embedding) is not None else 1 / _BATCH

    def teach(self, batch: list[tuple[int, Offer | InputError]]) -> None:
        with self._turn as timeline:
            start, taught = timeline.events.last, self.imported
            try:
                with timeline.transaction():
                    taught, hold = self._store.lessons.learn_batch(batch, self.imported, self._snapshot)
                self.imported = taught
            except BaseException:
                if timeline.events.last > start:  # Ctrl-C came while the disk took the commit, or after.
                    self.imported = taught
                raise
        if hold:
            raise hold

    def finish(self) -> None:
        store, imported = self._store, self.imported
        with self._turn.lock:
            if not store.timeline.database.closed:
                store.timeline.after_import(imported.lessons)
                # Later lessons have added to its alarm. Those of a long import are judged only when someone asks.
                if imported.alarms and imported.lessons <= REACH and (alarm := store.alarms.current()):
                    self.imported = replace(imported, alarms=[alarm])
