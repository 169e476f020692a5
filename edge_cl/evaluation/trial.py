"""A head on trial: a learner's state without its file, log or guard."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from edge_cl.errors import InputError, StateError
from edge_cl.evaluation.lessons import Example
from edge_cl.guard.faults import FaultError
from edge_cl.heads.registry import DEFAULT_HEADS, HEADS, complete_options, head_class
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
    settings = []
    for name in dict.fromkeys(names or [DEFAULT_HEADS[task], *(name for name, serves in HEADS if serves == task)]):
        head = head_class(name, task)
        options = complete_options(head, {"slots": slots} if "slots" in head.defaults else {})
        defaults = {"task": task, "max_decay": head.default_max_decay}
        settings.append(Settings(backbone, head=name, head_options=options, **{**defaults, **given}))
    return settings


def score(guess: Label | None, label: Label) -> float:
    """1 for the right class and 0 for a wrong one; for an amount, the absolute error."""
    return abs(label - float(guess or 0.0)) if isinstance(label, float) else float(guess == label)
