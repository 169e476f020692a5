"""What every head offers. A head is mathematics only: NumPy, and no files, clock or global randomness."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_cl.errors import StateError
from edge_cl.types import Arrays, Embedding, Grid, Mask, Matrix, Task, Vector, Views

UNKNOWN = -1
"""In place of a label's number: "none of mine"."""
COVERAGE = 0.9
"""The share of true numbers that an answer's range should hold."""


@dataclass(frozen=True)
class Shape:
    """What is fixed about a head when it is made.

    Inputs are finite float32 vectors of unit length. With `table` they are finite float64 values of any scale,
    and scaling them is the head's job. `options` is complete and checked: see `Head.defaults`.
    A `period` makes the scale of `regress` round.
    """

    dimension: int
    task: Task = "classify"
    table: bool = False
    options: Mapping[str, float] = field(default_factory=dict)
    period: float | None = None


class Prediction(NamedTuple):
    """`probabilities` has one entry a label, and is empty for `regress`, which gives `value`.

    A head that can tell strangers gives `familiarity`, from 0 to 1, and the `threshold` under which it calls one. It is
    `rejected` if the sample is most like those taught as unknown. One whose probabilities are calibrated gives the
    `least_confidence` that deserves a label. `where` is `Answer.where`. `value` is within `reach`
    of the truth about nine times in ten, if the head can tell.
    """

    probabilities: Vector
    value: float | None = None
    familiarity: float | None = None
    threshold: float | None = None
    least_confidence: float = 0.0
    rejected: bool = False
    where: Matrix | None = None
    reach: float | None = None


class LeftOut(NamedTuple):
    """The slots `rows`, and the chances of each label that the others give them."""

    rows: NDArray[np.integer[Any]]
    chances: Matrix


class Trial(NamedTuple):
    """Lessons that were each asked about as if they had never been taught.

    Each has an id or "", what it was `taught` as, and its `answers`: the chance of each label, or one number for
    `regress`. It is `overruled` if later lessons have given it to another label. `distinct` counts the lessons that
    differ from one another, for each label.
    """

    ids: list[str]
    taught: NDArray[Any]
    answers: Matrix
    overruled: Mask
    distinct: Vector


class Withdrawn(NamedTuple):
    """A lesson that is to be taken out."""

    x: Vector
    views: Views | None
    label: int
    id: str | None


class Decay(NamedTuple):
    """The share of its memory that a head has lately lost a lesson, in all and by label; the largest λ ever applied."""

    rate: float
    by_label: Vector
    peak: float


class Unlearning(NamedTuple):
    """See `edge_cl.results.Unlearned`."""

    removed: float
    leakage: float
    cost: float


