"""Bytes become text, in the encodings that the docs name."""

import codecs

from edge_cl.errors import InputError, quote

_ENCODINGS = "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"


def decode_text(data: bytes, name: str = "The file", encoding: str | None = None) -> str:
    """Decode a whole file, or raise `InputError`."""
    try:
        return data.decode(check_encoding(encoding or detect_encoding(data))).removeprefix("\ufeff")
    except UnicodeError:
        raise InputError(f"{name} is not text in a known encoding. Save it as UTF-8.") from None


def detect_encoding(data: bytes) -> str:
    import chardet

    return chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)["encoding"] or "utf-8"


def check_encoding(encoding: str) -> str:
    """Python's own name for it."""
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise InputError(f"There is no encoding {quote(encoding)}. Try utf-8, cp1250 or shift-jis.") from None
    return codecs.lookup(encoding).name
