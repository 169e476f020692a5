"""Tells which form a table has, and reads it."""

import re
from dataclasses import replace

from edge_cl.errors import InputError
from edge_cl.tables.delimited import read_delimited
from edge_cl.tables.header import has_header
from edge_cl.tables.json_lines import looks_like_json, read_json
from edge_cl.tables.lines import HEAD_LINES, Lines
from edge_cl.tables.logs import is_log, read_log
from edge_cl.tables.records import JSON_SUFFIXES, TABLE_SUFFIXES, Table, TableOptions

_OTHER_FORMATS = {
    "fastText's format, with __label__ in each line": r"(.* )?__label__\S",
    "YAML, as Rasa and Home Assistant write it": r"nlu:$|intents:$|- intent: |%YAML",
    "Rasa's Markdown": r"## intent:",
    "Weka's ARFF": r"(?i:@relation) ",
    "LIBSVM's format": r"[-+]?[\d.]+( \d+:[-+.\de]+){2,}$",
    "InfluxDB's line protocol": r"\w+(,\w+=[^ ,]+)* \w+=\S+ \d{10,19}$",
    "XML or HTML": r"(?i:<\?xml|<!doctype|<html)",
}


def read_table(lines: Lines, options: TableOptions, suffix: str = "") -> Table:
    """Read JSON, a log or delimited text."""
    texts = lines.arrived()
    if not texts:
        raise InputError(f"{lines.name} is empty. Check the file, or whatever wrote it.")
    if suffix in JSON_SUFFIXES or (suffix not in TABLE_SUFFIXES and looks_like_json(texts[0])):
        table = read_json(lines)
    elif options.separator or options.header_line is not None or has_header(texts[0]):
        table = read_delimited(lines, options)
    else:
        refuse_other_formats(lines)
        ahead = [text for _, text in lines.head() if text.strip()]
        table = read_log(lines) if is_log(ahead) else read_delimited(lines, options)
    return replace(table, short=len(table.head) < HEAD_LINES and lines.ended and not lines.arrived())


def looks_like_table(lines: Lines, suffix: str) -> bool:
    """Whether lines that could each be a text are a table."""
    first = next(iter(lines.arrived()), "")
    return suffix in TABLE_SUFFIXES or looks_like_json(first) or has_header(first)


def refuse_other_formats(lines: Lines) -> None:
    """Their lines would pass for sentences or rows, with the labels inside the samples."""
    texts = lines.arrived()[:30]
    for name, line in _OTHER_FORMATS.items():
        if any(re.match(line, text[:2_000]) for text in (texts if "Rasa" in name or "Weka" in name else texts[:1])):
            raise InputError(
                f"{lines.name} is in {name}, which is not read. "
                "Convert it to a CSV with a header and one sample a row, such as text,label."
            )
