"""The routes that create, list, read, back up, restore and remove learners."""

import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, BinaryIO
from urllib.parse import quote as percent_encode

import fastapi
from fastapi import APIRouter, Request
from starlette.responses import StreamingResponse

from edge_cl import limits
from edge_cl.backbones import CATALOGUE, open_backbone
from edge_cl.devices import AUTO, load_profile, profile_names
from edge_cl.errors import EdgeCLError, InputError, NotFoundError, StateError, StorageError, quote
from edge_cl.home import Home, check_name
from edge_cl.learner import Learner, backbone_of
from edge_cl.results import Event, Snapshot, Status
from edge_cl.server import schemas
from edge_cl.server.arguments import query_arguments, read_arguments
from edge_cl.server.bodies import chunks, media_type, read_parts
from edge_cl.server.responses import Json, Problem, is_disk_fault, problem
from edge_cl.server.service import Service
from edge_cl.settings import check_settings
from edge_cl.store.database import Database
from edge_cl.store.files import is_learner_file
from edge_cl.types import Kind, Task

PREFIX = "/v1/learners"
Name = Annotated[str, fastapi.Path(description="The learner.", examples=["bins"])]

_ONE = PREFIX + "/{name}"
_TAGS: list[Any] = ["Learners"]
_BUILT_IN = {"backbone": tuple(CATALOGUE), "device": (AUTO, *profile_names())}
_TRANSFER = ".transfer-"
_BACKUP = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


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


def add_routes(router: APIRouter, service: Service) -> None:
    """Add the routes. Those that only read also answer POST, like every other verb."""

    @router.get(PREFIX + "/", include_in_schema=False)
    @router.get(PREFIX, name="list", tags=_TAGS, response_model=list[Listed])
    async def list_learners() -> Json:
        """List the learners, by name."""
        found = await service.run(service.pool.survey)
        return Json([_listed(name, status, service.home) for name, status in found.items()])

    @router.put(
        _ONE,
        tags=_TAGS,
        response_model=Status,
        responses={201: {"model": Status, "description": "The learner is new."}},
        openapi_extra=schemas.Settings.openapi(),
    )
    async def create(name: Name, request: Request) -> Json:
        """Create a learner, or give an existing one these settings. A model's first use downloads it."""
        settings = built_in_settings(await read_arguments(request, schemas.Settings))
        new = await service.run(_create, service, name, settings)
        service.changed(name, "create" if new else "configure")
        return Json(await service.call(name, _public_status), 201 if new else 200)

    @router.api_route(_ONE + "/status", methods=["GET", "POST"], include_in_schema=False)
    @router.get(_ONE, tags=_TAGS, response_model=Status)
    async def status(name: Name) -> Json:
        """Give a learner's settings, and how it is doing."""
        return Json(await service.call(name, _public_status))

    @router.delete(_ONE, tags=_TAGS, response_model=schemas.Done)
    async def delete(name: Name) -> Json:
        """Remove a learner, with its snapshots. This cannot be undone."""
        await service.run(service.pool.delete, name)
        service.changed(name, "delete")
        return Json(None)

    @router.post(_ONE + "/history", include_in_schema=False)
    @router.get(_ONE + "/history", tags=_TAGS, response_model=list[Event], openapi_extra=schemas.History.openapi(True))
    async def history(name: Name, request: Request) -> Json:
        """Give the audit trail, oldest first."""
        given = await read_arguments(request, schemas.History)
        return Json(await service.call(name, lambda learner: learner.history(given.limit)))

    @router.post(_ONE + "/labels", include_in_schema=False)
    @router.get(_ONE + "/labels", tags=["Labels"], response_model=dict[str, int])
    async def labels(name: Name) -> Json:
        """Give each label's number of lessons."""
        return Json(await service.call(name, lambda learner: learner.labels))

    @router.post(_ONE + "/snapshots", include_in_schema=False)
    @router.get(_ONE + "/snapshots", tags=["Take back"], response_model=dict[str, Snapshot])
    async def snapshots(name: Name) -> Json:
        """Give the snapshots, by name."""
        return Json(await service.call(name, lambda learner: learner.snapshots))

    @router.post(_ONE + "/backup", include_in_schema=False)
    @router.get(_ONE + "/backup", tags=_TAGS, response_class=StreamingResponse, responses={200: {"content": _BACKUP}})
    async def backup(name: Name) -> StreamingResponse:
        """Download the whole learner as one portable file."""
        file = await service.call(name, lambda learner: _backup(learner, service.home))
        headers = {
            "Content-Length": str(os.fstat(file.fileno()).st_size),
            "Content-Disposition": f"attachment; filename*=UTF-8''{percent_encode(check_name(name))}.backup",
        }
        return StreamingResponse(_download(file, service), headers=headers, media_type="application/octet-stream")

    @router.post(
        _ONE + "/restore",
        tags=_TAGS,
        response_model=Status,
        openapi_extra=schemas.Restore.openapi(True) | {"requestBody": {"required": True, "content": _BACKUP}},
    )
    async def restore(name: Name, request: Request) -> Json:
        """Upload a backup, which becomes the learner of this name."""
        check_name(name)
        with _scratch_file(service.home) as upload:
            given = await _receive_backup(request, upload)
            await service.run(_restore, service, name, upload, given.replace)
        service.changed(name, "restore")
        return Json(await service.call(name, _public_status))


