"""What boards and loggers print: a frame around each line, and `name:value` pairs."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise, takewhile

from edge_cl.tables.cells import as_text, is_gap, is_value, mostly
from edge_cl.tables.lines import Lines
from edge_cl.tables.records import Record, Table

_MOST_TURNS = 50
_LONGEST_LINE = 2_000
_CLUTTER = re.compile(r"\0+|\x1b\[[\d;]*m")  # a power cut's zeros, and a terminal's colours
_FRAME = re.compile(
    r"""\[?\d\d:\d\d:\d\d[.:]\d{3}\]?[ ]-?>[ ](.*)  # a serial monitor's time
    | (?:\[[\d :.T-]{8,26}\]|\d{4}-\d\d-\d\dT[\d:.Z+-]+)[ ](-?[\d.]+[,;\t].*)  # a logger's, before delimited numbers
    | \((-?\d[-\d.e]*,[ ][-\d.e, ]+)\)  # a tuple, as CircuitPython prints it
    | [^{",;\t]{1,200}[ ](\{".*\})  # a time or a topic before a message in JSON""",
    re.VERBOSE,
)
_BETWEEN = re.compile(r"\s*(?:[;|\t]|(?<!\d),|,(?!\d)|(?<![:= ])  )\s*")
_PREFIX = re.compile(r"^\s*(>|[IWD] \(\d+\) \w+: )")  # Teleplot's and ESP-IDF's
# A name may have spaces only at the start of a field: further on, the word before it may be a unit.
_NAME = re.compile(r"(^[^\W\d][\w .()/°%-]{0,40}?|(?<= )[^\W\d][\w.()/°%-]{0,40}) ?[:=]")


def unframed(line: str) -> str:
    """The line without what a terminal or a logger has put around it."""
    text = _CLUTTER.sub("", line).rstrip()
    framed = _FRAME.fullmatch(text)
    return (framed[framed.lastindex or 0] if framed else text) + "\n"


def is_framed(texts: list[str]) -> bool:
    return mostly((unframed(text) != text + "\n" for text in texts[:50]), 0.3)


def is_log(texts: list[str]) -> bool:
    """Whether most of these lines name numbers."""

    def names_numbers(text: str) -> bool:
        cells = _cells(text)
        return sum(is_value(cells[name]) for name in cells if not name.isdigit()) >= max(1, (len(cells) - 2) / 2)

    return mostly(map(names_numbers, texts[:50]))


def hide_readings(texts: list[str]) -> bool:
    """Whether many texts differ in little but their numbers, as a program's output does.

    >>> hide_readings([f"X {n} Y 0.{n}" for n in range(10)]), hide_readings([f"wake me at {n}:30" for n in range(10)])
    (True, False)
    """
    patterns = Counter(re.sub(r"-?\d+", "0", text) for text in texts)
    usual = sum(count for pattern, count in patterns.most_common(3) if count > 2 and _holds_readings(pattern))
    return len(set(texts)) >= max(10, len(texts) / 2) and usual > 0.8 * len(texts)


def _holds_readings(pattern: str) -> bool:
    """One decimal number does, or several whole ones. A time, a version or an address is one whole number."""
    numbers = re.findall(r"(?<![^\W_])0(?:[.:/-]?0)*", pattern)
    return "0.0" in numbers or numbers.count("0") > 1


def read_log(lines: Lines) -> Table:
    lines.rewrite(unframed)
    ahead = lines.head()
    # From a pipe, a sample of several lines must be seen to come round.
    while not lines.ended and 1 < len(starts := _starts(ahead)) == len(set(starts)) and len(ahead) < _MOST_TURNS:
        ahead = lines.head(at_least=len(lines.first()) + 1)
    records = _records(lines, ahead)
    return Table(lines.name, "a log of names and values", lines.take(records), records).changed(_words_last)


def _words_last(cells: dict[str, object]) -> dict[str, object]:
    """Labels are looked for in the last column, and a state may be printed before its readings."""
    return dict(sorted(cells.items(), key=lambda item: not (is_value(item[1]) or is_gap(item[1]))))


def _records(lines: Lines, ahead: list[str]) -> Iterator[Record]:
    turns, gathered = _turns(ahead), list[str]()
    usual = {name for names in map(_names, ahead) if set(names[:1]) & set(turns) for name in names}
    for text in filter(str.strip, lines):
        first = next(iter(_names(text)), None)
        if len(turns) == 1 and first in usual:
            yield Record(lines.number, _cells(text))
        elif first in (turns[0], turns[len(gathered)]):
            gathered = [*gathered * (first != turns[0]), _PREFIX.sub("", text).strip()]
            if len(gathered) == len(turns):
                yield Record(lines.number, _cells("\t".join(gathered)))
                gathered = []
        else:
            yield Record(lines.number, {}, "This line has none of the usual readings, or is out of its turn.")


def _turns(ahead: list[str]) -> list[str]:
    """The first name of each line of a sample. Many sketches print several, and rare lines are a board's messages."""
    counts = Counter(starts := _starts(ahead))
    most = max(counts.values())
    starts = [name for name in starts if counts[name] >= most / 2]
    # A log may begin in mid-sample, but then an empty line often shows where the next one does.
    after_gaps = _starts([text for above, text in pairwise(ahead) if not above.strip()])
    first = max([name for name in after_gaps if name in starts][-1:] or starts, key=counts.__getitem__)
    turns = [first, *takewhile(first.__ne__, starts[starts.index(first) + 1 :])]
    return turns if most > 1 and len(set(turns)) == len(turns) else [first]


def _starts(texts: list[str]) -> list[str]:
    return [name for text in texts for name in _names(text)[:1]]


def _names(text: str) -> list[str]:
    return [name for name, cell in _cells(text).items() if cell and not name.isdigit()]


def _cells(text: str) -> dict[str, object]:
    """A value without a name gets its number, and a name that comes again, as for a second unit, gets one too.

    >>> _cells("Humidity: 50.7%  Heat index: 20,8 °C fan=on,idle")
    {'Humidity': '50.7%', 'Heat index': '20,8 °C', 'fan': 'on', '4': 'idle'}
    """
    cells: dict[str, object] = {}
    for field in _BETWEEN.split(_PREFIX.sub("", text).strip()) if len(text) < _LONGEST_LINE else ():
        before, *pairs = map(as_text, _NAME.split(field.strip('"')))
        if before:
            cells[str(len(cells) + 1)] = before
        for name, value in zip(pairs[::2], pairs[1::2], strict=True):
            cells[f"{name} ({len(cells) + 1})" if name in cells else name] = value
    return cells
