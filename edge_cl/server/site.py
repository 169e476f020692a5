"""The routes of the server itself: the page, health, metrics, events and backbones."""

import mimetypes
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from fastapi import APIRouter, FastAPI
from prometheus_client import generate_latest
from starlette.responses import FileResponse, PlainTextResponse, Response, StreamingResponse
from starlette.staticfiles import StaticFiles

from edge_cl.server.downloads import Offered
from edge_cl.server.responses import Json
from edge_cl.server.service import Service

_PAGE = Path(__file__).with_name("page")
_FRONT_FILES = {"/": "index.html", "/docs": "reference.html", "/favicon.ico": "icon.svg"}
_MEDIA_TYPES = {".css": "text/css", ".html": "text/html", ".js": "text/javascript", ".svg": "image/svg+xml"}
_TAGS: list[Any] = ["Server"]
_EVENT_STREAM = "text/event-stream"


@dataclass(frozen=True, slots=True)
class Health:
    """The server is answering."""

    status: Literal["ok"]
    version: str
    token_required: bool
    home_assistant: bool


def add_routes(router: APIRouter, service: Service, health: Health) -> None:
    """Add the routes that concern no one learner."""

    @router.head("/healthz", include_in_schema=False)
    @router.get("/healthz", tags=_TAGS, response_model=Health, openapi_extra={"security": []})
    async def healthz() -> Json:
        """Say that the server is answering. This needs no token."""
        return Json(health)

    @router.get("/metrics", tags=_TAGS, response_class=PlainTextResponse)
    async def metrics() -> Response:
        """Give metrics in Prometheus's text format."""
        text = await service.run(generate_latest, service.metrics.registry)
        return Response(text, media_type="text/plain; version=0.0.4")

    @router.get("/v1/backbones", tags=_TAGS, response_model=list[Offered])
    async def backbones() -> Json:
        """List the built-in backbones, with whether each is cached and how its download is going."""
        return Json(service.downloads.offered())

    @router.get(
        "/v1/events",
        tags=_TAGS,
        response_class=StreamingResponse,
        responses={200: {"content": {_EVENT_STREAM: {"schema": {"type": "string"}}}}},
    )
    async def events() -> StreamingResponse:
        """Stream server-sent events. Each is JSON whose `type` is ready, changed, alarm, download or watch."""
        return StreamingResponse(service.events.stream(), media_type=_EVENT_STREAM, headers={"X-Accel-Buffering": "no"})


def add_page(app: FastAPI) -> None:
    """Serve the page's files."""
    # Windows' registry may call a script plain text, which a browser refuses to run.
    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)

    def add_front_file(path: str, name: str) -> None:
        @app.api_route(path, methods=["GET", "HEAD"], name="page", include_in_schema=False)
        async def front_file() -> FileResponse:
            return FileResponse(_PAGE / name)

    for path, name in _FRONT_FILES.items():
        add_front_file(path, name)
    app.mount("/page", StaticFiles(directory=_PAGE), name="page")
