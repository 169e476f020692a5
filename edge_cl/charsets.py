"""Bytes become text, in the encodings that the docs name."""

import codecs
import re

from edge_cl.errors import InputError, quote
from edge_cl.results import Choice

# Offered other code pages too, chardet takes one in six short Western tables for Polish or Russian.
_ENCODINGS = "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"
_ACCENTED_WORD = re.compile(r"\w{0,20}[^\0-\x7f][^\s'\",;]{0,20}")


def decode_text(data: bytes, name: str = "The file", encoding: str | None = None) -> str:
    """Decode a whole file, or raise `InputError`."""
    return Decoder(name, encoding).decode(data, is_last=True).removeprefix("\ufeff")


class Decoder:
    """Decodes a file piece by piece. Unless the `encoding` is named, the first piece that is more than ASCII tells it.

    Nearly any bytes pass for Windows-1252, so a `doubtful_word` is kept for someone who knows the language to check.
    """

    def __init__(self, name: str, encoding: str | None = None) -> None:
        self.doubtful_word = ""
        self._name, self._is_assumed = name, False
        self._decoder = _decoder_for(encoding) if encoding else None

    def decode(self, data: bytes, is_last: bool) -> str:
        if self._decoder is None:
            if data.isascii() and b"\0" not in data:
                return data.decode()
            import chardet

            found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data))["encoding"]
            self._decoder, self._is_assumed = _decoder_for(found or "utf-8"), found == "Windows-1252"
        try:
            text = self._decoder.decode(data, is_last)
        except UnicodeError:
            cause = f"{self._name} is not text in a known encoding, or is cut off."
            raise InputError(f"{cause} Save it as UTF-8.") from None
        if self._is_assumed and not self.doubtful_word and (word := _ACCENTED_WORD.search(text)):
            self.doubtful_word = word[0]
        return text

    def choices(self) -> list[Choice]:
        """How the doubtful word reads in other common code pages."""
        written = self.doubtful_word.encode("cp1252")
        others = {encoding: written.decode(encoding, "replace") for encoding in ("cp1250", "cp1251")}
        return [
            Choice(f"It should read {quote(word)}", {"encoding": encoding})
            for encoding, word in others.items()
            if word != self.doubtful_word
        ]


def _decoder_for(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "".encode(encoding)  # which also refuses codecs that are not for text
    except (LookupError, ValueError):
        raise InputError(f"There is no encoding {quote(encoding)}. Try utf-8, cp1250 or shift-jis.") from None
    return codecs.getincrementaldecoder(encoding)()
