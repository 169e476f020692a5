"""Logs of `name:value` pairs, as microcontrollers print them: one record a sample."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise, takewhile

from edge_cl.tables.cells import as_text, is_value, mostly
from edge_cl.tables.lines import Line, Lines, is_filler
from edge_cl.tables.numbers import is_gap
from edge_cl.tables.records import Record, Table

_MOST_TURNS = 50
_BETWEEN = re.compile(r"\s*(?:[;|\t]|(?<!\d),|,(?!\d)|(?<![:= ])  )\s*")
_PREFIX = re.compile(r"^\s*(>|[IWD] \(\d+\) \w+: )")  # Teleplot's and ESP-IDF's
# A name may have spaces only at the start of a field: further on, the word before it may be a unit.
_NAME = re.compile(r"(^[^\W\d][\w .()/°%-]{0,40}?|(?<= )[^\W\d][\w.()/°%-]{0,40}) ?[:=]")


def is_log(texts: list[str]) -> bool:
    """Whether most of these lines begin with a name, and name a number."""
    lines = [list(_cells(text).items()) for text in texts[:50] if len(text) < 2_000]
    named = ([cell for name, cell in line if not name.isdigit()] for line in lines)
    return mostly(
        sum(map(is_value, cells)) >= max(1, (len(line) - 2) / 2) for cells, line in zip(named, lines, strict=True)
    )


def read_log(lines: Lines) -> Table:
    ahead = lines.head()
    # From a pipe, a sample of several lines must be seen to come round.
    while not lines.ended and 1 < len(starts := _starts(ahead)) == len(set(starts)) and len(ahead) < _MOST_TURNS:
        ahead = lines.head(at_least=sum(bool(text.strip()) for _, text in ahead) + 1)
    records, head = _records(lines, ahead), []
    last = max((number for number, text in ahead if not is_filler(text)), default=0)
    while lines.position < last and (record := next(records, None)):
        head.append(record)
    columns = list(dict.fromkeys(name for record in head for name in record.cells))
    # Labels are looked for in the last column, and a state may be printed before its readings.
    columns.sort(
        key=lambda name: mostly(
            not (is_value(cell) or is_gap(cell)) for record in head if (cell := record.cells.get(name))
        )
    )
    return Table(lines.name, columns, head, chain(head, records), lines.notes)


def _records(lines: Lines, ahead: list[Line]) -> Iterator[Record]:
    turns, gathered = _turns(ahead), list[str]()
    usual = {name for _, text in ahead if (names := _names(text)) and names[0] in turns for name in names}
    for number, text in lines:
        if is_filler(text):
            continue
        names = _names(text)
        if len(turns) < 2 and names and names[0] in usual:
            yield Record(lines.name, number, _cells(text))
        elif names[:1] in (turns[:1], [turns[len(gathered)]]):
            gathered = [*gathered * (names[0] != turns[0]), _PREFIX.sub("", text)]
            if len(gathered) == len(turns):
                yield Record(lines.name, number, _cells("\t".join(gathered)))
                gathered = []
        else:
            yield Record(lines.name, number, {}, "This line has none of the usual readings, or is out of its turn.")


def _turns(ahead: list[Line]) -> list[str]:
    """The first name of each line of a sample. Many sketches print several, and rare lines are a board's messages."""
    counts = Counter(starts := _starts(ahead))
    most = max(counts.values())
    starts = [name for name in starts if counts[name] >= most / 2]
    # A log may begin in mid-sample, but then an empty line often shows where the next one does.
    opening = [name for name in _starts(line for (_, above), line in pairwise(ahead) if not above) if name in starts]
    first = max(opening[-1:] or starts, key=counts.__getitem__)
    turns = [first, *takewhile(first.__ne__, starts[starts.index(first) + 1 :])]
    return turns if most > 1 and len(set(turns)) == len(turns) else [first]


def _starts(lines: Iterable[Line]) -> list[str]:
    return [name for _, text in lines for name in _names(text)[:1]]


def _names(text: str) -> list[str]:
    return [name for name, cell in _cells(text).items() if cell and not name.isdigit()]


def _cells(text: str) -> dict[str, object]:
    """A value without a name gets its number, and a name that comes again, as for a second unit, gets one too.

    >>> _cells("Humidity: 50.7%  Heat index: 20,8 °C fan=on,idle")
    {'Humidity': '50.7%', 'Heat index': '20,8 °C', 'fan': 'on', '4': 'idle'}
    """
    cells: dict[str, object] = {}
    for field in _BETWEEN.split(_PREFIX.sub("", text).strip()):
        before, *pairs = map(as_text, _NAME.split(field.strip('"')))
        if before:
            cells[str(len(cells) + 1)] = before
        for name, value in zip(pairs[::2], pairs[1::2], strict=True):
            cells[f"{name} ({len(cells) + 1})" if name in cells else name] = value
    return cells
