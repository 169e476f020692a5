"""The routes that give or take a file. It passes through the home folder, as /tmp is often memory on a small board."""

import os
import re
import zipfile
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO, Literal
from urllib.parse import quote as percent_encode

from fastapi import APIRouter, Request
from pydantic import Field
from starlette.responses import Response, StreamingResponse

from edge_cl import limits
from edge_cl.errors import InputError, StateError, StorageError
from edge_cl.home import Home, check_name
from edge_cl.learner import Learner
from edge_cl.results import Merged, Status
from edge_cl.server.arguments import BUILT_IN
from edge_cl.server.learners import ONE, TAGS, Name, public_status
from edge_cl.server.requests import is_multipart, query_arguments, read_arguments
from edge_cl.server.responses import Json, encode, is_disk_fault
from edge_cl.server.schemas import FILE_CONTENT, TAKES_FILE, Arguments
from edge_cl.server.service import Service
from edge_cl.server.uploads import U, Upload, receive_file
from edge_cl.store.database import Database
from edge_cl.store.files import is_learner_file, scratch

_ARGUMENTS_BYTES = 4096
_GIVES_FILE: dict[str, Any] = {"response_class": StreamingResponse, "responses": {200: {"content": FILE_CONTENT}}}
_MAY_TAKE_FILE = {"requestBody": {"content": FILE_CONTENT}}
_SAMPLE_TYPES = re.compile(r"image/(jpeg|png)|audio/\w+|application/json|text/plain(; charset=utf-8)?")


class _Restore(Upload):
    replace: bool = False


class _Merge(Upload):
    other: str | None = Field(None, description="A learner of this server, in place of a file.")
    cautious: bool = Field(False, description="Whether to leave out what contradicts this learner.")


class _Freeze(Arguments):
    format: Literal["onnx", "tflite", "frigate"] = "onnx"
    labelmap: bool = Field(False, description="Whether to send a zip that also has labelmap.txt, as `frigate` does.")
    described: bool = Field(False, description="Whether a line of JSON, the Python result, comes before the model.")


class _Sample(Arguments):
    id: str = Field(description="The lesson.")


