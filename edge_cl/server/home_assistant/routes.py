"""The routes through which the page chooses among Home Assistant's cameras. They take an entity's id, never a URL."""

import asyncio
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Path, Request
from pydantic import Field
from starlette.responses import Response

from edge_cl.errors import NotFoundError, StateError, quote
from edge_cl.home import check_name
from edge_cl.server.home_assistant.choices import Choices
from edge_cl.server.home_assistant.supervisor import Supervisor, no_such_camera
from edge_cl.server.learners import Name
from edge_cl.server.requests import read_arguments
from edge_cl.server.responses import Json
from edge_cl.server.schemas import Arguments, Done
from edge_cl.server.service import Service

_WATCH = "/v1/cameras/{entity}/watches/{name}"
_NO_BROKER = (
    "No MQTT broker was found, so Home Assistant gets no sensors yet. Install and start the Mosquitto broker app, "
    "and accept the MQTT integration that Home Assistant then offers."
)
_Entity = Annotated[str, Path(examples=["camera.garage"])]


class Choice(Arguments):
    """How the camera is watched."""

    fps: float = Field(1.0, description="Pictures a second. Home Assistant fetches each one from the camera.")
    unit: str | None = Field(None, description="Of a learner of numbers.")


@dataclass(frozen=True, slots=True)
class Camera:
    """A camera entity, and the watches that read it."""

    entity: str
    name: str
    available: bool
    watches: list[str]


@dataclass(frozen=True, slots=True)
class Cameras:
    """All of them, by name. `broker_problem` says what to do while there is no broker."""

    cameras: list[Camera]
    broker_problem: str | None


def make_router(service: Service, supervisor: Supervisor, choices: Choices) -> APIRouter:
    router = APIRouter(tags=["Cameras"])

    async def list_cameras() -> list[Camera]:
        states = {state["entity_id"]: state for state in await asyncio.to_thread(supervisor.cameras)}
        found, chosen = [], choices.cameras
        # A watched camera that Home Assistant no longer has stays in the list, so that its watch can be ended.
        for entity in states.keys() | {choice["camera"] for choice in chosen.values()}:
            state = states.get(entity, {"state": "unavailable", "attributes": {}})
            name = str(state["attributes"].get("friendly_name") or entity)
            watches = [watch for watch, choice in chosen.items() if choice["camera"] == entity]
            found.append(Camera(entity, name, state["state"] != "unavailable", watches))
        return sorted(found, key=lambda camera: (camera.name.casefold(), camera.entity))

    @router.get("/v1/cameras", response_model=Cameras)
    async def cameras() -> Json:
        """List Home Assistant's cameras."""
        return Json(Cameras(await list_cameras(), None if choices.broker else _NO_BROKER))

    @router.get("/v1/cameras/{entity}/frame", response_class=Response, responses={200: {"content": {"image/*": {}}}})
    async def camera_frame(entity: _Entity) -> Response:
        """Give a small picture of what a camera sees."""
        # Not on the service's threads: a camera that is off takes seconds to say so.
        content, media_type = await asyncio.to_thread(supervisor.preview, entity)
        return Response(content, media_type=media_type)

    @router.put(_WATCH, response_model=Done, openapi_extra=Choice.openapi())
    async def camera_watch(entity: _Entity, name: Name, request: Request) -> Json:
        """Watch a camera with this learner, from now on and at every start. The learner is created if it is new."""
        name, given = check_name(name), await read_arguments(request, Choice)
        if all(camera.entity != entity for camera in await list_cameras()):
            raise no_such_camera(entity)
        if service.home.path(name).exists() and await service.call(name, lambda learner: learner.kind) != "picture":
            raise StateError(f"The learner {quote(name)} does not take pictures. Choose another name.")
        await service.run(choices.change, name, {"camera": entity, **given.model_dump(exclude_none=True)}, slow=True)
        return Json(None)

    @router.delete(_WATCH, response_model=Done)
    async def camera_unwatch(entity: _Entity, name: Name) -> Json:
        """End a watch, and remove its entities. Its learner and its history stay."""
        name = check_name(name)
        if choices.cameras.get(name, {}).get("camera") != entity:
            raise NotFoundError(f"{quote(name)} does not watch {quote(entity)}. GET /v1/cameras lists the watches.")
        await service.run(choices.change, name, None, slow=True)
        return Json(None)

    return router
