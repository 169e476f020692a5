"""What the routes and watchers of one server share."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from typing import TypeVar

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


class Service:
    """The learners, the threads that work on them, and the ways to tell of it."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self.pool = Pool(home)
        self.events = Events()
        self.downloads = Downloads(self.events, self.check_running)
        self.metrics = Metrics(self.pool)
        self.stopping = threading.Event()
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="edge-cl")

    async def run(self, function: Callable[..., T], *arguments: object) -> T:
        """Do blocking work on one of a few threads."""
        return await asyncio.get_running_loop().run_in_executor(self._threads, function, *arguments)

    async def call(self, name: str, verb: Callable[[Learner], T]) -> T:
        """Do it with a borrowed learner."""

        def work() -> T:
            with self.pool.borrow(name) as learner:
                return verb(learner)

        return await self.run(work)

    def changed(self, name: str, verb: str, result: object = None) -> None:
        """Tell the event stream and the metrics what a verb did."""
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
        self._threads.shutdown(cancel_futures=True)
        self.pool.close()
