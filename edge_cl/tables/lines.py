"""Numbered lines of text from a file or a pipe."""

import codecs
import io
import re
import select
import time
from collections import deque
from contextlib import suppress
from itertools import islice
from typing import BinaryIO

from edge_cl import limits
from edge_cl.charsets import check_encoding, detect_encoding, is_garbled, is_plain
from edge_cl.errors import InputError

Line = tuple[int, str]

CHUNK = 1 << 16
HEAD_LINES = 1_000
_HEAD_CHARACTERS = 1 << 18
_HEAD_SECONDS = 1.0
# Byte order marks of files that were joined, a power cut's zeros, a terminal's colours.
_CLUTTER = re.compile(r"\A\ufeff+|\0+|\x1b\[[\d;]*m")
_FRAME = re.compile(
    r"""\[?\d\d:\d\d:\d\d[.:]\d{3}\]?[ ]-?>[ ](.*)  # a serial monitor's time
    | (?:\[[\d :.T-]{8,26}\]|\d{4}-\d\d-\d\dT[\d:.Z+-]+)[ ](-?[\d.]+[,;\t].*)  # a logger's, before delimited numbers
    | \((-?\d[-\d.e]*,[ ][-\d.e, ]+)\)[ ]*  # a tuple, as CircuitPython prints it""",
    re.VERBOSE,
)


class Lines:
    """An iterator of (number, text), which can look ahead and take lines back. It holds a bounded part of the input."""

    def __init__(self, stream: BinaryIO, name: str, encoding: str | None = None, start: bytes = b"") -> None:
        """`start` is what has already been read from the stream."""
        self.name = name
        self.live = not stream.seekable()
        self.ended = False
        self.notes: list[str] = []
        self._stream = stream
        self._waiting: deque[Line] = deque()
        self._partial = ""
        self._count = 0
        self._line_ends = io.IncrementalNewlineDecoder(None, translate=True)
        self._decoder = codecs.getincrementaldecoder(check_encoding(encoding))() if encoding else None
        self._encoding: str | None = None  # as detected
        self._take(start)

    def __iter__(self) -> "Lines":
        return self

    def __next__(self) -> Line:
        while not self._waiting:
            if self.ended:
                raise StopIteration
            self._take()
        return self._waiting.popleft()

    def head(self, at_least: int = 1) -> list[Line]:
        """Look at the next lines. A pipe is waited on until `at_least` are not blank, and then only briefly."""
        while not self.ended and sum(bool(text.strip()) for _, text in self._waiting) < at_least:
            if len(self._waiting) > HEAD_LINES * 100:
                break
            self._take()
        deadline = time.monotonic() + _HEAD_SECONDS
        while not self.ended and len(self._waiting) < HEAD_LINES and self._ready(deadline):
            if sum(len(text) for _, text in self._waiting) > _HEAD_CHARACTERS:
                break
            self._take()
        return list(self._waiting)[:HEAD_LINES]

    def arrived(self) -> list[str]:
        """Look at some lines that are not filler, waiting only for the first."""
        while True:
            texts = [text.strip() for _, text in islice(self._waiting, HEAD_LINES) if not is_filler(text)]
            if texts or self.ended or len(self._waiting) > HEAD_LINES:
                return texts
            self._take()

    @property
    def position(self) -> int:
        """The number of the last line that was taken."""
        return self._count - len(self._waiting)

    def put_back(self, lines: list[Line]) -> None:
        """Have these come next."""
        self._waiting.extendleft(reversed(lines))

    def _ready(self, deadline: float) -> bool:
        try:
            return not self.live or bool(select.select([self._stream], [], [], max(0, deadline - time.monotonic()))[0])
        except OSError:  # Windows cannot ask this of a pipe
            return False

    def _take(self, chunk: bytes = b"") -> None:
        chunk = chunk or self._stream.read(CHUNK)
        self.ended = not chunk
        *texts, self._partial = (self._partial + self._line_ends.decode(self._decode(chunk), self.ended)).split("\n")
        if len(self._partial) > limits.LINE_CHARACTERS:
            raise InputError(
                f"Line {self._count + 1} of {self.name} is longer than {limits.LINE_CHARACTERS:,} characters. "
                "Put one item on each line."
            )
        if self.ended and self._partial:
            texts.append(self._partial)
        for text in texts:
            self._count += 1
            text = _CLUTTER.sub("", text)
            framed = _FRAME.fullmatch(text)
            self._waiting.append((self._count, framed[framed.lastindex or 0] if framed else text))

    def _decode(self, chunk: bytes) -> str:
        """The first chunk that is more than plain ASCII tells the encoding."""
        if self._decoder is None:
            if is_plain(chunk):
                return chunk.decode()
            if chunk[-1] > 127:  # perhaps only the start of a character
                chunk += self._stream.read(3) if not self.live else b""
            if (encoding := detect_encoding(chunk)) is None:
                raise InputError(f"{self.name} is not a picture, a sound, a table or text. Check the file.")
            self._encoding, self._decoder = encoding, codecs.getincrementaldecoder(encoding)()
            if encoding == "cp1252":
                self.notes.append(f"{self.name} is not UTF-8, so it is read as Windows-1252; --encoding names another.")
        with suppress(UnicodeError):
            if not is_garbled(text := self._decoder.decode(chunk, self.ended), self._encoding):
                return text
        where = f", after line {self._count}" if self._count else ""
        raise InputError(
            f"{self.name} is cut off, or in another encoding or a mix of them{where}. "
            "Name it, as in --encoding cp1250, or save the file as UTF-8."
        )


def is_filler(text: str) -> bool:
    """Whether a line is blank, a comment, or the fence around text that was copied from a chat or a README."""
    return not text.strip() or text.lstrip().startswith(("```", "//"))
