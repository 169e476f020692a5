"""Lines of text from a file or a pipe."""

import io
import select
import time
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import BinaryIO, TypeVar

from edge_cl import limits
from edge_cl.charsets import Decoder
from edge_cl.errors import InputError
from edge_cl.tables.records import UnclearError

T = TypeVar("T")

CHUNK = 1 << 16
HEAD_LINES = 1_000
_HEAD_CHARACTERS = 1 << 18
_HEAD_SECONDS = 1.0


class Lines:
    """An iterator of lines with their ends, which can look ahead. It holds a bounded part of the input."""

    def __init__(self, stream: BinaryIO, name: str, encoding: str | None = None, start: bytes = b"") -> None:
        """`start` is what has already been read from the stream."""
        self.name, self.decoder = name, Decoder(name, encoding)
        self.live = not stream.seekable()
        self.ended = False
        self.number = 0
        """That of the last line that was taken."""
        self._stream, self._partial, self._deadline = stream, "", 0.0
        self._waiting: deque[str] = deque()
        self._rewrite: Callable[[str], str] = str
        self._line_ends = io.IncrementalNewlineDecoder(None, translate=False)
        self._read(start)

    def __iter__(self) -> "Lines":
        return self

    def __next__(self) -> str:
        while not self._waiting:
            if self.ended:
                raise StopIteration
            self._read()
        self.number += 1
        return self._waiting.popleft()

    def first(self, at_least: int = 1) -> list[str]:
        """Look at the next lines that are not blank, waiting only until there are `at_least` that many."""
        while True:
            texts = list(filter(None, map(str.strip, islice(self._waiting, HEAD_LINES))))
            if len(texts) >= at_least or self.ended or len(self._waiting) >= HEAD_LINES:
                return texts
            self._read()

    def head(self, at_least: int = 1) -> list[str]:
        """Look at the lines that the table is judged by. After `at_least` that many, a pipe is given only a moment."""
        self.first(at_least)
        self._deadline = self._deadline or time.monotonic() + _HEAD_SECONDS
        while not self.ended and len(self._waiting) < HEAD_LINES and self._is_ready():
            if sum(map(len, self._waiting)) > _HEAD_CHARACTERS:
                break
            self._read()
        return list(islice(self._waiting, HEAD_LINES))

    def texts(self) -> list[str]:
        return list(filter(None, map(str.strip, self.head())))

    def take(self, records: Iterator[T]) -> list[T]:
        """The records that begin in the `head`, without waiting for any others."""
        ahead = self.head()
        last = self.number + max((place for place, text in enumerate(ahead, 1) if text.strip()), default=0)
        taken = []
        while self.number < last and (record := next(records, None)) is not None:
            taken.append(record)
        return taken

    def rewrite(self, change: Callable[[str], str]) -> None:
        """Have every further line pass through a function."""
        self._rewrite, self._waiting = change, deque(map(change, self._waiting))

    def _is_ready(self) -> bool:
        try:
            seconds = max(0, self._deadline - time.monotonic())
            return not self.live or bool(select.select([self._stream], [], [], seconds)[0])
        except OSError:  # Windows cannot ask this of a pipe
            return False

    def _read(self, chunk: bytes = b"") -> None:
        chunk = chunk or self._stream.read(CHUNK)
        if chunk[-1:] >= b"\x80" and not self.live:  # half of a first accent would pass for Windows-1252
            chunk += self._stream.read(3)
        self.ended = not chunk
        text = self._line_ends.decode(self._decode(chunk), self.ended)
        self._partial += text
        if self.ended or "\n" in text or "\r" in text:
            texts = io.StringIO(self._partial, newline="").readlines()
            self._partial = "" if self.ended or texts[-1].endswith(("\n", "\r")) else texts.pop()
            self._waiting.extend(map(self._rewrite, texts))
        if len(self._partial) > limits.LINE_CHARACTERS:
            raise InputError(
                f"{self.name} has a line of more than {limits.LINE_CHARACTERS:,} characters. Put one item on each line."
            )

    def _decode(self, chunk: bytes) -> str:
        try:
            return self.decoder.decode(chunk, self.ended)
        except InputError as error:
            remedy = "Or name its encoding, as in --encoding cp1250."
            raise UnclearError(str(error), remedy) from None
