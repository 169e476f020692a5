"""A head on trial: a learner's state without its file, log or guard."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from edge_cl.errors import InputError, StateError
from edge_cl.evaluation.lessons import Example
from edge_cl.guard.faults import FaultError
from edge_cl.heads.registry import DEFAULT_HEADS, HEADS
from edge_cl.opening import open_parts
from edge_cl.settings import Settings
from edge_cl.state import Change, State, reading
from edge_cl.types import Label, Vector


class Trial:
    """Answers just as a `Learner` with these settings would.

    A row that was accepted in the data's own order can be refused in another, such as text in a column that now
    began with numbers. As in a learner, it then gets no answer and teaches nothing.
    """

    def __init__(self, settings: Settings, examples: Iterable[Example] = ()) -> None:
        self._state = State(settings)
        self.learn(examples)

    @property
    def decay(self) -> float:
        """The share of its memory that a recent lesson erased."""
        return reading.forgetting(self._state).rate

    def learn(self, examples: Iterable[Example]) -> None:
        settings = self._state.settings
        for embedding, label, _ in examples:
            try:
                with suppress(InputError):
                    self._state.apply(Change("lesson", label, settings.max_decay, settings.sequential, (embedding,)))
            except FaultError:
                raise StateError(
                    f"The head {settings.head!r} blew up on this data. Leave it out by naming others with --head."
                ) from None

    def guess(self, example: Example) -> Label | None:
        """The likeliest label, or the value."""
        try:
            answer = reading.answer(self._state, example.embedding, None)
        except InputError:
            return None
        return answer.value if self._state.settings.task == "regress" else answer.best

    def scores(self, examples: Sequence[Example]) -> Vector:
        return np.array([score(self.guess(example), example.label) for example in examples])


def contenders(names: Sequence[str], backbone: str, slots: int, given: Mapping[str, Any]) -> list[Settings]:
    """Settings for each named head, or else for all that do the task, the default first. `given` is checked."""
    task = given.get("task", "classify")
    names = names or [DEFAULT_HEADS[task], *(name for name, serves in HEADS if serves == task)]
    return [_as_in_a_new_learner({**given, "head": name}, backbone, slots) for name in dict.fromkeys(names)]


def _as_in_a_new_learner(given: dict[str, Any], backbone: str, slots: int) -> Settings:
    """The defaults come from creating one, in memory and without a model."""
    timeline, _ = open_parts(None, given | {"backbone": "embedding"})
    timeline.database.close()
    options = {name: slots if name == "slots" else value for name, value in timeline.settings.head_options.items()}
    return replace(timeline.settings, backbone=backbone, head_options=options)


def score(guess: Label | None, label: Label) -> float:
    """1 for the right class and 0 for a wrong one; for an amount, the absolute error."""
    return abs(label - float(guess or 0.0)) if isinstance(label, float) else float(guess == label)
