"""Prometheus metrics. Their labels are routes and learners' names, so the number of series is bounded."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import Scope

from edge_cl.results import Status
from edge_cl.server.pool import Pool

_SECONDS = (0.005, 0.025, 0.1, 0.5, 2.5, 10)
_GAUGES: dict[str, tuple[str, Callable[[Status], float | None]]] = {
    "lessons": ("Lessons that the learner holds.", lambda status: status.lessons),
    "labels": ("Labels that it knows.", lambda status: len(status.labels)),
    "accuracy": ("Its running test-then-train accuracy, from 0 to 1.", lambda status: status.accuracy),
    "error": ("Its running mean absolute error, if it regresses.", lambda status: status.error),
    "forgetting": ("The share of what it holds that a recent lesson erased.", lambda status: status.forgetting.rate),
    "alarm": ("1 while a drift alarm is unanswered.", lambda status: status.alarm is not None),
    "held": ("1 while its lessons are on hold.", lambda status: status.held),
}


class Metrics:
    """The server's registry, and what it counts."""

    def __init__(self, pool: Pool) -> None:
        self.registry = registry = CollectorRegistry()
        self._requests = Counter("edge_cl_requests", "Requests answered.", ["route", "status"], registry=registry)
        self._seconds = Histogram(
            "edge_cl_request_seconds", "Time until the answer began.", ["route"], buckets=_SECONDS, registry=registry
        )
        self.lessons = Counter("edge_cl_lessons", "Lessons taught since the start.", ["learner"], registry=registry)
        self.alarms = Counter("edge_cl_alarms", "Drift alarms since the start.", ["learner"], registry=registry)
        ProcessCollector(registry=registry)
        registry.register(_Learners(pool))

    def timing(self, scope: Scope) -> Callable[[int], None]:
        """Start timing a request. Call the result with the answer's status."""
        start = time.perf_counter()

        def finished(status: int) -> None:
            route = getattr(scope.get("route"), "name", None) or "other"
            self._requests.labels(route, status).inc()
            self._seconds.labels(route).observe(time.perf_counter() - start)

        return finished

    def remove(self, learner: str) -> None:
        """Drop the series of a deleted learner."""
        for counter in (self.lessons, self.alarms):
            with suppress(KeyError):
                counter.remove(learner)


class _Learners(Collector):
    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    def collect(self) -> Iterator[GaugeMetricFamily]:
        found = self._pool.survey()
        yield GaugeMetricFamily("edge_cl_open_learners", "Learners in memory.", len(self._pool))
        readable = GaugeMetricFamily("edge_cl_learner_up", "0 if the learner cannot be opened.", labels=["learner"])
        for name, status in found.items():
            readable.add_metric([name], isinstance(status, Status))
        yield readable
        for gauge, (description, read) in _GAUGES.items():
            family = GaugeMetricFamily(f"edge_cl_learner_{gauge}", description, labels=["learner"])
            for name, status in found.items():
                if isinstance(status, Status) and (value := read(status)) is not None:
                    family.add_metric([name], value)
            yield family
