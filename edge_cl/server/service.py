"""What the routes and watchers of one server share."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from typing import TypeVar
from weakref import WeakValueDictionary

from edge_cl.devices import load_profile
from edge_cl.errors import StateError
from edge_cl.home import Home, check_name
from edge_cl.learner import Learner
from edge_cl.results import Imported, Lesson
from edge_cl.server.downloads import Downloads
from edge_cl.server.events import Events
from edge_cl.server.metrics import Metrics
from edge_cl.server.pool import Pool

T = TypeVar("T")

_THREADS = 8
_QUICK_CALLS_A_LEARNER = 3


class Service:
    """The learners, the threads that work on them, and the ways to tell of it."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self.pool = Pool(home, load_profile().learner_mib * 2**20)
        self.events = Events()
        self.downloads = Downloads(self.events, self.check_running)
        self.metrics = Metrics(self.pool)
        self.stopping = threading.Event()
        self.stand_ins: set[str] = set()
        """Learners that a watch made and nobody has changed. A restore may take their place unasked."""
        self._threads = {slow: ThreadPoolExecutor(_THREADS, thread_name_prefix="edge-cl") for slow in (False, True)}
        self._lanes: WeakValueDictionary[tuple[str | None, bool], asyncio.Semaphore] = WeakValueDictionary()
        self._listeners: list[Callable[[str, str], None]] = []

    async def run(
        self, function: Callable[..., T], *arguments: object, learner: str | None = None, slow: bool = False
    ) -> T:
        """Do blocking work on a thread.

        Slow work has threads of its own, and each learner does one piece of it at a time. A learner gets only a few
        of the other threads too. All further work for it waits here, where it takes no thread from another learner.
        """
        key = learner and check_name(learner), slow
        async with self._lanes.setdefault(key, asyncio.Semaphore(1 if slow else _QUICK_CALLS_A_LEARNER)):
            return await asyncio.get_running_loop().run_in_executor(self._threads[slow], function, *arguments)

    async def call(self, name: str, verb: Callable[[Learner], T], slow: bool = False) -> T:
        """Do it with a borrowed learner."""

        def work() -> T:
            with self.pool.borrow(name) as learner:
                return verb(learner)

        return await self.run(work, learner=name, slow=slow)

    def listen(self, listener: Callable[[str, str], None]) -> None:
        """Have a function called, on any thread, with the learner's name and the verb after every change."""
        self._listeners.append(listener)

    def changed(self, name: str, verb: str, result: object = None) -> None:
        """Tell the event stream, the listeners and the metrics what a verb did."""
        name = check_name(name)
        match result:
            case Lesson(repeated=True):
                return
            case Lesson(alarm=alarm):
                lessons, alarms = 1, [alarm] if alarm else []
            case Imported():
                lessons, alarms = result.lessons, result.alarms
            case _:
                lessons, alarms = 0, []
        self.events.publish("changed", learner=name, verb=verb)
        for listener in self._listeners:
            listener(name, verb)
        for alarm in alarms:
            self.events.publish("alarm", learner=name, **asdict(alarm))
        if verb == "delete":
            self.metrics.remove(name)
        else:
            self.metrics.lessons.labels(name).inc(lessons)
            self.metrics.alarms.labels(name).inc(len(alarms))

    def check_running(self) -> None:
        """Long work calls this between steps, so as not to hold up a stop."""
        if self.stopping.is_set():
            raise StateError("The server is stopping. Try again when it is back.")

    def close(self) -> None:
        """Finish the work that has begun, and close the learners."""
        self.stopping.set()
        self.pool.close()  # first, so that long work on one learner does not keep the others' answers unsaved
        for threads in self._threads.values():
            threads.shutdown(cancel_futures=True)
