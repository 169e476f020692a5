"""Teaches what the reader gives as one import, to a learner here or on a server, and keeps count."""

import os
import queue
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from itertools import chain, islice
from pathlib import Path
from typing import Any, Protocol

from edge_cl.arguments import check_group, import_group
from edge_cl.datasets.items import Data, Item, Reading
from edge_cl.datasets.paths import read_data
from edge_cl.errors import InputError, quote
from edge_cl.kinds import kind_named
from edge_cl.naming import respell
from edge_cl.results import Alarm, FilesTaught, Imported, Status, Understood, Unread
from edge_cl.settings import check_count
from edge_cl.tables.records import UnclearError
from edge_cl.types import Label, Sample

AnyPath = str | os.PathLike[str]
OPTIONS = (
    *("label", "label_level", "label_column", "exact_labels", "text_column", "ignore_columns", "keep_columns", "lines"),
    *("separator", "decimal", "encoding", "header_line", "window", "stride"),
)
RUN_ITEMS = 2_000
_RUN_SECONDS = 1.0
_PAUSE_SECONDS = 0.1
_LISTED_SKIPS = 1_000  # a pipe may never end
_PREVIEW_SECONDS = 1.5


class Teachable(Protocol):
    def status(self) -> Status: ...

    def learn_many(self, lessons: Any, snapshot: bool, *, group: str | None, region: str | None) -> Imported: ...


