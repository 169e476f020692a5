"""The routes through which the page shows and teaches watches."""

from collections.abc import Callable
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

from fastapi import APIRouter, Request
from pydantic import Field
from starlette.responses import Response

from edge_cl import limits
from edge_cl.errors import InputError, NotFoundError, quote
from edge_cl.home import check_name
from edge_cl.regions import Box, Effect
from edge_cl.results import Lesson
from edge_cl.server.learners import Name
from edge_cl.server.requests import query_arguments, read_arguments
from edge_cl.server.responses import Json
from edge_cl.server.schemas import Arguments, Done
from edge_cl.server.service import Service
from edge_cl.sources.state import Condition, WatchState
from edge_cl.sources.timeline import Choice, Overview, reading, write_csv
from edge_cl.types import Label

if TYPE_CHECKING:
    from edge_cl.sources.station import Post

T = TypeVar("T")

_ONE = "/v1/watches/{name}"
_MEDIA: dict[int | str, dict[str, Any]] = {
    200: {"content": {"image/jpeg": {}, "audio/wav": {}, "application/json": {}}}
}
_Time = Annotated[float, Field(allow_inf_nan=False)]


class Sides(Arguments):
    """The crop, as shares of the whole frame's width and height, and then turned clockwise by `angle` degrees."""

    left: float
    top: float
    right: float
    bottom: float
    angle: float = 0


class Boxes(Arguments):
    """A crop and regions."""

    crop: Box | list[float] | None = None
    regions: dict[str, Box | list[float]] | None = None


class NewLayout(Boxes):
    """What is left out stays as it is. An empty object removes the crop, or all regions."""

    expect: Boxes | None = Field(None, description="Change nothing unless the learner has just these now.")
    group: str | None = None
    preview: bool = Field(False, description="Only say what it would mean.")


class Labelling(Arguments):
    """The label of the sample, or its number."""

    label: str | float | None = None
    unknown: bool = Field(False, description="In place of `label`: it is none of the labels.")
    id: str | None = Field(None, description="With the same id, a repeat counts once.")
    group: str | None = None

    def lesson(self) -> Label | None:
        if self.unknown == (self.label is not None):
            raise InputError("Give either a 'label', or unknown=true for a sample that is none of the labels.")
        return self.label


class FrameLabelling(Labelling):
    """The label of a frame, or of one region of it."""

    frame: int | None = Field(None, description="The X-Frame of one that was fetched; else the current one.")
    region: str | None = None


class ManyLabelling(Labelling):
    """One label for several waiting samples."""

    ids: list[int] = Field(min_length=1, max_length=limits.UNSURE_SAMPLES + limits.REGIONS)


class Period(Arguments):
    """Times are in seconds since 1970."""

    since: _Time | None = None
    until: _Time | None = None
    region: str | None = None
    state: Condition | None = None
    label: str | None = None
    limit: int = Field(limits.STATES_PER_REGION, ge=1, le=4 * limits.STATES_PER_REGION, description="CSV has all.")
    points: int = Field(500, ge=1, le=limits.STATES_PER_REGION, description="The most of a line of numbers.")
    format: Literal["json", "csv"] = "json"

    def choice(self) -> Choice:
        return Choice(self.since, self.until, self.region, self.state, self.label)


class Enlarging(Arguments):
    """Which picture of a waiting region."""

    whole: bool = Field(False, description="The whole frame, in place of the part that was judged.")


@dataclass(frozen=True, slots=True)
class Watches:
    """All of them, and the commands that change them on the device."""

    watches: list[WatchState]
    add_command: str = "edge-cl add-source NAME SOURCE"
    remove_command: str = "edge-cl remove-source NAME"


@dataclass(frozen=True, slots=True)
class Lessons:
    """One for each sample."""

    lessons: list[Lesson]


