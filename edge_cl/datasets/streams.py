"""A file or pipe of text: a table, or one sample a line."""

from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from edge_cl.datasets.files import holds_readings
from edge_cl.datasets.items import Data, Item, Reading
from edge_cl.datasets.tables import table_data
from edge_cl.errors import InputError, quote
from edge_cl.kinds import kind_named
from edge_cl.kinds.files import FILE_KINDS
from edge_cl.tables.cells import as_text, hide_readings
from edge_cl.tables.lines import Lines
from edge_cl.tables.logs import is_log
from edge_cl.tables.reader import looks_like_table, read_table, refuse_other_formats
from edge_cl.tables.records import TABLE_SUFFIXES

_NOT_TEXT = {
    b"PK\x03\x04": "a workbook or a ZIP archive. Save the sheet as CSV, or name the archive's file",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save the sheet as CSV",
    b"\x1f\x8b": "compressed. Unpack it, or pipe it in through zcat",
}


def read_stream(stream: BinaryIO, start: bytes, path: Path, name: str, reading: Reading) -> Data:
    """`start` is what has already been read from the stream."""
    suffix = path.suffix.lower()
    if reading.kind in FILE_KINDS and suffix not in ("", *TABLE_SUFFIXES):
        raise InputError(f"{name} is not {kind_named(reading.kind).noun}.")
    for signature, what in _NOT_TEXT.items():
        if start.startswith(signature):
            raise InputError(f"{name} is {what}.")
    total = round(start.count(b"\n") * path.stat().st_size / len(start)) if start and path.is_file() else None
    lines = Lines(stream, name, reading.encoding, start)
    if _is_table(lines, suffix, reading):
        table = read_table(lines, reading, suffix)
        data = table_data(table, reading, path.parent, lines.live and not lines.ended)
    else:
        if reading.labelled:
            refuse_other_formats(lines)
        if reading.kind is None and hide_readings(first := [text for _, text in lines.head() if text.strip()]):
            raise InputError(
                f"{name} has readings inside text, as in {quote(first[-1])}. Print them as CSV, or as in "
                "temp:20.5,hum:44. To learn them as sentences, give --backbone minilm."
            )
        texts = (Item(f"{name} line {number}", as_text(text)) for number, text in lines if text.strip())
        data = Data("text", texts, notes=lines.notes)
    return replace(data, total=None if data.kind == "motion" else total, live=lines.live)


def _is_table(lines: Lines, suffix: str, reading: Reading) -> bool:
    if reading.needs_labels or reading.kind not in (None, "text") or looks_like_table(lines, suffix):
        return True
    if reading.separator or reading.text_column or reading.header_line is not None:
        return True
    if reading.kind == "text":
        return False
    texts = [text for _, text in lines.head() if text.strip()]
    return not any(map(str.isalpha, "".join(texts[:1]))) or holds_readings(texts[:20]) or is_log(texts)
