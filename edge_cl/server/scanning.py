"""The route that scans a recording.

Decoders must seek, and a night's sound is larger than a board's memory. So the upload lies in a file without a name,
which is gone when the scan ends, however that happens.
"""

import asyncio
import tempfile
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import ExitStack, aclosing
from typing import IO

from fastapi import APIRouter, Request
from pydantic import Field
from starlette.responses import Response, StreamingResponse

from edge_cl import limits
from edge_cl.errors import EdgeCLError, StateError
from edge_cl.learner import Learner
from edge_cl.results import Span
from edge_cl.server.learners import ONE, Name
from edge_cl.server.responses import Json, encode, problem
from edge_cl.server.schemas import TAKES_FILE
from edge_cl.server.service import Service
from edge_cl.server.uploads import Upload, receive_file
from edge_cl.spans.scanning import require_scannable

_REPORT_SECONDS = 0.25


class _Scan(Upload):
    rate: float | None = Field(None, description="For motion: the readings a second, in place of a clock column.")
    review: bool = Field(False, description="Whether to list what has no label too, and give ids for `feedback`.")
    progress: bool = Field(False, description='Whether to answer in lines of JSON: {"done": 0.4}, last {"spans": […]}.')


def add_routes(router: APIRouter, service: Service) -> None:
    @router.post(ONE + "/scan", tags=["Ask"], response_model=list[Span], openapi_extra=_Scan.openapi(True) | TAKES_FILE)
    async def scan(name: Name, request: Request) -> Response:
        """List the spans of a long recording of sound or motion. As the raw body, it may be larger than memory."""
        await service.call(name, lambda learner: require_scannable(learner.status()))
        with ExitStack() as unless_whole:
            file = unless_whole.enter_context(tempfile.TemporaryFile(dir=service.home.folder))
            given = await receive_file(service, request, _Scan, file, limits.RECORDING_BYTES)
            unless_whole.pop_all()
        steps = _scanning(service, name, file, given)
        if given.progress:
            return StreamingResponse(_lines(await anext(steps), steps), media_type="application/x-ndjson")
        async with aclosing(steps):
            while isinstance(step := await anext(steps), float):
                if await request.is_disconnected():
                    break
        return Json(step)


async def _scanning(
    service: Service, name: str, file: IO[bytes], given: _Scan
) -> AsyncGenerator[float | list[Span], None]:
    """Yield how far the scan is, from time to time, and last its spans. Closing this stops the scan."""
    done, is_wanted = 0.0, True

    def report(share: float) -> None:
        nonlocal done
        done = share
        service.check_running()
        if not is_wanted:
            raise StateError("The scan was broken off.")

    def scan(learner: Learner) -> list[Span]:
        with file:
            service.downloads.load(learner.backbone)
            return learner.scan(file, rate=given.rate, review=given.review, progress=report)

    work = asyncio.ensure_future(service.call(name, scan, slow=True))
    work.add_done_callback(lambda work: work.cancelled() or work.exception())  # or one that nobody awaits is logged
    try:
        while not (await asyncio.wait([work], timeout=_REPORT_SECONDS))[0]:
            yield done
        yield work.result()
    finally:
        is_wanted = False


async def _lines(step: float | list[Span], steps: AsyncGenerator[float | list[Span], None]) -> AsyncIterator[bytes]:
    async with aclosing(steps):
        try:
            while isinstance(step, float):
                yield encode({"done": round(step, 4)}) + b"\n"
                step = await anext(steps)
            yield encode({"spans": step}) + b"\n"
        except EdgeCLError as error:
            yield encode(problem(error)) + b"\n"
