"""Dropped files are uploaded as they are, read as `edge-cl learn` would read them, and taught a step at a time."""

import asyncio
import io
import secrets
import shutil
import tempfile
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import PurePosixPath
from typing import IO, Annotated, Any, Literal, cast

from fastapi import APIRouter, Request
from pydantic import Field

from edge_cl import limits
from edge_cl.arguments import check_group, import_group
from edge_cl.datasets.bundles import Member
from edge_cl.datasets.folders import walk
from edge_cl.datasets.items import Data, Item
from edge_cl.datasets.paths import read_data
from edge_cl.errors import EdgeCLError, NotFoundError, StateError, StorageError
from edge_cl.home import check_name
from edge_cl.importing import Import, Skips, preview, reading_for
from edge_cl.kinds.files import sniff
from edge_cl.learner import Learner
from edge_cl.results import FilesTaught, Imported, Status, Understood
from edge_cl.server.learners import ONE, Name
from edge_cl.server.requests import chunks, query_arguments, read_arguments
from edge_cl.server.responses import Json, RefusedError
from edge_cl.server.schemas import FILE_CONTENT, Arguments, Done
from edge_cl.server.service import Service

_STEP_SECONDS = 1.0
_EVENTS_A_STEP = 4_000
_FREE_BYTES = 256 * 2**20  # stay free on the disk, for the learners
_ALL, _ONE = ONE + "/imports", ONE + "/imports/{id}"
_TAGS: list[Any] = ["Teach"]


class _File(Arguments):
    name: str = Field(min_length=1, max_length=1_000, description="Its folders and name, as they were dropped.")


class _Options(Arguments):
    folder: str | None = Field(None, description="Read only this part of what was uploaded.")
    label: str | float | bool | None = None
    label_level: Annotated[int, Field(ge=0)] | None = None
    label_column: str | None = None
    exact_labels: bool | None = None
    text_column: str | None = None
    ignore_columns: list[str] | None = None
    keep_columns: list[str] | None = None
    lines: bool | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    header_line: Annotated[int, Field(ge=0)] | None = None
    window: Annotated[int, Field(ge=2)] | None = None
    stride: Annotated[int, Field(ge=1, le=2**31)] | None = None


class _Teach(_Options):
    group: str | None = None
    region: str | None = None


@dataclass(frozen=True, slots=True)
class Begun:
    id: str


@dataclass(frozen=True, slots=True)
class Uploaded:
    files: int


class _Part(io.RawIOBase):
    """One uploaded file, within the one that holds them all."""

    def __init__(self, whole: IO[bytes], start: int, size: int) -> None:
        self._whole, self._start, self.size, self._place = whole, start, size, 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._place = max(0, offset + (0, self._place, self.size)[whence])
        return self._place

    def read(self, most: int = -1) -> bytes:
        left = max(0, self.size - self._place)
        self._whole.seek(self._start + self._place)
        content = self._whole.read(left if most < 0 else min(most, left))
        self._place += len(content)
        return content


class _Upload:
    """The files lie in one that has no name, so nothing of them outlives the server, even if it is killed."""

    def __init__(self, learner: str, file: IO[bytes]) -> None:
        self.learner, self.file, self.root, self.names = (
            learner,
            file,
            Member(PurePosixPath(), called="The upload"),
            set[str](),
        )
        self.turn, self.expiry = asyncio.Lock(), cast(asyncio.TimerHandle | None, None)
        self.job: _Job | None = None

    def read(self, options: _Options, status: Status) -> Data:
        """Tables and archives that were dropped by themselves are read so; all else is read as one folder."""
        given = options.given() | {"label": None if options.label is None else str(options.label)}
        top = self.root.joinpath(*PurePosixPath(options.folder or "").parts)
        inside = dict(walk(top))
        are_loose = all(len(place) == 1 for place in inside) and top is self.root
        are_named = any(sniff(b"", file.suffix) or file.suffix in (".txt", ".labels") for file in inside.values())
        by_themselves = inside and are_loose and (len(inside) == 1 or not are_named)
        return read_data(list(inside.values()) if by_themselves else [top], reading_for(given, status))


class _Job:
    """One pass over an upload, which goes on where it was after an error."""

    def __init__(self, upload: _Upload, options: _Teach, learner: Learner) -> None:
        self._read = partial(upload.read, options, learner.status())
        self._data: Data | None = self._read()
        self._total, self._done = self._data.total, False
        self.taught = Import(learner, Skips(), check_group(options.group) or import_group(), options.region)
        self._next = self._seen = 0
        """The places of the next item to teach, and of the first that has not been looked at."""
        self._renamed: dict[Any, Any] = {}
        self._last_event = max((event.number for event in learner.history(1)), default=0)

    def step(self, learner: Learner) -> FilesTaught:
        taught, places = self.taught, list[int]()
        taught.learner = learner
        self._follow_renames(learner)
        data, self._data = self._data or self._resumed(), None
        try:
            if not self._done:
                taught.teach(self._items(data, places))
        except EdgeCLError as error:  # the reader is ahead of the learner, and so must begin again
            reached = error.imported.lessons + len(error.imported.skipped) if error.imported else 0
            self._next, self._done = (*places, self._next)[reached], False
            raise type(error)(error.cause_text or str(error)) from error
        self._data = data
        return taught.result(self._seen if self._done else self._total and max(self._total, self._seen), self._done)

    def _resumed(self) -> Data:
        data = self._read()
        return replace(data, items=islice(data.items, self._next, None))

    def _items(self, data: Data, places: list[int]) -> Iterator[Item]:
        deadline = time.monotonic() + _STEP_SECONDS
        for item in data:
            place, self._next = self._next, self._next + 1
            if not item.problem:
                places.append(place)
                yield item._replace(label=self._renamed.get(item.label, item.label))
            elif place >= self._seen:
                self.taught.skips.add(item.origin, item.problem)
            self._seen = max(self._seen, self._next)
            if time.monotonic() > deadline:
                return
        self._done = True

    def _follow_renames(self, learner: Learner) -> None:
        for event in learner.history(_EVENTS_A_STEP):
            if event.number > self._last_event and event.kind in ("rename", "merge_labels") and not event.undone:
                self._last_event, new = event.number, event.detail["new"]
                earlier = {old: new if name == event.label else name for old, name in self._renamed.items()}
                self._renamed = {event.label: new} | earlier