class Head(ABC):
    """Learns from one embedding at a time.

    Labels are the numbers 0, 1, 2, … in order of arrival; teaching the next number adds it. For `rank` both exist
    from the start: 0 is a dislike and 1 a like. `max_decay` and `sequential` may be set between any two lessons,
    and are no part of the saved state.
    """

    name: ClassVar[str]
    default_max_decay: ClassVar[float]
    defaults: ClassVar[Mapping[str, float]] = {}
    """Each option that a user may set, with its default."""
    tells_strangers: ClassVar[bool] = False
    reads_order: ClassVar[bool] = True
    """Whether it can take the previous label as evidence, for `sequential`."""
    knows_periods: ClassVar[bool] = False
    keeps_lessons: ClassVar[bool] = False
    """Whether it can learn `UNKNOWN`, `withdraw` a lesson, and be merged with another."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.max_decay = self.default_max_decay
        self.sequential = False

    @classmethod  # noqa: B027
    def check_options(cls, options: Mapping[str, float]) -> None:
        """Raise `InputError` for a value out of range. The names are known to be right, and the values finite."""

    @classmethod
    def full_size(cls, dimension: int, labels: int, table: bool, grid: int, options: Mapping[str, float]) -> int:
        """About how many bytes it comes to hold, with grids of so many numbers. This is for a linear layer."""
        return 6 * 8 * labels * dimension

    @abstractmethod
    def predict(self, x: Vector, views: Views | None = None) -> Prediction:
        """Answer, and change nothing. A head need not read more of the `views` than their vector, `x`."""

    @abstractmethod
    def learn(self, x: Vector, target: float, views: Views | None = None, lesson_id: str | None = None) -> Prediction:
        """Learn a label's number, or a value for `regress`. Return what `predict(x)` gave just before.

        If its likeliest label was this one, that may be the `probabilities` alone: judging familiarity takes time.
        """

    @abstractmethod
    def is_sound(self) -> bool:
        """Whether what the last lesson wrote is finite and of sane size. Asked after every lesson, so it is cheap."""

    @abstractmethod
    def decay(self) -> Decay:
        """Report how fast it is forgetting."""

    @abstractmethod
    def widen(self, dimension: int) -> None:
        """Take longer table inputs from now on, as if the added coordinates had been 0 so far."""

    @abstractmethod
    def save(self) -> Arrays:
        """Return all state as named arrays of explicit, platform-independent types. They may be views."""

    @abstractmethod
    def load(self, arrays: Arrays) -> None:
        """Take over what `save` gave, in a new head of the saved head's dimension, and go on bit for bit."""

    def answer(self, x: Vector, views: Views | None) -> Prediction:
        """The mathematics of `predict`, in a head that has learned. `freeze` traces it: see `heads.arrays`."""
        raise self._cannot("be traced")

    def vector_alone(self) -> "Head":
        """One that holds the same lessons but reads no further views. It is for answering only, and may be this one."""
        return self

    def rank(self, candidates: Matrix) -> Vector:
        """Score each row for showing to the user: higher is sooner. Changes nothing."""
        raise self._cannot("rank")

    def protect(self, label: int, protected: bool) -> None:
        """Stop or restart the decay of what was learned about a label."""
        raise self._cannot("protect a label")

    def contradicts(self, x: Vector, label: int, views: Views | None = None) -> int | None:
        """The protected label that this lesson would take a sample from, if any. `label` may be the next new one."""
        return None

    def forget(self, label: int) -> None:
        """Remove a label and what is its own, leaving no copy in `save`. Later labels move down by one."""
        raise self._cannot("forget a label")

    def merge_labels(self, old: int, new: int) -> None:
        """Give all of `old` to `new`. Later labels move down by one."""
        raise self._cannot("merge labels")

    def rebase(self, erased: Mask, moved: Mask) -> Vector:
        """After `forget` on a table: return the mean input, which the `moved` coordinates count from henceforth.

        The `erased` ones read as if they had always been 0.
        """
        raise self._cannot("forget a label")

    def unlearn(self, samples: Matrix, label: int, views: Sequence[Views | None] = ()) -> Unlearning:
        """Learn that things like these rows, which may have `views`, are not `label`."""
        raise self._cannot("unlearn")

    def withdraw(self, lessons: Sequence[Withdrawn]) -> None:
        """Take lessons out, as well as can be done without going back to before them."""
        raise self._cannot("take a lesson out")

    def leave_one_out(self) -> Trial | None:
        """Test itself on the lessons that it holds, if any. This changes nothing."""
        return None

    def threshold(self, caution: float) -> float | None:
        """The familiarity that about the share `caution` of samples like the lessons fall under."""
        return None

    def relevance(self) -> Matrix | None:
        """How much each cell of a picture counts, as (rows, columns) from 0 to 1. None if all count alike."""
        return None

    def recall(self, lesson_id: str) -> Embedding | None:
        """The embedding of a lesson that it still holds singly. A row comes as the numbers that the head read."""
        return None

    def lesson_ids(self) -> set[str]:
        """Those that `recall` knows."""
        return set()

    def held_inputs(self) -> Matrix:
        """The inputs that it holds, each of one lesson or the mean of several."""
        return np.zeros((0, self.shape.dimension))

    def held_labels(self) -> Vector:
        """The number of the label that each of `held_inputs` was taught with, from a head that keeps lessons."""
        return np.zeros(0)

    def input_moments(self) -> tuple[Vector, Vector]:
        """The mean and the spread of a table's inputs, from a head that holds none."""
        raise self._cannot("describe its inputs")

    def exemplars(self, places: list[int]) -> Matrix:
        """Rows like those that it was taught, which show what values a table's coordinates at `places` may take."""
        return self.held_inputs()

    def held_grids(self) -> list[tuple[Grid, int, str]]:
        """The grids that it holds, oldest first, each with its label's number and its lesson's id or ""."""
        return []

    def moment(self) -> int:
        """A number that grows with every lesson, for `vote_as_of`."""
        return 0

    def vote_as_of(self, x: Vector, views: Views | None, moment: int) -> Vector:
        """Each label's share among the nearest of the lessons up to that moment, as they were taught."""
        raise self._cannot("vote")

    def _cannot(self, verb: str) -> StateError:
        return StateError(
            f"The head {self.name!r} cannot {verb} for the task {self.shape.task!r}. "
            "docs/heads.md lists what each head offers; create a learner with one that can."
        )
