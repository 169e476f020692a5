"""Teaches a stream of items as one import, and keeps count of what was taught and what was skipped."""

import logging
import shlex
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from edge_cl.arguments import import_group
from edge_cl.cli.learners import AnyLearner
from edge_cl.cli.output import count, note
from edge_cl.cli.wording import describe_alarm
from edge_cl.datasets.items import Item
from edge_cl.errors import EdgeCLError, InputError
from edge_cl.results import Alarm, Imported, Lesson
from edge_cl.types import Label, Sample

# Advice is shown from the results, which a server gives too. A local learner would say it a second time.
logging.getLogger("edge_cl.advice").disabled = True

SKIPPED_STATUS = 5


@dataclass
class Skips:
    """Lists unusable items as they turn up. JSON gets the first thousand, since a pipe may never end."""

    total: int = 0
    listed: list[dict[str, str]] = field(default_factory=list)

    def add(self, origin: str, reason: str) -> None:
        note(f"Skipped {origin}: {reason}")
        self.total += 1
        if len(self.listed) < 1_000:
            self.listed.append({"origin": origin, "reason": reason})

    def failure(self, what: str) -> InputError:
        first = f" {self.listed[0]['origin']}: {self.listed[0]['reason']}" if self.listed else " There are no samples."
        return InputError(f"Nothing could be {what}.{first}")


@dataclass
class Import:
    """Items without a label are taught as unknown. A `typed` sample is its own origin, so that is not stored."""

    learner: AnyLearner
    name: str
    skips: Skips
    group: str | None
    region: str | None
    typed: bool
    lessons: int = 0
    labels: Counter[str] = field(default_factory=Counter)
    snapshot: str | None = None
    alarms: list[Alarm] = field(default_factory=list)
    advice: str | None = None

    def teach_one(self, item: Item, lesson_id: str | None = None) -> Lesson:
        options: dict[str, Any] = {
            "group": self.group,
            "origin": None if self.typed else item.origin,
            "region": self.region,
        }
        if item.label is None:
            lesson = self.learner.learn_unknown(item.sample, lesson_id, **options)
        else:
            lesson = self.learner.learn(item.sample, item.label, lesson_id, **options)
        self._count([] if lesson.repeated else [item.label], [lesson.alarm] if lesson.alarm else [], lesson.advice)
        return lesson

    def teach_all(self, runs: Iterator[Iterator[Item]], unknown: bool, advance: Callable[[], None]) -> None:
        """Whatever ends this early, the user is told how much was kept."""
        self.group = self.group or import_group()
        try:
            for run in runs:
                (self._teach_singly if unknown else self._teach_run)(run, advance)
        except BaseException as error:
            kept = f"{count(self.lessons, 'lesson')} {'is' if self.lessons == 1 else 'are'} kept. {self.way_back}"
            stopped = f"Stopped: {kept}" if self.lessons else "Stopped before the first lesson."
            if isinstance(error, EdgeCLError):
                cause = error.cause_text or str(error)
                raise type(error)(f"{cause}\n{stopped}" if self.lessons else cause) from error
            note(stopped)
            raise

    @property
    def way_back(self) -> str:
        return f"To take them back: edge-cl undo {self.name} --group {shlex.quote(self.group or '')}"

    def result(self) -> dict[str, Any]:
        names = "lessons", "labels", "group", "snapshot", "alarms"
        return {name: getattr(self, name) for name in names} | {"skipped": self.skips.listed}

    def _teach_singly(self, run: Iterator[Item], advance: Callable[[], None]) -> None:
        for item in run:
            try:
                self.teach_one(item)
            except InputError as error:
                self.skips.add(item.origin, str(error))
            advance()

    def _teach_run(self, run: Iterator[Item], advance: Callable[[], None]) -> None:
        sent: list[tuple[str, Label]] = []

        def lessons() -> Iterator[tuple[Sample, Label] | tuple[Sample, Label, str]]:
            for item in run:
                assert item.label is not None
                sent.append((item.origin, item.label))
                yield (item.sample, item.label) if self.typed else (item.sample, item.label, item.origin)
                advance()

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
                labels: list[Label | None] = [label for index, (_, label) in enumerate(sent) if index not in refused]
                self._count(labels[: imported.lessons], imported.alarms, imported.advice)
                self.snapshot = self.snapshot or imported.snapshot

    def _count(self, labels: list[Label | None], alarms: list[Alarm], advice: str | None) -> None:
        self.lessons += len(labels)
        self.labels.update(label for label in labels if isinstance(label, str))
        self.alarms = [*self.alarms, *alarms][-100:]
        note(*(describe_alarm(self.name, alarm) for alarm in alarms))
        if advice and not self.advice:
            self.advice = advice
            note(f"Warning: {advice}")
