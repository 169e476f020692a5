"""Numbered lines of text from a file or a pipe, in whatever encoding and with whatever line ends."""

import codecs
import io
import re
import select
import time
from collections import deque
from typing import BinaryIO

from edge_cl import limits
from edge_cl.errors import InputError, quote

Line = tuple[int, str]

_CHUNK = 1 << 16
_HEAD_CHARACTERS = 1 << 18
_HEAD_LINES = 1_000
_HEAD_SECONDS = 1.0
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_NOT_TEXT = {
    b"PK\x03\x04": "a workbook or ZIP archive. Save the sheet as CSV, or unpack the archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save the sheet as CSV",
    b"\x1f\x8b": "compressed. Unpack it, or pipe it in through zcat",
}
# Bytes that are not UTF-8 come out of the decoder as surrogates.
_WINDOWS_1252 = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)}
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
# Western words have few accents in a row; Cyrillic, Greek and East Asian ones would be nothing else.
_STRAY_WORD = re.compile("(?=[^\0-\x7f]{0,4}[\udc80-\udcff])[^\0-\x7f]{5}")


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
        self._mended = False
        start = start or stream.read(_CHUNK)
        self._decoder = io.IncrementalNewlineDecoder(self._choose_decoder(start, encoding), translate=True)
        self._take(start)

    def __iter__(self) -> "Lines":
        return self

    def __next__(self) -> Line:
        while not self._waiting:
            if self.ended:
                raise StopIteration
            self._take(self._stream.read(_CHUNK))
        return self._waiting.popleft()

    def head(self, at_least: int = 1) -> list[Line]:
        """Look at the next lines. A pipe is waited on until `at_least` are not blank, and then only briefly."""
        while not self.ended and sum(bool(text.strip()) for _, text in self._waiting) < at_least:
            if len(self._waiting) > _HEAD_LINES * 100:
                break
            self._take(self._stream.read(_CHUNK))
        deadline = time.monotonic() + _HEAD_SECONDS
        while not self.ended and len(self._waiting) < _HEAD_LINES and self._ready(deadline):
            if sum(len(text) for _, text in self._waiting) > _HEAD_CHARACTERS:
                break
            self._take(self._stream.read(_CHUNK))
        return list(self._waiting)[:_HEAD_LINES]

    def first(self) -> str:
        """Look at the first line that is not blank, a comment or a code fence, without waiting for any more."""
        while True:
            text = next((text.strip() for _, text in self._waiting if not is_filler(text)), "")
            if text or self.ended or len(self._waiting) > _HEAD_LINES:
                return text
            self._take(self._stream.read(_CHUNK))

    @property
    def position(self) -> int:
        """The number of the last line that was taken."""
        return self._count - len(self._waiting)

    def put_back(self, lines: list[Line]) -> None:
        """Have these come next."""
        self._waiting.extendleft(reversed(lines))

    def _ready(self, deadline: float) -> bool:
        if not self.live:
            return True
        try:
            return bool(select.select([self._stream], [], [], max(0.0, deadline - time.monotonic()))[0])
        except OSError:  # Windows cannot ask this of a pipe
            return False

    def _choose_decoder(self, start: bytes, encoding: str | None) -> codecs.IncrementalDecoder:
        for mark, what in _NOT_TEXT.items():
            if start.startswith(mark):
                raise InputError(f"{self.name} is {what}.")
        encoding = encoding or next((name for mark, name in _MARKS.items() if start.startswith(mark)), None)
        if encoding is None:
            even, odd = start[:512:2].count(0), start[1:512:2].count(0)
            if max(even, odd) > len(start[:512]) / 8 + 3 * min(even, odd):
                encoding = "utf-16-be" if even > odd else "utf-16-le"
            elif len(re.findall(rb"[\0-\x08\x0e-\x1a]", start)) > 4 + len(start) / 20:
                raise InputError(f"{self.name} is not a picture, a sound, a table or text. Check the file.")
            else:
                return codecs.getincrementaldecoder("utf-8")("surrogateescape")
        try:
            "".encode(encoding)
        except LookupError:
            raise InputError(f"There is no encoding {quote(encoding)}. Try utf-8, cp1250 or shift-jis.") from None
        return codecs.getincrementaldecoder(encoding)()

    def _take(self, chunk: bytes) -> None:
        self.ended = not chunk
        try:
            decoded = self._decoder.decode(chunk, final=self.ended)
        except UnicodeError:
            raise InputError(
                f"After line {self._count}, {self.name} is cut off or in another encoding. Name it with --encoding."
            ) from None
        *texts, self._partial = (self._partial + decoded).split("\n")
        if len(self._partial) > limits.LINE_CHARACTERS:
            raise InputError(
                f"Line {self._count + 1} of {self.name} is longer than {limits.LINE_CHARACTERS:,} characters. "
                "Put one item on each line."
            )
        if self.ended and self._partial:
            texts.append(self._partial)
            self._partial = ""
        for text in texts:
            self._count += 1
            if not text.isascii():
                text = self._mend(text.lstrip("\ufeff"))
            self._waiting.append((self._count, text.replace("\0", "")))

    def _mend(self, text: str) -> str:
        if not _STRAY_BYTE.search(text):
            return text
        if _STRAY_WORD.search(text):
            raise InputError(
                f"Line {self._count} of {self.name} is not UTF-8, and does not look like Windows-1252. "
                "Name the encoding, as in --encoding cp1251, or save the file as UTF-8."
            )
        if not self._mended:
            self._mended = True
            self.notes.append(f"{self.name} is not UTF-8, so it is read as Windows-1252; --encoding names another.")
        return text.translate(_WINDOWS_1252)


def is_filler(text: str) -> bool:
    """Whether a line is blank, a comment, or the fence around text that was copied from a chat or a README."""
    return not text.strip() or text.lstrip().startswith(("```", "//"))
