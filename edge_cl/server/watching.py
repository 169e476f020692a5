"""The watches inside the server, and the routes through which the page shows and teaches them.

No route sets or tells a source: that is configured on the device alone.
"""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import APIRouter, Request
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from pydantic import Field, StrictFloat, StrictInt, ValidationError
from starlette.responses import Response

from edge_cl.errors import InputError, NotFoundError, quote
from edge_cl.home import check_name
from edge_cl.learner import Learner
from edge_cl.results import Lesson
from edge_cl.server import schemas
from edge_cl.server.arguments import read_arguments
from edge_cl.server.learners import Name
from edge_cl.server.responses import Json, without_paths
from edge_cl.server.service import Service
from edge_cl.sources.config import Crop, explain, read_config
from edge_cl.sources.state import CONNECTING, WatchState

if TYPE_CHECKING:
    from edge_cl.sources.watch import Watch

_log = logging.getLogger(__name__)

_ONE = "/v1/watches/{name}"
_MEDIA: dict[int | str, dict[str, Any]] = {200: {"content": {"image/jpeg": {}, "audio/wav": {}}}}
_PRIVATE = {"Cache-Control": "no-store"}
_Share = Annotated[StrictFloat, Field(ge=0, le=1)]


class Sides(schemas.Arguments):
    """The crop, as shares of the whole frame's width and height."""

    left: _Share
    top: _Share
    right: _Share
    bottom: _Share


class Labelling(schemas.Arguments):
    """The label of the sample."""

    label: schemas.Text


class FrameLabelling(Labelling):
    """The label of a frame."""

    frame: StrictInt | None = Field(None, description="The X-Frame of one that was fetched; else the current one.")


@dataclass(frozen=True, slots=True)
class Watches:
    """All of them."""

    watches: list[WatchState]


class Watching:
    """Without a configuration there are no watches, and the routes say so."""

    def __init__(self, service: Service, config: Path | None) -> None:
        self._service = service
        self._station = None
        self._watches: dict[str, Watch] = {}
        self._problems: dict[str, str | None] = {}
        if config is not None:
            from edge_cl.sources.station import Station

            self._station = Station(read_config(config), _PoolLearners(service), service.home.folder)
            self._station.listen(self._tell)
            self._watches = self._station.watches
            service.metrics.registry.register(_Metrics(self._watches))
        self.router = APIRouter(tags=["Watches"])
        self._add_watch_routes(self.router)
        self._add_unsure_routes(self.router)

    def start(self) -> None:
        if self._station:
            self._station.start()

    def stop(self) -> None:
        if self._station:
            self._station.stop()

    def _add_watch_routes(self, router: APIRouter) -> None:
        run = self._service.run

        @router.get("/v1/watches", response_model=Watches)
        async def watches() -> Json:
            """List what this device watches."""
            return Json(Watches([self._public(one) for one in self._watches.values()]))

        @router.get(_ONE, response_model=WatchState)
        async def watch(name: Name) -> Json:
            """Give what a watch makes of its source now."""
            return Json(self._public(self._find(name)))

        @router.get(_ONE + "/frame", response_class=Response, responses=_MEDIA)
        async def watch_frame(name: Name) -> Response:
            """Give the whole current frame, or the last sound heard. The header X-Frame has its number."""
            number, content, media_type = await run(self._find(name).show)
            return Response(content, headers={"X-Frame": str(number), **_PRIVATE}, media_type=media_type)

        @router.post(_ONE + "/learn", response_model=Lesson, openapi_extra=FrameLabelling.openapi())
        async def watch_learn(name: Name, request: Request) -> Json:
            """Teach the cropped frame."""
            given = await read_arguments(request, FrameLabelling)
            return Json(await run(self._find(name).teach, given.label, given.frame))

        @router.put(_ONE + "/crop", response_model=WatchState, openapi_extra=Sides.openapi())
        async def watch_crop(name: Name, request: Request) -> Json:
            """Set the part of the frame that counts. It is kept across restarts."""
            try:
                crop = Crop(**(await read_arguments(request, Sides)).model_dump())
            except ValidationError as error:
                raise InputError(explain(error)) from None
            await run(self._find(name).set_crop, crop)
            return await watch(name)

        @router.delete(_ONE + "/crop", response_model=WatchState)
        async def watch_uncrop(name: Name) -> Json:
            """Use the whole frame."""
            await run(self._find(name).set_crop, None)
            return await watch(name)

    def _add_unsure_routes(self, router: APIRouter) -> None:
        @router.get(_ONE + "/unsure/{id}", response_class=Response, responses=_MEDIA)
        async def unsure(name: Name, id: int) -> Response:
            """Give a frame or sound that waits for a label."""
            waiting = self._find(name).unsure.get(id)
            return Response(waiting.content, headers=_PRIVATE, media_type=waiting.media_type)

        @router.post(_ONE + "/unsure/{id}/learn", response_model=Lesson, openapi_extra=Labelling.openapi())
        async def unsure_learn(name: Name, id: int, request: Request) -> Json:
            """Teach it."""
            given = await read_arguments(request, Labelling)
            return Json(await self._service.run(self._find(name).teach_unsure, id, given.label))

        @router.delete(_ONE + "/unsure/{id}", response_model=schemas.Done)
        async def unsure_dismiss(name: Name, id: int) -> Json:
            """Drop it without a lesson."""
            await self._service.run(self._find(name).dismiss, id)
            return Json(None)

    def _find(self, name: str) -> "Watch":
        if (watch := self._watches.get(check_name(name))) is None:
            raise NotFoundError(f"{quote(name)} is not being watched. That is set on the device: serve --watch CONFIG.")
        return watch

    def _public(self, watch: "Watch") -> WatchState:
        state = watch.state
        return replace(state, problem=state.problem and without_paths(state.problem, self._service.home.folder))

    def _tell(self, state: WatchState) -> None:
        self._service.events.publish("watch", learner=state.name, available=state.available, label=state.label)
        if state.problem and state.problem != self._problems.get(state.name, CONNECTING):
            _log.warning("%s is unavailable. %s", state.name, state.problem)
        self._problems[state.name] = state.problem


class _PoolLearners:
    def __init__(self, service: Service) -> None:
        self._service = service

    def ensure(self, name: str, backbone: str) -> None:
        if not self._service.home.path(name).exists():
            self._service.pool.create(name, {"backbone": backbone})
            self._service.changed(name, "create")

    def borrow(self, name: str) -> AbstractContextManager[Learner]:
        return self._service.pool.borrow(name)

    def changed(self, name: str, verb: str, result: object) -> None:
        self._service.changed(name, verb, result)


class _Metrics(Collector):
    def __init__(self, watches: dict[str, "Watch"]) -> None:
        self._watches = watches

    def collect(self) -> Iterator[Metric]:
        up = GaugeMetricFamily("edge_cl_watch_up", "1 while the source is available.", labels=["learner"])
        seen = CounterMetricFamily("edge_cl_watch_frames", "Frames and sounds from the source.", labels=["learner"])
        judged = CounterMetricFamily("edge_cl_watch_judged", "Those that were embedded.", labels=["learner"])
        for name, watch in self._watches.items():
            up.add_metric([name], watch.state.available)
            seen.add_metric([name], watch.frames_seen)
            judged.add_metric([name], watch.frames_judged)
        yield from (up, seen, judged)
