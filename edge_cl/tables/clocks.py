"""Tells clocks and running totals. They outgrow every lesson, so learned they would make all later rows unfamiliar."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise
from statistics import StatisticsError, correlation

from edge_cl.naming import words
from edge_cl.tables.cells import is_date, mostly, read_number, split_unit

_CLOCKS = {"timestamp", "stamp", "datetime", "millis", "micros", "nanos", "uptime", "unixtime", "zeitstempel"}
_DATES = {"date", "ts", "epoch", "created", "updated", "datum", "fecha"}
SECONDS_IN = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds", "sek"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "µs", "μs", "micros", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nanos", "nanoseconds"), 1e-9),
    "min": 60.0,
    "h": 3600.0,
}
COUNTS = {"tick", "ticks", "sample", "seq", "sequence", "counter", "frame", "record", "packet", "loop", "iteration"}
# These name durations and counts too, so the values must tell.
_TIMES = {"time", "t", "elapsed", "runtime", "clock", "zeit", "tiempo", "tijd", "czas", "время", "时间", "時間"}
_TIMES |= COUNTS | SECONDS_IN.keys() - {"s", "us", "μs", "ns", "min", "h"}
_QUALIFIERS = {
    *("s", "us", "μs", "ns", "min", "h", "at", "in", "since", "from", "start", "boot", "no", "number", "index"),
    *("rel", "relative", "abs", "unix", "utc", "local", "sensor", "system", "device", "host", "log", "logging"),
}
_TOTALS = {"total", "energy", "aenergy", "wh", "kwh", "cumulative", "odometer", "today", "yesterday"}
_METERS = {"count", "counter", "meter", "consumption"}  # these also name what is measured afresh each time
_SPREADSHEET_DAYS = 20_000
# Unix times of 2008 to 2039, in seconds down to nanoseconds, or 20250301100000.
EPOCH = re.compile(r"(1[2-9]|2[01])\d{8}(\d{3}){0,3}|20\d\d[01]\d{9}")


def is_clock(name: str, cells: Sequence[object]) -> bool:
    """Whether a column is a clock, going by its name and by its first cells that are not missing."""
    if mostly(map(is_date, cells[:50])):
        return True
    named = set(words(name)) - _QUALIFIERS
    is_named = bool(named) and named <= _CLOCKS | _DATES | _TIMES
    if not (first := numbers_in(cells[:3])):
        return is_named and mostly(re.search(r"\d:\d\d:\d|20\d\d", str(cell)) for cell in cells[:50])
    if split_unit(cells[0]).unit not in ("", *SECONDS_IN):
        return False
    if is_named:
        return _counts_time(name, named, numbers_in(cells))
    is_unix_time = all(EPOCH.fullmatch(f"{number:.0f}") for number in first)
    if is_unix_time and not named.isdisjoint({"time", "seen", *_CLOCKS, *_DATES}):  # one message may be all there is
        return True
    return (is_unix_time or "timestamp" in named) and _runs_one_way(numbers_in(cells))


def _counts_time(name: str, named: set[str], numbers: list[float]) -> bool:
    if named & _CLOCKS or (min(numbers) > _SPREADSHEET_DAYS and (named & _DATES or len(numbers) < 3)):
        return True
    if words(name) == ["t"] and min(numbers) < 1e4:  # a temperature may rise too
        return counts_steadily(numbers, 3 if name.islower() else 10)
    return _runs_one_way(numbers)


def counts_steadily(numbers: Sequence[float], least: int = 10) -> bool:
    """Whether at least `least` numbers rise in even steps, as a clock does whatever it is called."""
    steps = sorted(later - earlier for earlier, later in pairwise(numbers))
    usual = steps[len(steps) // 2] if len(steps) >= least - 1 else 0
    return usual > 0 and mostly((abs(step - usual) < usual / 3 for step in steps), 0.8)


def is_total(name: str, cells: Sequence[object], rates: Iterable[Sequence[float]], least: int) -> bool:
    """Whether a column is a meter's: it does not fall, and is called so, or its steps follow one of the `rates`.

    Rising alone does not tell, as a table may be sorted by any column. Until it has risen, which an idle plug's does
    not, it needs `least` cells and a name that ends as a meter's does: "total_kwh" is one, and "total_power" is not.
    """
    numbers = numbers_in(cells)
    steps = [later - earlier for earlier, later in pairwise(numbers)]
    rises, falls = sum(step > 0 for step in steps), sum(step < 0 for step in steps)
    if len(numbers) < least or falls > min(rises / 5, len(steps) / 25):  # a day's total begins anew
        return False
    named = words(f"{name} {split_unit(cells[0]).unit}")
    if _TOTALS.intersection(named if rises >= 4 else named[-1:]):
        return True
    is_count = bool(_METERS.intersection(named))
    return rises >= 8 and (is_count or any(_follows([max(step, 0) for step in steps], rate) for rate in rates))


def _follows(steps: list[float], rate: Sequence[float]) -> bool:
    falls = sum(later < earlier for earlier, later in pairwise(rate))
    with suppress(StatisticsError, OverflowError):  # it is constant, or has gaps
        return len(steps) >= 20 and falls > 0 and max(correlation(steps, rate[1:]), correlation(steps, rate[:-1])) > 0.7
    return False


def numbers_in(cells: Sequence[object]) -> list[float]:
    written = map(split_unit, cells)
    return [number * one.factor for one in written if (number := read_number(one.number)) is not None]


def _runs_one_way(numbers: list[float]) -> bool:
    """A logger restarts now and then, and some exports have the newest row first. An age begins anew more often."""
    rises = [later > earlier for earlier, later in pairwise(numbers) if later != earlier]
    rises_mostly = mostly(rises, 0.85) and rises.count(False) <= max(3, len(rises) / 25)
    return len(rises) > 1 and (rises_mostly or not any(rises))
