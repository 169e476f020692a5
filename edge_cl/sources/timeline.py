"""Reads a watch's history: its spans, their totals, and its numbers as a line. Any process may, while it runs."""

import csv
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import TextIO

from edge_cl import watchfile
from edge_cl.arguments import as_cell
from edge_cl.errors import StorageError
from edge_cl.sources.state import Condition

_LATE_SECONDS = 10
# The spans of a period and a region, under their present names. Those that a killed watch left open have `ended`.
_IN_PERIOD = f"""
    WITH named AS (
        SELECT coalesce(regions.name, nullif(spans.region, '')) AS region, number, start,
            coalesce(stop, CASE WHEN state != 'off' THEN max(start, :ended) END) AS stop, state,
            CASE WHEN state = 'label' THEN coalesce(labels.name, '{watchfile.FORGOTTEN}') END AS label,
            problem, value, low, high
        FROM spans LEFT JOIN labels ON labels.id = spans.label LEFT JOIN regions ON regions.id = spans.region
    ), period AS (
        SELECT *, max(start, coalesce(:since, start)) AS first,
            min(coalesce(stop, max(start, :now)), coalesce(:until, 9e999)) AS last
        FROM named
        WHERE (:since IS NULL OR stop IS NULL OR stop > :since) AND (:until IS NULL OR start < :until)
            AND (:region IS NULL OR coalesce(region, '') = :region)
    )
"""
_CHOSEN = "FROM period WHERE (:state IS NULL OR state = :state) AND (:label IS NULL OR label = :label)"
_SPAN = "region, start, stop, state, label, problem, value, low, high"

Point = tuple[float, float | None, float | None, float | None]


@dataclass(frozen=True, slots=True)
class Choice:
    """Which spans: those that overlap a period, in seconds since 1970, and have that region, state and label."""

    since: float | None = None
    until: float | None = None
    region: str | None = None
    state: Condition | None = None
    label: str | None = None


@dataclass(frozen=True, slots=True)
class StateSpan:
    """From `start` to `end`, in seconds since 1970; one that still lasts has no end.

    `state` is "label", "number", "unusual", "unsure", "quiet" (there was nothing to judge), "unavailable" (`problem`
    says why), or "off" (the watch was not running).
    """

    region: str | None
    start: float
    end: float | None
    state: Condition
    label: str | None
    problem: str | None
    value: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True, slots=True)
class Total:
    """How much of the period a region spent in a state, and in how many spans."""

    region: str | None
    state: Condition
    label: str | None
    seconds: float
    spans: int


@dataclass(frozen=True, slots=True)
class Series:
    """A region's numbers, as (time, value, low, high). Each holds until the next; one without a value is a gap."""

    region: str | None
    points: list[Point]


@dataclass(frozen=True, slots=True)
class Overview:
    """The newest `spans` of the `count` that were chosen, oldest first. With `more`, older ones were left out.

    `totals` and `series` cover the whole period. Nothing from before `oldest` is kept.
    """

    spans: list[StateSpan]
    more: bool
    count: int
    oldest: float | None
    totals: list[Total]
    series: list[Series]


class Timeline:
    """One view of the file, which what is written meanwhile does not change."""

    def __init__(self, database: sqlite3.Connection, choice: Choice, is_running: bool) -> None:
        database.execute("BEGIN")
        notes = dict(database.execute("SELECT key, value + 0 FROM notes WHERE key IN ('alive', 'due')"))
        now, alive = time.time(), notes.get("alive", 0)
        is_killed = not is_running and now > notes.get("due", alive) + _LATE_SECONDS
        self._database = database
        self._arguments = asdict(choice) | {"now": now, "ended": alive if is_killed else None}

    def overview(self, limit: int, points: int) -> Overview:
        spans, totals = list(self.spans(limit)), self.totals()
        [(count,)] = self._select(f"count(*) {_CHOSEN}") if len(spans) == limit else [(len(spans),)]
        [(oldest,)] = self._database.execute("SELECT min(start) FROM spans")
        series = self.series(points) if any(total.state == "number" for total in totals) else []
        return Overview(spans, count > len(spans), count, oldest, totals, series)

    def spans(self, limit: int | None = None) -> Iterator[StateSpan]:
        """The newest `limit` of them, or all, oldest first."""
        newest = f"SELECT * {_CHOSEN} ORDER BY start DESC, region DESC, number DESC LIMIT :limit"
        for row in self._select(f"{_SPAN} FROM ({newest}) ORDER BY start, region, number", limit=limit or -1):
            yield StateSpan(*row)

    def totals(self) -> list[Total]:
        seconds = "round(total(max(0, last - first)), 1)"
        rows = self._select(f"region, state, label, {seconds}, count(*) FROM period GROUP BY region, state, label")
        return [Total(*row) for row in rows]

    def series(self, points: int) -> list[Series]:
        """Cut the period into that many steps, and give for each its last value and the range of all its values."""
        [(begin, end)] = self._select("min(first), max(last) FROM period")
        step = max(end - begin, 1e-3) / points
        lines: dict[str | None, dict[int, Point]] = defaultdict(dict)
        rows = self._select("region, first, value, low, high FROM period ORDER BY region, number")
        for region, moment, value, low, high in rows:
            line, index = lines[region], min(int((moment - begin) / step), points - 1)
            _, _, last_low, last_high = line.get(index, (moment, None, None, None))
            if low is not None and last_low is not None and last_high is not None:
                low, high = min(low, last_low), max(high, last_high)
            line[index] = moment, value, low, high
        return [Series(region, list(line.values())) for region, line in lines.items()]

    def has_numbers(self) -> bool:
        return bool(self._database.execute("SELECT 1 FROM spans WHERE state = 'number'").fetchone())

    def _select(self, sql: str, **more: object) -> sqlite3.Cursor:
        return self._database.execute(f"{_IN_PERIOD} SELECT {sql}", self._arguments | more)


@contextmanager
def reading(learner: Path, choice: Choice, is_running: bool = False) -> Iterator[Timeline]:
    """Open the history of that learner's watch. Unless it `is_running` for certain, its marks of life decide that."""
    path = watchfile.path_of(learner)
    try:
        with closing(watchfile.connect(path if path.exists() else None)) as database:
            yield Timeline(database, choice, is_running)
    except sqlite3.Error as error:
        raise StorageError(f"The history in {path} cannot be read ({error}). Delete that file.", path=path) from None


def write_csv(file: TextIO, spans: Iterable[StateSpan], with_numbers: bool) -> None:
    """Times are local, with their offset."""
    writer = csv.writer(file, lineterminator="\n")
    numbers = ["value", "low", "high"] if with_numbers else []
    writer.writerow(["start", "end", "seconds", "region", "state", "label", "problem", *numbers])
    for span in spans:
        seconds = "" if span.end is None else round(span.end - span.start, 1)
        times = _moment(span.start), _moment(span.end), seconds
        words = as_cell(span.region), span.state, as_cell(span.label), span.problem
        writer.writerow([*times, *words, *(getattr(span, name) for name in numbers)])


def write_totals(file: TextIO, totals: Iterable[Total]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["region", "state", "label", "seconds", "spans"])
    writer.writerows([as_cell(one.region), one.state, as_cell(one.label), one.seconds, one.spans] for one in totals)


def _moment(seconds: float | None) -> str:
    return "" if seconds is None else datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")
