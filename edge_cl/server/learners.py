"""The routes that create, list, read, reteach and remove learners."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import fastapi
from fastapi import APIRouter, Request
from pydantic import Field

from edge_cl.backbones import open_backbone
from edge_cl.devices import AUTO, load_profile
from edge_cl.errors import EdgeCLError, NotFoundError
from edge_cl.learner import Learner
from edge_cl.results import Imported, Snapshot, Status
from edge_cl.server import schemas
from edge_cl.server.arguments import check_built_in
from edge_cl.server.requests import read_arguments
from edge_cl.server.responses import Json, Problem, problem
from edge_cl.server.service import Service
from edge_cl.settings import check_settings
from edge_cl.types import Kind, Task

PREFIX = "/v1/learners"
ONE = PREFIX + "/{name}"
TAGS: list[Any] = ["Learners"]
Name = Annotated[str, fastapi.Path(description="The learner.", examples=["bins"])]


@dataclass(frozen=True, slots=True)
class Listed:
    """One learner of the list. One that cannot be opened has only `name` and `error`."""

    name: str
    backbone: str | None = None
    kind: Kind | None = None
    task: Task | None = None
    lessons: int | None = None
    labels: dict[str, int] | None = None
    error: Problem | None = None


class _Reteach(schemas.Settings):  # type: ignore[misc, valid-type]
    name: str = Field(description="The new learner.")


def add_routes(router: APIRouter, service: Service) -> None:
    """Add the routes. Those that only read also answer POST, like every other verb."""

    @router.get(PREFIX + "/", include_in_schema=False)
    @router.get(PREFIX, name="list", tags=TAGS, response_model=list[Listed])
    async def list_learners() -> Json:
        """List the learners, by name."""
        found = await service.run(service.pool.survey)
        return Json([_listed(name, status) for name, status in found.items()])

    @router.put(
        ONE,
        tags=TAGS,
        response_model=Status,
        responses={201: {"model": Status, "description": "The learner is new."}},
        openapi_extra=schemas.Settings.openapi(),
    )
    async def create(name: Name, request: Request) -> Json:
        """Create a learner, or give an existing one these settings. A model's first use downloads it."""
        settings = check_built_in((await read_arguments(request, schemas.Settings)).given())
        new = await service.run(
            _create, service, name, settings, learner=name, slow=not service.home.path(name).exists()
        )
        service.changed(name, "create" if new else "configure")
        return Json(await service.call(name, public_status), 201 if new else 200)

    @router.api_route(ONE + "/status", methods=["GET", "POST"], include_in_schema=False)
    @router.get(ONE, tags=TAGS, response_model=Status)
    async def status(name: Name) -> Json:
        """Give a learner's settings, and how it is doing."""
        return Json(await service.call(name, public_status))

    @router.delete(ONE, tags=TAGS, response_model=schemas.Done)
    async def delete(name: Name) -> Json:
        """Remove a learner, with its snapshots. This cannot be undone."""
        await service.run(service.pool.delete, name, learner=name, slow=True)
        service.changed(name, "delete")
        return Json(None)

    @router.post(
        ONE + "/reteach", tags=TAGS, status_code=201, response_model=Imported, openapi_extra=_Reteach.openapi()
    )
    async def reteach(name: Name, request: Request) -> Json:
        """Make a new learner from this one's kept samples, with these settings changed."""
        settings = check_built_in((await read_arguments(request, _Reteach)).given())
        new_name = settings.pop("name")
        imported = await service.run(_reteach, service, name, new_name, settings, learner=name, slow=True)
        service.changed(new_name, "create", imported)
        return Json(imported, 201)

    @router.post(ONE + "/labels", include_in_schema=False)
    @router.get(ONE + "/labels", tags=["Labels"], response_model=dict[str, int])
    async def labels(name: Name) -> Json:
        """Give each label's number of lessons."""
        return Json(await service.call(name, lambda learner: learner.labels))

    @router.post(ONE + "/snapshots", include_in_schema=False)
    @router.get(ONE + "/snapshots", tags=["Take back"], response_model=dict[str, Snapshot])
    async def snapshots(name: Name) -> Json:
        """Give the snapshots, by name."""
        return Json(await service.call(name, lambda learner: learner.snapshots))


def _create(service: Service, name: str, settings: dict[str, Any]) -> bool:
    check_settings(settings)  # now, and not after a long download
    if service.home.path(name).exists():
        with suppress(NotFoundError), service.pool.borrow(name) as learner:  # unless it was just deleted
            service.downloads.load(learner.backbone)
    else:
        _load_backbone(service, settings)
    return service.pool.create(name, settings)


def _reteach(service: Service, name: str, new_name: str, settings: dict[str, Any]) -> Imported:
    check_settings(settings)
    _load_backbone(service, settings)
    return service.pool.reteach(name, new_name, settings)


def _load_backbone(service: Service, settings: dict[str, Any]) -> None:
    if "backbone" in settings:
        service.downloads.load(open_backbone(settings["backbone"], load_profile(settings.get("device", AUTO))))


def public_status(learner: Learner) -> Status:
    """Its status, with a model folder or device file given by its name alone."""
    status = learner.status()
    return replace(status, backbone=Path(status.backbone).name, device=Path(status.device).name)


def _listed(name: str, status: Status | EdgeCLError) -> Listed:
    if isinstance(status, EdgeCLError):
        return Listed(name, error=problem(status))
    return Listed(name, Path(status.backbone).name, status.kind, status.task, status.lessons, status.labels)
