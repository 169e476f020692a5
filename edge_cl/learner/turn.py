"""The one way to an open learner's store."""

import os
import threading
from pathlib import Path
from weakref import WeakValueDictionary

from edge_cl.errors import StateError
from edge_cl.store.timeline import Timeline

_open: "WeakValueDictionary[Path, Turn]" = WeakValueDictionary()


class Turn:
    """One thread's turn at an open learner. Embedding happens before it, so slow backbones run side by side."""

    def __init__(self, timeline: Timeline) -> None:
        self.lock = threading.RLock()
        self._timeline = timeline
        if timeline.database.path:
            _open[timeline.database.path] = self

    @staticmethod
    def at(path: Path) -> "Turn | None":
        """That of the learner which this process has open there. An open file cannot be read a second time."""
        turn = _open.get(path)
        return turn if turn and not turn._timeline.database.closed else None

    def __enter__(self) -> Timeline:
        self.lock.acquire()
        if self._timeline.database.closed:
            self.lock.release()
            raise StateError("This learner is closed. Open it again to go on.")
        return self._timeline

    def __exit__(self, *_: object) -> None:
        self.lock.release()

    def close(self) -> None:
        with self.lock:
            timeline = self._timeline
            try:
                if timeline.database.path and not timeline.database.closed:
                    timeline.answers.save(timeline.answers.unsaved)
            finally:
                timeline.close()

    def close_unless_forked(self, pid: int) -> None:
        """The file belongs to the process that opened it."""
        if os.getpid() == pid:
            self.close()
