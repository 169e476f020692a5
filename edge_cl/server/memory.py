"""Keeps the server's resident memory near what it really uses."""

import asyncio
import ctypes
import sys
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from edge_cl import limits

TakeRoom = Callable[[int], Awaitable[None]]
TAKE_ROOM = "edge_cl.take_room"
"""Where a request's scope holds its `TakeRoom`."""

_TRIM_SECONDS = 2
_SMALL_BYTES = 2**18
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
        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            threading.Thread(target=_keep_trimming, args=[trim], name="trim", daemon=True).start()


def _keep_trimming(trim: Callable[[int], int]) -> None:
    """Give back the holes within the heap too. Each answer that waits for feedback pins one of four times its size."""
    while True:
        time.sleep(_TRIM_SECONDS)
        trim(0)


class Uploads:
    """Bounds the bodies in memory. They count by the bytes that have arrived, so a slow one keeps nobody from its rest.

    Small ones need no room. The others share `UPLOAD_BYTES_AT_ONCE`, and one at a time may go beyond that, so that
    one can always finish. Only a body that finds both taken waits.
    """

    def __init__(self) -> None:
        self._sizes: dict[object, int] = {}
        self._beyond: object | None = None
        self._freed = asyncio.Event()

    @contextmanager
    def request(self) -> Iterator[TakeRoom]:
        """Give a request the means to take room for its body so far, which it keeps until it is answered."""
        mine = object()

        async def take_room(size: int) -> None:
            while size > _SMALL_BYTES and self._beyond is not mine:
                if sum(self._sizes.values()) - self._sizes.get(mine, 0) + size <= limits.UPLOAD_BYTES_AT_ONCE:
                    self._sizes[mine] = size
                    return
                if self._beyond is None:
                    self._beyond = mine
                    self._give_back(mine)
                else:
                    self._freed.clear()
                    await self._freed.wait()

        try:
            yield take_room
        finally:
            if self._beyond is mine:
                self._beyond = None
            self._give_back(mine)

    def _give_back(self, owner: object) -> None:
        self._sizes.pop(owner, None)
        self._freed.set()