@dataclass
class Skips:
    """The items that could not be used."""

    total: int = 0
    listed: list[Unread] = field(default_factory=list)

    def add(self, origin: str, reason: str) -> None:
        self.total += 1
        if len(self.listed) < _LISTED_SKIPS:
            self.listed.append(Unread(origin, reason))

    def usable(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            if item.problem:
                self.add(item.origin, item.problem)
            else:
                yield item

    def failure(self, what: str) -> InputError:
        first = f" {self.listed[0].origin}: {self.listed[0].reason}" if self.listed else " There are no samples."
        return InputError(f"Nothing could be {what}.{first}")


@dataclass
class Import:
    """Runs of items are taught under one group, after one snapshot. Without `origins`, those are not stored."""

    learner: Teachable
    skips: Skips
    group: str | None
    region: str | None
    origins: bool = True
    lessons: int = 0
    labels: Counter[str] = field(default_factory=Counter)
    snapshot: str | None = None
    alarms: list[Alarm] = field(default_factory=list)
    advice: str | None = None

    def teach_all(self, runs: Iterable[Iterable[Item]]) -> None:
        self.group = self.group or import_group()
        for run in runs:
            self.teach(run)
        if not self.lessons:
            raise self.skips.failure("taught")

    def teach(self, run: Iterable[Item]) -> None:
        """Whatever ends this early, what was kept is counted."""
        sent: list[tuple[str, Label | None]] = []

        def lessons() -> Iterator[tuple[Sample, ...]]:
            for item in run:
                sent.append((item.origin, item.label))
                yield (item.sample, item.label, item.origin) if self.origins else (item.sample, item.label)

        imported: Imported | None = None
        try:
            imported = self.learner.learn_many(lessons(), self.snapshot is None, group=self.group, region=self.region)
        except BaseException as error:
            imported = getattr(error, "imported", None)
            raise
        finally:
            if imported:
                for skipped in imported.skipped:
                    self.skips.add(sent[skipped.index][0], skipped.reason)
                refused = {skipped.index for skipped in imported.skipped}
                labels = [label for index, (_, label) in enumerate(sent) if index not in refused]
                self.count(labels[: imported.lessons], imported.alarms, imported.advice)
                self.snapshot = self.snapshot or imported.snapshot

    def count(self, labels: list[Label | None], alarms: list[Alarm], advice: str | None) -> None:
        self.lessons += len(labels)
        self.labels.update(label for label in labels if isinstance(label, str))
        self.alarms, self.advice = [*self.alarms, *alarms][-100:], self.advice or advice

    def result(self, total: int | None = None, done: bool = True) -> FilesTaught:
        counts = self.lessons, dict(self.labels), list(self.skips.listed), self.skips.total, total, done
        return FilesTaught(*counts, self.group, self.snapshot, self.alarms, self.advice)


def reading_for(parameters: Mapping[str, Any], status: Status | None, **chosen: Any) -> Reading:
    """Combine the user's options with what the learner, if it exists, already knows."""
    options = {one.name: parameters[one.name] for one in fields(Reading) if parameters.get(one.name) is not None}
    if status:
        options |= {"kind": status.kind, "task": status.task, "known_columns": status.columns}
        options["known_labels"] = list(status.labels) if status.task == "classify" else []
        options |= {"known_window": status.window, "known_left_out": status.left_out}
        if refused := list(respell(options.get("keep_columns", ()), status.left_out)):
            raise InputError(f"The learner leaves out {quote(refused)} for good. Undo its lessons, or name a new one.")
    options |= chosen
    if options.get("decimal", ".") not in (".", ","):
        raise InputError(f"--decimal is {quote(options['decimal'])}. Give '.' or ','.")
    if "window" in options or "stride" in options:
        if (kind := options.get("kind") or "motion") != "motion":
            raise InputError(
                f"--window and --stride cut recordings of motion, but the learner takes {kind_named(kind).plural}. "
                "Leave them out, or name a new learner."
            )
        options["kind"] = kind
    return Reading(**options)


def in_runs(items: Iterator[Item], live: bool) -> Iterator[Iterator[Item]]:
    """Cut a stream into runs of bounded length. If it is `live`, a pause ends a run, so nothing waits unlearned."""
    if not live:
        yield from (chain([first], islice(items, RUN_ITEMS - 1)) for first in items)
        return

    arrivals: queue.Queue[Item | Exception | None] = queue.Queue(RUN_ITEMS)

    def read() -> None:
        try:
            for item in items:
                arrivals.put(item)
            arrivals.put(None)
        except Exception as error:
            arrivals.put(error)

    threading.Thread(target=read, daemon=True).start()
    while True:
        run, arrival = [], arrivals.get()
        deadline = time.monotonic() + _RUN_SECONDS
        while arrival is not None and not isinstance(arrival, Exception):
            run.append(arrival)
            if len(run) == RUN_ITEMS or time.monotonic() > deadline:
                break
            try:
                arrival = arrivals.get(timeout=_PAUSE_SECONDS)
            except queue.Empty:
                break
        if run:
            yield iter(run)
        if isinstance(arrival, Exception):
            raise arrival
        if arrival is None:
            return


def learn_files(
    learner: Teachable,
    paths: AnyPath | Sequence[AnyPath],
    group: str | None,
    region: str | None,
    options: dict[str, Any],
) -> FilesTaught:
    data = read_data(_paths(paths), reading_for(checked(options), learner.status()))
    taught = Import(learner, Skips(), check_group(group), region)
    taught.teach_all(in_runs(taught.skips.usable(data), data.live))
    return taught.result(taught.lessons + taught.skips.total)


def preview_files(learner: Teachable, paths: AnyPath | Sequence[AnyPath], options: dict[str, Any]) -> Understood:
    files, reading = _paths(paths), reading_for(checked(options), learner.status())
    return preview(lambda: read_data(files, reading))


def preview(read: Callable[[], Data], seconds: float = _PREVIEW_SECONDS) -> Understood:
    """Read for a moment, and say what would be taught. Pictures and sounds are not decoded."""
    skips, labels, deadline, complete = Skips(), Counter[Label | None](), time.monotonic() + seconds, True
    try:
        for item in (data := read()):
            labels.update(one.label if isinstance(one.label, str) else None for one in skips.usable([item]))
            if time.monotonic() > deadline:
                complete = False
                break
    except UnclearError as error:
        return Understood(problem=error.cause, choices=error.choices)
    except InputError as error:
        return Understood(problem=str(error))
    named = {label: count for label, count in labels.items() if isinstance(label, str)}
    total = labels.total() + skips.total if complete else data.total
    problem = str(skips.failure("taught")) if complete and not labels else None
    summary, choices = data.findings.summary, list({one.title: one for one in data.findings.choices}.values())
    return Understood(summary, named, labels.total(), complete, total, skips.listed, problem, choices)


def _paths(paths: AnyPath | Sequence[AnyPath]) -> list[Path]:
    given: Sequence[Any] = paths if isinstance(paths, list | tuple) else [paths]
    if not given or not all(isinstance(path, str | os.PathLike) and "\0" not in str(path) for path in given):
        raise InputError(f"The paths are {quote(paths)}. Give one of a file or folder, or a list of them.")
    return list(map(Path, given))


def checked(options: dict[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in options.items() if value is not None}
    for name, value in given.items():
        if name not in OPTIONS:
            raise InputError(f"There is no option {quote(name)}. The options are {', '.join(OPTIONS)}.")
        if name in ("label_level", "header_line", "window", "stride"):
            given[name] = check_count(name, value, {"window": 2, "stride": 1}.get(name, 0), 2**31)
        elif name.endswith("columns"):
            given[name] = list(map(str, value if isinstance(value, list | tuple) else [value]))
        else:
            given[name] = bool(value) if name in ("exact_labels", "lines") else str(value)
    return given
