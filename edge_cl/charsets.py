"""Bytes become text, in the encodings that the docs name."""

import codecs
import re
from contextlib import suppress

from edge_cl.errors import InputError, quote

_ENCODINGS = "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"
_PLAIN = re.compile(rb"[\t-\r\x1a\x1b -~]*")
_HOLE = re.compile(rb"\0{4,}")
# Western words have few accents in a row, and never "Ã©", which is UTF-8's "é".
# Nor have they signs inside, as Polish "w³¹cz" and a Mac's "TŸr" have when they are misread.
_GARBLED = re.compile("[^\0-\x7f]{5}|[ÂÃ][\xa0-\xbf]|â€|[a-ln-z][³¹¿¾§¶]+[a-z]|[A-Za-z]Ÿ[a-z]")


def decode_text(data: bytes, name: str = "The file", encoding: str | None = None) -> str:
    """Decode a whole file, or raise `InputError`."""
    detected = None if encoding else detect_encoding(data)
    if chosen := encoding or detected:
        with suppress(UnicodeError):
            if not is_garbled(text := data.decode(check_encoding(chosen)), detected):
                return text.removeprefix("\ufeff")
    raise InputError(f"{name} is not text in a known encoding. Save it as UTF-8.")


def detect_encoding(data: bytes) -> str | None:
    """The encoding of the bytes, or None if they are not text. Runs of zeros, as a power cut leaves, do not count."""
    if is_plain(data := _HOLE.sub(b"", data)):
        return "utf-8"
    import chardet

    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data))["encoding"]
    return found and codecs.lookup(found).name


def is_plain(data: bytes) -> bool:
    """Whether the bytes are ASCII text, which tells nothing about the encoding of what follows."""
    return bool(_PLAIN.fullmatch(data))


def is_garbled(text: str, detected: str | None) -> bool:
    """Nearly any bytes pass for Windows-1252, so Cyrillic or Chinese would else be taught as nonsense."""
    return detected == "cp1252" and bool(_GARBLED.search(text))


def check_encoding(encoding: str) -> str:
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise InputError(f"There is no encoding {quote(encoding)}. Try utf-8, cp1250 or shift-jis.") from None
    return encoding
