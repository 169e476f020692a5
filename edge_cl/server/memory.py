"""Keeps the server's resident memory near what it really uses."""

import asyncio
import ctypes
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from edge_cl import limits

Reserve = Callable[[int], Awaitable[None]]
RESERVE = "edge_cl.reserve"
"""Where a request's scope holds its `Reserve`."""

# From glibc's malloc.h.
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8


def tune_allocator(runtime: str) -> None:
    """By default glibc keeps a heap for each thread, and holds on to freed blocks of up to 32 MiB."""
    # onnxruntime allocates its tensors at every use. Given back each time, they would have to be paged in again.
    kept = 4 * 2**20 if runtime == "onnx" else 2**19
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_ARENA_MAX, 1)
        mallopt(_MMAP_THRESHOLD, kept)
        mallopt(_TRIM_THRESHOLD, 2 * kept)


class Uploads:
    """Large bodies take turns, in order of arrival, so that many clients cost little more memory than one."""

    def __init__(self) -> None:
        self._queue = asyncio.Lock()
        self._freed = asyncio.Event()
        self._bytes = 0

    @contextmanager
    def request(self) -> Iterator[Reserve]:
        """Give a request the means to reserve room for its body, which it keeps until it is answered."""
        reserved = 0

        async def reserve(size: int) -> None:
            nonlocal reserved
            if reserved:
                return
            async with self._queue:
                while self._bytes and self._bytes + size > limits.UPLOAD_BYTES_AT_ONCE:
                    self._freed.clear()
                    await self._freed.wait()
                reserved = size
                self._bytes += size

        try:
            yield reserve
        finally:
            if reserved:
                self._bytes -= reserved
                self._freed.set()
