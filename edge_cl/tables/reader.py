"""Tells which form a table has, and reads it."""

import re

from edge_cl.errors import InputError
from edge_cl.tables.delimited import has_header, read_delimited
from edge_cl.tables.json_lines import looks_like_json, read_json
from edge_cl.tables.lines import Lines
from edge_cl.tables.logs import is_framed, is_log, read_log, unframed
from edge_cl.tables.records import JSON_SUFFIXES, TABLE_SUFFIXES, Table, TableOptions

# The lines of these would pass for sentences or rows, with the labels inside the samples.
_OTHER_FORMATS = {
    "fastText's format, with __label__ in each line": r"\A(.* )?__label__\S",
    "YAML or Markdown, as Rasa writes it": r"^(nlu:$|intents:$|- intent: |%YAML|## intent:)",
    "Weka's ARFF": r"^(?i:@relation) ",
    "InfluxDB's line protocol": r"\A\w+(,\w+=[^ ,]+)* \w+=\S+ \d{10,19}$",
    "XML or HTML": r"\A(?i:<\?xml|<!doctype|<html)",
}


def is_plainly_a_table(lines: Lines, options: TableOptions, suffix: str) -> bool:
    """Whether an option, the file's name or its first line says so."""
    first = lines.first() or [""]
    is_told = any([options.separator, options.text_column, options.header_line is not None])
    return is_told or suffix in TABLE_SUFFIXES or looks_like_json(first) or has_header(first[0])


def read_table(lines: Lines, options: TableOptions, suffix: str = "") -> Table:
    """Read JSON, a log or delimited text."""
    if not (texts := lines.first()):
        raise InputError(f"{lines.name} is empty. Check the file, or whatever wrote it.")
    is_table = suffix in TABLE_SUFFIXES or has_header(texts[0])  # then only the first line can show a log's frame
    if is_framed(texts[:1] if is_table else texts):
        lines.rewrite(unframed)
        texts = lines.first() or [""]
    if _is_json(texts, suffix):
        return read_json(lines)
    return read_log(lines) if _is_log(lines, texts[0], options) else read_delimited(lines, options)


def _is_log(lines: Lines, first: str, options: TableOptions) -> bool:
    if options.separator or options.header_line is not None or has_header(first):
        return False
    refuse_other_formats(lines)
    return is_log(lines.texts())


def _is_json(texts: list[str], suffix: str) -> bool:
    """A board's messages may come before its JSON."""
    has_json = looks_like_json(texts) or sum(text.startswith('{"') for text in texts) > len(texts) / 2
    return suffix in JSON_SUFFIXES or (has_json and suffix not in TABLE_SUFFIXES)


def refuse_other_formats(lines: Lines) -> None:
    start = "\n".join(text[:2_000] for text in lines.first()[:30])
    for name, pattern in _OTHER_FORMATS.items():
        if re.search(pattern, start, re.MULTILINE):
            raise InputError(
                f"{lines.name} is in {name}, which is not read. "
                "Convert it to a CSV with a header and one sample a row, such as text,label."
            )
