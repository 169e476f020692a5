"""What both libraries expect and a `Learner` lacks: plain parameters, labels of any type, and copying."""

import weakref
from collections.abc import Hashable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

from edge_cl.arguments import check_label_name
from edge_cl.errors import InputError, quote
from edge_cl.learner import Learner
from edge_cl.types import Sample, Task


class Parameters:
    """The settings of a `Learner` that change its answers. Both libraries clone an estimator by this signature."""

    _task: ClassVar[Task]

    def __init__(
        self,
        backbone: str = "table",
        head: str | None = None,
        head_options: Mapping[str, float] | None = None,
        max_decay: float | None = None,
        sequential: bool = False,
    ) -> None:
        self.backbone = backbone
        self.head = head
        self.head_options = head_options
        self.max_decay = max_decay
        self.sequential = sequential

    def _new_model(self) -> "Model":
        return Model(
            Learner(
                backbone=self.backbone,
                task=self._task,
                head=self.head,
                head_options=self.head_options,
                max_decay=self.max_decay,
                sequential=self.sequential,
            )
        )


class Model:
    """A learner with the caller's own labels. It is copied and pickled by way of its backup."""

    def __init__(self, learner: Learner) -> None:
        self.learner = learner
        self._names: dict[Hashable, str] = {}
        weakref.finalize(self, learner.close)

    def learn(self, sample: Sample, label: Any) -> None:
        if self.learner.task == "regress":
            self.learner.learn(sample, label)
            return
        if label is None or not isinstance(label, Hashable) or label != label:
            raise InputError(f"The label is {quote(label)}. Give a class, such as a string, a whole number or a bool.")
        name = self._names.get(label) or self._new_name(label)
        self.learner.learn(sample, name)
        self._names[label] = name

    def scores(self, sample: Sample) -> dict[Any, float]:
        """Each label's probability. Empty before the first lesson, and for a blank picture or silence."""
        scores = self.learner.predict(sample, remember=False).scores
        return {label: scores[name] for label, name in self._names.items() if name in scores}

    def value(self, sample: Sample) -> float:
        return self.learner.predict(sample, remember=False).value or 0.0

    def _new_name(self, label: Hashable) -> str:
        """The label's own spelling, so that `status` is readable, unless that is unusable or taken: 1 and "1"."""
        taken = set(self._names.values())
        with suppress(InputError):
            if (spelled := check_label_name(str(label))) not in taken:
                return spelled
        return next(name for number in count(len(taken)) if (name := f"label {number}") not in taken)

    def __getstate__(self) -> tuple[bytes, dict[Hashable, str]]:
        with TemporaryDirectory() as folder:
            self.learner.backup(backup := Path(folder, "learner.db"))
            return backup.read_bytes(), self._names

    def __setstate__(self, state: tuple[bytes, dict[Hashable, str]]) -> None:
        folder = TemporaryDirectory()
        backup, path = Path(folder.name, "backup"), Path(folder.name, "learner.db")
        backup.write_bytes(state[0])
        Learner.restore(backup, path)
        backup.unlink()
        self.learner, self._names = Learner(path), dict(state[1])
        weakref.finalize(self, _discard, self.learner, folder)


def _discard(learner: Learner, folder: "TemporaryDirectory[str]") -> None:
    with folder:
        learner.close()