def add_routes(router: APIRouter, service: Service) -> None:
    @router.post(ONE + "/backup", include_in_schema=False)
    @router.get(ONE + "/backup", tags=TAGS, **_GIVES_FILE)
    async def backup(name: Name) -> StreamingResponse:
        """Download the whole learner as one portable file."""
        return await _download(service, name, "backup", Learner.backup)

    @router.post(ONE + "/restore", tags=TAGS, response_model=Status, openapi_extra=_Restore.openapi(True) | TAKES_FILE)
    async def restore(name: Name, request: Request) -> Json:
        """Upload a backup, which becomes the learner of this name."""
        check_name(name)
        with _scratch_file(service.home, "upload") as upload:
            given = await _receive(service, request, _Restore, upload)
            await service.run(_restore, service, name, upload, given.replace, learner=name, slow=True)
        service.changed(name, "restore")
        return Json(await service.call(name, public_status))

    @router.post(ONE + "/share", include_in_schema=False)
    @router.get(ONE + "/share", tags=TAGS, **_GIVES_FILE)
    async def share(name: Name) -> StreamingResponse:
        """Download what the learner knows, without samples or history, for another to merge."""
        return await _download(service, name, "knowledge", Learner.share)

    @router.post(ONE + "/merge", tags=TAGS, response_model=Merged, openapi_extra=_Merge.openapi(True) | _MAY_TAKE_FILE)
    async def merge(name: Name, request: Request) -> Json:
        """Add what another learner knows: an uploaded backup or shared file, or the `other` of this server."""
        with _scratch_file(service.home, "upload") as upload:
            given = await _receive(service, request, _Merge, upload)
            # Only its length tells arguments from a file, and a proxy may send a body without declaring that.
            if not is_multipart(request) and upload.stat().st_size < _ARGUMENTS_BYTES:
                given = query_arguments(request, _Merge, upload.read_bytes())
                upload.write_bytes(b"".join(given.file))
            if bool(upload.stat().st_size) == (given.other is not None):
                raise InputError("Send either the other learner's file, or its name on this server as 'other'.")
            if given.other is not None:
                await service.call(given.other, lambda other: other.share(upload))
            merged = await service.call(name, lambda learner: learner.merge(upload, given.cautious), slow=True)
        if merged.snapshot:
            service.changed(name, "merge")
        return Json(merged)

    @router.post(ONE + "/freeze", include_in_schema=False)
    @router.get(ONE + "/freeze", tags=TAGS, openapi_extra=_Freeze.openapi(True), **_GIVES_FILE)
    async def freeze(name: Name, request: Request) -> StreamingResponse:
        """Download the learner as one model file that runs without edge-cl."""
        given = await read_arguments(request, _Freeze)
        for_frigate = given.format == "frigate"
        is_zip = (for_frigate or given.labelmap) and not given.described

        def write(learner: Learner, path: Path) -> None:
            service.downloads.load(learner.backbone)
            target = path.parent if for_frigate else path.with_name(f"model.{given.format}")
            frozen = learner.freeze(target, frigate=for_frigate, labelmap=is_zip)
            model = Path(frozen.path)
            if given.described:
                path.write_bytes(encode(replace(frozen, path=model.name)) + b"\n" + model.read_bytes())
            elif is_zip:
                with zipfile.ZipFile(path, "w") as archive:
                    for file in model, model.with_name("labelmap.txt"):
                        archive.write(file, file.name)
            else:
                model.rename(path)

        return await _download(service, name, "zip" if is_zip else given.format, write, slow=True)

    @router.post(ONE + "/sample", include_in_schema=False)
    @router.get(
        ONE + "/sample",
        tags=["Review"],
        response_class=Response,
        responses={200: {"content": {"*/*": {}}}},
        openapi_extra=_Sample.openapi(True),
    )
    async def sample(name: Name, request: Request) -> Response:
        """Give the small copy that is kept of a lesson's sample: a JPEG, a FLAC, text or JSON."""
        given = await read_arguments(request, _Sample)
        kept = await service.call(name, lambda learner: learner.sample(given.id))
        # An uploaded backup can say anything, and no sample may become a page of this site.
        return Response(kept.content, media_type=kept.media_type if _SAMPLE_TYPES.fullmatch(kept.media_type) else None)


@contextmanager
def _scratch_file(home: Home, name: str) -> Iterator[Path]:
    try:
        with scratch(home.folder) as folder:
            yield folder / name
    except OSError as error:
        raise StorageError(f"Cannot write a copy of the learner: {error.strerror}. Make room on the disk.") from error


async def _download(
    service: Service, name: str, suffix: str, write: Callable[[Learner, Path], None], slow: bool = False
) -> StreamingResponse:
    """Send the file that `write` makes."""

    def written(learner: Learner) -> BinaryIO:
        # The open file outlives its name, so a download that is broken off leaves nothing behind.
        with _scratch_file(service.home, f"download.{suffix}") as path:
            write(learner, path)
            return path.open("rb")

    async def content() -> AsyncIterator[bytes]:
        with file:
            while chunk := await service.run(file.read, 2**18):
                yield chunk

    file = await service.call(name, written, slow)
    headers = {
        "Content-Length": str(os.fstat(file.fileno()).st_size),
        "Content-Disposition": f"attachment; filename*=UTF-8''{percent_encode(check_name(name))}.{suffix}",
    }
    return StreamingResponse(content(), headers=headers, media_type="application/octet-stream")


async def _receive(service: Service, request: Request, model: type[U], path: Path) -> U:
    with path.open("wb") as file:
        return await receive_file(service, request, model, file, limits.BACKUP_BYTES)


def _restore(service: Service, name: str, upload: Path, overwrite: bool) -> None:
    # A backup's settings are the sender's words too. It may name a path only where the learner has that one already.
    stored = _stored_settings(upload)
    for setting, known in BUILT_IN.items():
        if setting in stored and stored[setting] not in known:
            present = service.pool.survey().get(check_name(name))
            if stored[setting] != getattr(present, setting, None):
                raise InputError(
                    f"This backup needs a {setting} that is not built in, and HTTP takes no path. "
                    "Restore it on the device, with `edge-cl restore` and a name that is not in use."
                )
    service.pool.restore(name, upload, overwrite or check_name(name) in service.stand_ins)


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
