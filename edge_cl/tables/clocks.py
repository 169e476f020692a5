"""Tells columns that only say when a row was written. Learned, they would make every later row a stranger."""

import re
from collections.abc import Sequence
from itertools import pairwise

from edge_cl.tables.cells import is_date, mostly, read_number, words
from edge_cl.tables.units import split_unit

_CLOCKS = {"timestamp", "stamp", "datetime", "millis", "micros", "nanos", "uptime", "unixtime", "zeitstempel"}
_DATES = {"date", "ts", "epoch", "created", "updated", "datum", "fecha"}
# These name durations and counts too, so the values must tell.
_TIMES = {
    *("time", "t", "elapsed", "runtime", "clock", "tick", "ticks", "sample", "seq", "sequence", "counter"),
    *("seconds", "second", "secs", "sec", "milliseconds", "microseconds", "nanoseconds", "ms", "msec"),
    *("frame", "record", "packet", "loop", "iteration", "laufzeit"),
    *("zeit", "temps", "tiempo", "tempo", "tijd", "czas", "время", "时间", "時間"),
}
_QUALIFIERS = {
    *("s", "us", "μs", "ns", "min", "h", "at", "in", "since", "from", "start", "boot", "no", "number", "index"),
    *("rel", "relative", "abs", "unix", "utc", "local", "sensor", "system", "device", "host", "log", "logging"),
}
_TIME_UNITS = {"", "us", "µs", "μs", "ns", "min", "h", "s", "sek", *_TIMES}
_SPREADSHEET_DAYS = 20_000
# Unix times of 2008 to 2039, in seconds down to nanoseconds, or 20250301100000.
_EPOCH = re.compile(r"(1[2-9]|2[01])\d{8}(\d{3}){0,3}|20\d\d[01]\d{9}")
# A year and then a time of day, with at most a few words of any language around them.
_STAMP = re.compile(r"(\D{0,10}\d\d?){0,2}\D{0,12}20\d\d\D[^:]{0,9}\d[:.h]\d\d[\d:.]*\D{0,12}([+-][\d:]+( \(.*\))?)?")


def is_clock(name: str, cells: Sequence[object]) -> bool:
    """Whether a column is a clock, going by its name and by its first cells that are not missing."""
    if mostly(is_date(cell) or _STAMP.fullmatch(str(cell)[:99]) for cell in cells[:50]):
        return True
    named = set(words(name)) - _QUALIFIERS
    is_named = bool(named) and named <= _CLOCKS | _DATES | _TIMES
    if not (numbers := _numbers(cells[:3])):
        return is_named and mostly(re.search(r"\d:\d\d:\d|20\d\d", str(cell)) for cell in cells[:50])
    if split_unit(cells[0]).unit not in _TIME_UNITS:
        return False
    if not is_named:
        is_hinted = "timestamp" in named or all(_EPOCH.fullmatch(f"{number:.0f}") for number in numbers)
        return is_hinted and _runs_one_way(_numbers(cells))
    numbers = _numbers(cells)
    if named & _CLOCKS or (min(numbers) > _SPREADSHEET_DAYS and (named & _DATES or len(numbers) < 3)):
        return True
    if words(name) == ["t"] and min(numbers) < 1e4:  # a temperature may rise too
        return counts_steadily(cells, 3 if name.islower() else 10)
    return _runs_one_way(numbers)


def counts_steadily(cells: Sequence[object], least: int = 10) -> bool:
    """Whether at least `least` cells rise in even steps, as a clock does whatever it is called."""
    steps = sorted(later - earlier for earlier, later in pairwise(_numbers(cells)))
    usual = steps[len(steps) // 2] if len(steps) >= least - 1 else 0
    return usual > 0 and mostly((abs(step - usual) < usual / 3 for step in steps), 0.8)


def _numbers(cells: Sequence[object]) -> list[float]:
    return [number for cell in cells if (number := read_number(split_unit(cell).number)) is not None]


def _runs_one_way(numbers: list[float]) -> bool:
    """A logger restarts now and then, and some exports have the newest row first. An age begins anew more often."""
    rises = [later > earlier for earlier, later in pairwise(numbers) if later != earlier]
    rises_mostly = mostly(rises, 0.85) and rises.count(False) <= max(3, len(rises) / 25)
    return len(rises) > 1 and (rises_mostly or not any(rises))