def add_routes(router: APIRouter, service: Service) -> None:
    uploads: dict[str, _Upload] = {}

    def drop(id: str) -> None:
        if upload := uploads.pop(id, None):
            upload.file.close()

    @asynccontextmanager
    async def borrowed(name: str, id: str) -> AsyncIterator[_Upload]:
        upload = uploads.get(id)
        async with upload.turn if upload else asyncio.Lock():
            if not upload or id not in uploads or upload.learner != check_name(name):
                raise NotFoundError("These files are no longer on the device. Drop them again.")
            if upload.expiry:
                upload.expiry.cancel()
            try:
                yield upload
            finally:
                upload.expiry = asyncio.get_running_loop().call_later(limits.IMPORT_IDLE_SECONDS, drop, id)

    @router.post(_ALL, tags=_TAGS, response_model=Begun)
    async def begin_import(name: Name) -> Json:
        """Begin to upload files, to be read as `edge-cl learn` reads them. The oldest idle import may make way."""
        await service.call(name, lambda learner: None)
        if len(uploads) >= limits.IMPORTS:
            idle = [id for id, upload in uploads.items() if upload.expiry and not upload.turn.locked()]
            if not idle:
                raise StateError("The device is busy with other imports. Try again when one is done.")
            drop(min(idle, key=lambda id: cast(asyncio.TimerHandle, uploads[id].expiry).when()))
        id = secrets.token_hex(8)
        uploads[id] = _Upload(check_name(name), tempfile.TemporaryFile(dir=service.home.folder))  # noqa: SIM115
        async with borrowed(name, id):
            return Json(Begun(id))

    takes_file = _File.openapi(True) | {"requestBody": {"required": True, "content": FILE_CONTENT}}

    @router.post(_ONE + "/files", tags=_TAGS, response_model=Uploaded, openapi_extra=takes_file)
    async def upload_file(name: Name, id: str, request: Request) -> Json:
        """Add the file in the body. One of the same `name` is replaced."""
        given = query_arguments(request, _File)
        async with borrowed(name, id) as upload:
            if len(upload.names) >= limits.IMPORT_FILES and given.name not in upload.names:
                raise RefusedError(413, f"An import takes {limits.IMPORT_FILES:,} files. Teach fewer at a time.")
            start, size = upload.file.seek(0, io.SEEK_END), 0
            room = shutil.disk_usage(service.home.folder).free - _FREE_BYTES
            try:
                async for chunk in chunks(request, max(room, 2**20), in_memory=False):
                    size += await service.run(upload.file.write, chunk)
                await service.run(upload.file.flush)
            except OSError as error:
                raise StorageError(f"Cannot store the file: {error.strerror}. Make room on the disk.") from error
            upload.root.add(given.name, cast(Any, partial(_Part, upload.file, start, size)))
            upload.names.add(given.name)
            return Json(Uploaded(len(upload.names)))

    @router.post(_ONE + "/preview", tags=_TAGS, response_model=Understood, openapi_extra=_Options.openapi())
    async def preview_import(name: Name, id: str, request: Request) -> Json:
        """Say how the files would be read, and in what other ways they could be. Nothing is taught."""
        options = await read_arguments(request, _Options)
        async with borrowed(name, id) as upload:
            read = partial(upload.read, options, await service.call(name, Learner.status))
            return Json(await service.run(preview, read, learner=name, slow=True))

    @router.post(_ONE + "/teach", tags=_TAGS, response_model=FilesTaught, openapi_extra=_Teach.openapi())
    async def teach_import(name: Name, id: str, request: Request) -> Json:
        """Teach the files for about a second, and count all so far. Repeat it until `done`.

        The first call's options hold. A call with another `group` begins again.
        """
        options = await read_arguments(request, _Teach)

        def step(learner: Learner) -> FilesTaught:
            service.downloads.load(learner.backbone)
            if not upload.job or options.group not in (None, upload.job.taught.group):
                upload.job = _Job(upload, options, learner)
            taught = upload.job.taught
            lessons, alarms = taught.lessons, len(taught.alarms)
            try:
                return upload.job.step(learner)
            finally:
                service.changed(
                    name, "learn_many", Imported(taught.lessons - lessons, [], None, taught.alarms[alarms:])
                )

        async with borrowed(name, id) as upload:
            return Json(await service.call(name, step, slow=True))

    @router.delete(_ONE, tags=_TAGS, response_model=Done)
    async def end_import(name: Name, id: str) -> Json:
        """Remove the uploaded files. What was taught stays."""
        async with borrowed(name, id):
            drop(id)
        return Json(Done())
