"""Dropped files are uploaded as they are, read as `edge-cl learn` would read them, and taught a step at a time."""

import asyncio
import io
import secrets
import shutil
import tempfile
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import PurePosixPath
from typing import IO, Any, cast, get_type_hints

from fastapi import APIRouter, Request
from pydantic import Field, create_model

from edge_cl import limits
from edge_cl.arguments import check_group, import_group
from edge_cl.datasets.bundles import Member
from edge_cl.datasets.folders import walk
from edge_cl.datasets.items import Data, Item, Reading
from edge_cl.datasets.paths import read_data
from edge_cl.errors import EdgeCLError, NotFoundError, StateError
from edge_cl.home import check_name
from edge_cl.importing import OPTIONS, Import, Skips, checked, preview, reading_for
from edge_cl.kinds.files import sniff
from edge_cl.learner import Learner
from edge_cl.results import FilesTaught, Imported, Status, Understood
from edge_cl.server.learners import ONE, Name
from edge_cl.server.requests import read_arguments
from edge_cl.server.responses import Json, RefusedError
from edge_cl.server.schemas import TAKES_FILE, Arguments, Done
from edge_cl.server.service import Service
from edge_cl.server.uploads import Upload, receive_file
from edge_cl.types import Label

_STEP_SECONDS = 1.0
_STEP_BYTES = 8 * 2**20
_FREE_BYTES = 256 * 2**20  # stay free on the disk, for the learners
_ALL, _ONE = ONE + "/imports", ONE + "/imports/{id}"
_TAGS: list[Any] = ["Teach"]


class _File(Upload):
    name: str = Field(min_length=1, max_length=1_000, description="Its folders and name, as they were dropped.")


class _Chosen(Arguments):
    folder: str | None = Field(None, description="Read only this part of what was uploaded.")
    label: Label | None = None


_HINTS = get_type_hints(Reading)
_READING: dict[str, Any] = {name: (_HINTS[name] | None, None) for name in OPTIONS if name != "label"}
_Options = create_model("ImportOptions", __base__=_Chosen, **_READING)
_Teach = create_model("ImportStep", __base__=_Options, group=(str | None, None), region=(str | None, None))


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
        self.learner, self.file, self.names = learner, file, set[str]()
        self.root = Member(PurePosixPath(), called="(dropped files)")
        self.turn = asyncio.Lock()
        self.expiry: asyncio.TimerHandle | None = None
        self.job: _Job | None = None

    def read(self, options: dict[str, Any], status: Status) -> Data:
        """Tables and archives that were dropped by themselves are read so; all else is read as one folder."""
        top = self.root.joinpath(*PurePosixPath(options.get("folder") or "").parts)
        inside = dict(walk(top))
        are_loose = all(len(place) == 1 for place in inside) and top is self.root
        are_named = any(sniff(b"", file.suffix) or file.suffix in (".txt", ".labels") for file in inside.values())
        by_themselves = inside and are_loose and (len(inside) == 1 or not are_named)
        reading = reading_for(checked({name: options.get(name) for name in OPTIONS}), status)
        return read_data(list(inside.values()) if by_themselves else [top], reading)


class _Job(Import):
    """One pass over an upload, a step at a time."""

    def __init__(self, data: Data, learner: Learner, group: str | None, region: str | None) -> None:
        super().__init__(learner, Skips(), check_group(group) or import_group(), region)
        self._items, self._total, self._done = self.skips.usable(data), data.total, False
        self._renamed: dict[Any, Any] = {}
        self._last_event = max((event.number for event in learner.history(1)), default=0)

    def step(self, learner: Learner) -> FilesTaught:
        self.learner, taken = learner, list[Item]()
        self._follow_renames(learner)
        try:
            if not self._done:
                self.teach(self._next_items(taken))
        except EdgeCLError as error:  # what the learner did not reach comes again
            reached = error.imported.lessons + len(error.imported.skipped) if error.imported else 0
            self._items, self._done = chain(taken[reached:], self._items), False
            raise type(error)(error.cause_text or str(error), path=error.path) from error
        passed = self.lessons + self.skips.total
        return self.result(passed if self._done else self._total and max(self._total, passed), self._done)

    def _next_items(self, taken: list[Item]) -> Iterator[Item]:
        deadline, size = time.monotonic() + _STEP_SECONDS, 0
        for item in self._items:
            taken.append(item)
            yield item._replace(label=self._renamed.get(item.label, item.label))
            size += len(item.sample) if isinstance(item.sample, bytes | str) else 0
            if time.monotonic() > deadline or size > _STEP_BYTES:
                return
        self._done = True

    def _follow_renames(self, learner: Learner) -> None:
        for event in learner.history(limits.HISTORY):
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

    @router.post(_ONE + "/files", tags=_TAGS, response_model=Uploaded, openapi_extra=_File.openapi(True) | TAKES_FILE)
    async def upload_file(name: Name, id: str, request: Request) -> Json:
        """Add the file in the body. One of the same `name` is replaced."""
        async with borrowed(name, id) as upload:
            start = upload.file.seek(0, io.SEEK_END)
            room = shutil.disk_usage(service.home.folder).free - _FREE_BYTES
            given = await receive_file(service, request, _File, upload.file, max(room, 2**20))
            if len(upload.names) >= limits.IMPORT_FILES and given.name not in upload.names:
                raise RefusedError(413, f"An import takes {limits.IMPORT_FILES:,} files. Teach fewer at a time.")
            size = upload.file.tell() - start
            upload.root.add(given.name, cast(Any, partial(_Part, upload.file, start, size)))
            upload.names.add(given.name)
            return Json(Uploaded(len(upload.names)))

    @router.post(_ONE + "/preview", tags=_TAGS, response_model=Understood, openapi_extra=_Options.openapi())
    async def preview_import(name: Name, id: str, request: Request) -> Json:
        """Say how the files would be read, and in what other ways they could be. Nothing is taught."""
        options = (await read_arguments(request, _Options)).given()
        async with borrowed(name, id) as upload:
            read = partial(upload.read, options, await service.call(name, Learner.status))
            return Json(await service.run(preview, read, learner=name, slow=True))

    @router.post(_ONE + "/teach", tags=_TAGS, response_model=FilesTaught, openapi_extra=_Teach.openapi())
    async def teach_import(name: Name, id: str, request: Request) -> Json:
        """Teach the files for about a second, and count all so far. Repeat it until `done`.

        The first call's options hold. A call with another `group` begins again.
        """
        options = (await read_arguments(request, _Teach)).given()

        def step(learner: Learner) -> FilesTaught:
            service.downloads.load(learner.backbone)
            if not upload.job or options.get("group") not in (None, upload.job.group):
                data = upload.read(options, learner.status())
                upload.job = _Job(data, learner, options.get("group"), options.get("region"))
            job = upload.job
            lessons, alarms = job.lessons, len(job.alarms)
            try:
                return job.step(learner)
            finally:
                service.changed(name, "learn_many", Imported(job.lessons - lessons, [], None, job.alarms[alarms:]))

        async with borrowed(name, id) as upload:
            return Json(await service.call(name, step, slow=True))

    @router.delete(_ONE, tags=_TAGS, response_model=Done)
    async def end_import(name: Name, id: str) -> Json:
        """Remove the uploaded files. What was taught stays."""
        async with borrowed(name, id):
            drop(id)
        return Json(Done())