def built_in_settings(given: schemas.Settings) -> dict[str, Any]:
    """The settings that were given, with no backbone or device that `Learner` would read as a path."""
    settings = {name: value for name, value in given if value is not None}
    for name, known in _BUILT_IN.items():
        if name in settings and settings[name] not in known:
            raise InputError(
                f"There is no {name} {quote(settings[name])}. Use {', '.join(known)}. HTTP takes no path or URL: "
                f"for a {name} of your own, create the learner with the command line."
            )
    return settings


def remove_leftovers(home: Home) -> None:
    """A server that was killed during a backup or restore has left a copy of a learner, which `forget` would miss."""
    for folder in home.folder.glob(f"{_TRANSFER}*"):
        shutil.rmtree(folder, ignore_errors=True)


def _create(service: Service, name: str, settings: dict[str, Any]) -> bool:
    check_settings(settings)  # now, and not after a long download
    if service.home.path(name).exists():
        with suppress(NotFoundError), service.pool.borrow(name) as learner:  # unless it was just deleted
            service.downloads.load(backbone_of(learner))
    elif "backbone" in settings:
        service.downloads.load(open_backbone(settings["backbone"], load_profile(settings.get("device", AUTO))))
    return service.pool.create(name, settings)


def _public_status(learner: Learner) -> Status:
    return _without_folders(learner.status())


def _without_folders(status: Status) -> Status:
    return replace(status, backbone=Path(status.backbone).name, device=Path(status.device).name)


def _listed(name: str, status: Status | EdgeCLError, home: Home) -> Listed:
    if isinstance(status, EdgeCLError):
        return Listed(name, error=problem(status, home.folder))
    return Listed(name, _without_folders(status).backbone, status.kind, status.task, status.lessons, status.labels)


@contextmanager
def _scratch_file(home: Home) -> Iterator[Path]:
    # Not in /tmp, which on a small board is often memory.
    try:
        with tempfile.TemporaryDirectory(prefix=_TRANSFER, dir=home.folder) as folder:
            yield Path(folder, "upload")
    except OSError as error:
        raise StorageError(f"Cannot write a copy of the learner: {error.strerror}. Make room on the disk.") from error


def _backup(learner: Learner, home: Home) -> BinaryIO:
    """The open file outlives its name, so a download that is broken off leaves nothing behind."""
    with _scratch_file(home) as path:
        learner.backup(path)
        return path.open("rb")


async def _download(file: BinaryIO, service: Service) -> AsyncIterator[bytes]:
    with file:
        while chunk := await service.run(file.read, 2**18):
            yield chunk


async def _receive_backup(request: Request, path: Path) -> schemas.Restore:
    with path.open("wb") as file:
        if media_type(request) != "multipart/form-data":
            given = query_arguments(request, schemas.Restore)
            async for chunk in chunks(request, limits.BACKUP_BYTES):
                file.write(chunk)
            return given
        parts = await read_parts(request, limits.BACKUP_BYTES, lambda: file)
        if sum(part.is_file for part in parts) != 1:
            raise InputError("Send the backup as the one part named 'file', or as the raw body.")
        return query_arguments(request, schemas.Restore, [part for part in parts if not part.is_file])


def _restore(service: Service, name: str, upload: Path, overwrite: bool) -> None:
    # A backup's settings are the sender's words too. It may name a path only where the learner has that one already.
    stored = _stored_settings(upload)
    for setting, known in _BUILT_IN.items():
        if setting in stored and stored[setting] not in known:
            present = service.pool.survey().get(check_name(name))
            if stored[setting] != getattr(present, setting, None):
                raise InputError(
                    f"This backup needs a {setting} that is not built in, and HTTP takes no path. "
                    "Restore it on the device, with `edge-cl restore` and a name that is not in use."
                )
    service.pool.restore(name, upload, overwrite)


def _stored_settings(upload: Path) -> dict[str, Any]:
    """Empty if the file is no backup, which `Learner.restore` will explain."""
    try:
        if is_learner_file(upload):
            with closing(Database(upload)) as database:
                settings = database.get("settings")
            return settings if isinstance(settings, dict) else {}
    except StateError as error:
        if is_disk_fault(error):
            raise
    return {}