def make_router(service: Service, posts: Callable[[], dict[str, "Post"]]) -> APIRouter:
    router = APIRouter(tags=["Watches"])

    def find(name: str) -> "Post":
        if (post := posts().get(check_name(name))) is None:
            raise NotFoundError(f"{quote(name)} is not being watched. That is set on the device: edge-cl add-source.")
        return post

    async def run(name: str, work: Callable[..., T], *arguments: object) -> T:
        return await service.run(work, *arguments, learner=name)

    @router.get("/v1/watches", response_model=Watches)
    async def watches() -> Json:
        """List what this device watches."""
        return Json(Watches([post.state for post in posts().values()]))

    @router.get(_ONE, response_model=WatchState)
    async def watch(name: Name) -> Json:
        """Give what a watch makes of its source now."""
        return Json(find(name).state)

    @router.get(_ONE + "/frame", response_class=Response, responses=_MEDIA)
    async def watch_frame(name: Name) -> Response:
        """Give the whole current frame, or the last sound or reading. The header X-Frame has its number."""
        frame = await service.run(find(name).teacher.show)
        headers = {"X-Frame": str(frame.number), "X-Time": str(frame.time)}
        return Response(frame.file.content, headers=headers, media_type=frame.file.media_type)

    @router.post(_ONE + "/learn", response_model=Lesson, openapi_extra=FrameLabelling.openapi())
    async def watch_learn(name: Name, request: Request) -> Json:
        """Teach the frame, as it is read through the crop or the region."""
        given, teach = await read_arguments(request, FrameLabelling), find(name).teacher.teach
        return Json(await run(name, teach, given.lesson(), given.frame, given.region, given.id, given.group))

    @router.post(_ONE + "/layout", response_model=Effect, openapi_extra=NewLayout.openapi())
    async def watch_layout(name: Name, request: Request) -> Json:
        """Set the learner's crop or regions, and say what that means for its lessons."""
        given = await read_arguments(request, NewLayout)
        settings = {"crop": given.crop, "regions": given.regions}
        expect = given.expect.model_dump() if given.expect else None
        set_layout = find(name).teacher.set_layout
        return Json(await run(name, set_layout, settings, given.preview, given.group, expect))

    @router.put(_ONE + "/crop", response_model=WatchState, openapi_extra=Sides.openapi())
    async def watch_crop(name: Name, request: Request) -> Json:
        """Set the part of the frame that counts."""
        crop = (await read_arguments(request, Sides)).model_dump()
        await run(name, find(name).teacher.set_layout, {"crop": crop})
        return await watch(name)

    @router.delete(_ONE + "/crop", response_model=WatchState)
    async def watch_uncrop(name: Name) -> Json:
        """Use the whole frame."""
        await run(name, find(name).teacher.set_layout, {"crop": {}})
        return await watch(name)

    @router.get(
        _ONE + "/history",
        response_model=Overview,
        responses={200: {"content": {"text/csv": {}}}},
        openapi_extra=Period.openapi(in_query=True),
    )
    async def watch_history(name: Name, request: Request) -> Response:
        """Give the spans that overlap a period, their totals by state, and a number's line."""
        given, watched = query_arguments(request, Period), find(name).watch.name
        return await service.run(_history, service.home.path(watched), given)

    @router.post(_ONE + "/retry", response_model=Done)
    async def watch_retry(name: Name) -> Json:
        """Try a source that has failed now, such as a camera that refused its login."""
        find(name).retry()
        return Json(None)

    @router.post(_ONE + "/unsure/learn", response_model=Lessons, openapi_extra=ManyLabelling.openapi())
    async def unsure_learn_many(name: Name, request: Request) -> Json:
        """Teach several samples that wait for a label, as one group."""
        given, teach = await read_arguments(request, ManyLabelling), find(name).teacher.teach_unsure
        return Json(Lessons(await run(name, teach, given.ids, given.lesson(), given.id, given.group)))

    @router.get(
        _ONE + "/unsure/{unsure}",
        response_class=Response,
        responses=_MEDIA,
        openapi_extra=Enlarging.openapi(in_query=True),
    )
    async def unsure(name: Name, unsure: int, request: Request) -> Response:
        """Give one of them."""
        whole = query_arguments(request, Enlarging).whole
        file = await service.run(find(name).teacher.show_unsure, unsure, whole)
        return Response(file.content, media_type=file.media_type)

    @router.post(_ONE + "/unsure/{unsure}/learn", response_model=Lesson, openapi_extra=Labelling.openapi())
    async def unsure_learn(name: Name, unsure: int, request: Request) -> Json:
        """Teach it. If that lesson is undone, it waits again."""
        given, teach = await read_arguments(request, Labelling), find(name).teacher.teach_unsure
        return Json((await run(name, teach, [unsure], given.lesson(), given.id, given.group))[0])

    @router.delete(_ONE + "/unsure/{unsure}", response_model=Done)
    async def unsure_dismiss(name: Name, unsure: int) -> Json:
        """Drop it without a lesson."""
        return Json(await run(name, find(name).teacher.dismiss, unsure))

    return router


def _history(learner: Path, given: Period) -> Response:
    with reading(learner, given.choice(), is_running=True) as timeline:
        if given.format == "json":
            return Json(timeline.overview(given.limit, given.points))
        limit = given.limit if "limit" in given.model_fields_set else None
        write_csv(file := StringIO(), timeline.spans(limit), timeline.has_numbers())
    return Response(file.getvalue(), headers={"Content-Disposition": "attachment"}, media_type="text/csv")
