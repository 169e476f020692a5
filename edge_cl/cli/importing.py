"""An import that tells the user how it goes."""

import logging
import shlex
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from edge_cl import importing
from edge_cl.cli.learners import AnyLearner
from edge_cl.cli.output import count, note
from edge_cl.cli.wording import describe_alarm
from edge_cl.datasets.items import Item
from edge_cl.errors import EdgeCLError, InputError
from edge_cl.results import Alarm, Lesson
from edge_cl.types import Label

# Advice is shown from the results, which a server gives too. A local learner would say it a second time.
logging.getLogger("edge_cl.advice").disabled = True

SKIPPED_STATUS = 5


class Skips(importing.Skips):
    def add(self, origin: str, reason: str) -> None:
        note(f"Skipped {origin}: {reason}")
        super().add(origin, reason)


@dataclass
class Import(importing.Import):
    """If the items are `unknown`, they have no label, and are taught one by one as none of the learner's."""

    learner: AnyLearner
    name: str = ""
    unknown: bool = False

    def teach_one(self, item: Item, lesson_id: str | None = None) -> Lesson:
        options: dict[str, Any] = {
            "group": self.group,
            "origin": item.origin if self.origins else None,
            "region": self.region,
        }
        if item.label is None:
            lesson = self.learner.learn_unknown(item.sample, lesson_id, **options)
        else:
            lesson = self.learner.learn(item.sample, item.label, lesson_id, **options)
        self.count([] if lesson.repeated else [item.label], [lesson.alarm] if lesson.alarm else [], lesson.advice)
        return lesson

    def teach_all(self, runs: Iterable[Iterable[Item]]) -> None:
        """Whatever ends this early, the user is told how much was kept."""
        try:
            super().teach_all(runs)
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

    def as_json(self) -> dict[str, Any]:
        result = asdict(self.result())
        return {name: result[name] for name in ("lessons", "labels", "group", "snapshot", "alarms", "skipped")}

    def count(self, labels: list[Label | None], alarms: list[Alarm], advice: str | None) -> None:
        note(*(describe_alarm(self.name, alarm) for alarm in alarms))
        if advice and not self.advice:
            note(f"Warning: {advice}")
        super().count(labels, alarms, advice)

    def teach(self, run: Iterable[Item]) -> None:
        if not self.unknown:
            super().teach(run)
            return
        for item in run:
            try:
                self.teach_one(item)
            except InputError as error:
                self.skips.add(item.origin, str(error))
