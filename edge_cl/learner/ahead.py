"""Embeds the next samples of an import or a ranking on other cores, while the last ones are being learned."""

import os
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from edge_cl.backbones.base import Backbone
from edge_cl.errors import InputError
from edge_cl.kinds import kind_named
from edge_cl.kinds.files import FileKind
from edge_cl.types import Embedding, Sample

_ITEMS, _BYTES = 256, 8 * 2**20  # How far it reads ahead: enough to go on while a batch is learned, with its refits.

Ready = tuple[Sample, Future[Embedding]]
"""A sample, as text or the content of its file, and what `Backbone.embed` gives or raises for it."""


def embedded_ahead(
    items: Iterable[object], backbone: Backbone, cores: int
) -> Generator[tuple[object, Ready | None], None, None]:
    """Each item in order, with the sample that it begins with embedded if that could be done ahead.

    Only what cannot change is handed to a thread. Any other item is passed on before the next is read, since its owner
    may use its buffer again.
    """
    if cores < 2 or backbone.kind not in ("text", "picture", "sound"):
        yield from ((item, None) for item in items)
        return
    # A picture's model uses all cores itself, and each picture that is being decoded takes much memory.
    threads = ThreadPoolExecutor(cores if backbone.kind == "text" else 1, "edge-cl-import")
    waiting: deque[tuple[object, str | bytes | None, Future[Embedding] | None]] = deque()
    size, source = 0, iter(items)

    def oldest() -> tuple[object, Ready | None]:
        nonlocal size
        item, content, future = waiting.popleft()
        size -= len(content or "")
        return item, None if future is None else (content, future)

    try:
        while True:
            try:
                item = next(source)
            except BaseException as error:  # What was read before an interruption is kept.
                while waiting:
                    yield oldest()
                if isinstance(error, StopIteration):
                    return
                raise
            content = _content(item, backbone)
            waiting.append((item, content, None if content is None else threads.submit(backbone.embed, content)))
            size += len(content or "")
            while waiting and (content is None or len(waiting) > _ITEMS or size > _BYTES):
                yield oldest()
    finally:
        threads.shutdown(cancel_futures=True)


def _content(item: object, backbone: Backbone) -> str | bytes | None:
    sample, kind = item[0] if isinstance(item, tuple) and item else None, kind_named(backbone.kind)
    if not isinstance(kind, FileKind):
        return sample if isinstance(sample, str) else None
    if isinstance(sample, str | os.PathLike):
        with suppress(InputError):
            return kind.content(sample)
    return sample if isinstance(sample, bytes) else None
