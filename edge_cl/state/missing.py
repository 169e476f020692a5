"""Whether a row's missing readings matter to its answer.

A gap is filled in with its column's mean, which may be a value that never occurs: a washer's mean power is neither idle
nor washing. So the head is asked again with values that did occur, as in hot-deck imputation. The rows that it holds
are parted into a few groups by their values in the gaps. A group is ruled out if the row's other columns are far from
its own, as a washing machine's current rules out an idle one's power. Each other group's nearest row lends its values,
and the answer stands only if all of them agree.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from edge_cl.errors import quote
from edge_cl.heads.base import Head
from edge_cl.heads.columns import Gap
from edge_cl.results import Answer
from edge_cl.types import Matrix, Vector

_GROUPS = 8
_GAPS_TO_TRY = 16
_RULED_OUT = 4.0
"""How far one column must lie outside a group's values, in deviations within groups."""


def with_gaps(head: Head, x: Vector, gaps: list[Gap], ask: Callable[[Vector], Answer], of_means: Answer) -> Answer:
    """The answer to a row `x` whose gaps hold means, given `of_means`, which is `ask(x)`."""
    places = [place for gap in gaps for place in gap.coordinates]
    tried = [(row, ask(row)) for row in completions(x, places, head.exemplars(places))] or [(x, of_means)]
    tried.sort(key=lambda pair: -(pair[1].familiarity or 0.0))
    row, answer = tried[0]
    others = [other for other, said in tried if _differ(answer, said)]
    is_usual = len(answer.scores) == 1  # the one label says that nothing is amiss, for which every column counts
    if answer.doubt == "unfamiliar" or not (others or is_usual):
        return _joined([said for _, said in tried], of_means)

    def matters(gap: Gap) -> bool:
        swapped = row.copy()
        swapped[gap.coordinates] = others[0][gap.coordinates]
        return _differ(answer, ask(swapped))

    names = [gap.name for gap in gaps[:_GAPS_TO_TRY] if others and matters(gap)] or [gap.name for gap in gaps]
    reason = f"The answer depends on what is missing: {', '.join(map(quote, names[:5]))}{', …' * bool(names[5:])}."
    answer = _joined([said for _, said in tried], of_means) if of_means.low is not None else of_means
    return replace(answer, label=None, doubt="missing", reason=reason, missing=names, rejected=False)


def completions(x: Vector, places: list[int], held: Matrix) -> list[Vector]:
    """`x` with the values at `places` taken from some of the `held` rows.

    >>> held = np.array([[230.0, 1.0], [229.0, 1.0], [231.0, 1800.0]])
    >>> [row.tolist() for row in completions(np.array([230.0, 601.0]), [1], held)]
    [[230.0, 1.0], [230.0, 1800.0]]
    """
    if not len(held):
        return []
    spread = held.std(axis=0)
    differences = (held - x) / np.where(spread > 0, spread, np.inf)
    present = np.delete(differences, places, axis=1)
    distances = np.square(present).sum(axis=1)
    groups = _groups(differences[:, places], int(distances.argmin()))

    # With few rows, the deviation within groups is taken to be nearer to that of all, which is 1.
    squares = sum(np.square(present[group] - present[group].mean(axis=0)).sum(axis=0) for group in groups)
    deviation = np.sqrt((squares + 1) / (len(held) - len(groups) + 1))
    outside = [np.maximum(present[group].min(axis=0), -present[group].max(axis=0)) / deviation for group in groups]
    farthest = np.max(outside, axis=1, initial=0)
    plausible = [group for group, far in zip(groups, farthest, strict=True) if far <= farthest.min() + _RULED_OUT]

    rows = np.tile(x, (len(plausible), 1))
    rows[:, places] = held[[group[distances[group].argmin()] for group in plausible]][:, places]
    return list(rows)


def _groups(points: Matrix, first: int) -> list[NDArray[np.intp]]:
    """Each further group is around the point that is farthest from all so far, so a rare state gets one of its own."""
    apart = [np.square(points - points[first]).sum(axis=1)]
    while len(apart) < _GROUPS and (nearest := np.min(apart, axis=0)).max() > 0:
        apart.append(np.square(points - points[nearest.argmax()]).sum(axis=1))
    numbers = np.argmin(apart, axis=0)
    return [np.flatnonzero(numbers == number) for number in np.unique(numbers)]


def _differ(one: Answer, other: Answer) -> bool:
    """Two numbers do if their ranges do not meet."""
    if one.low is None or one.high is None or other.low is None or other.high is None:
        return one.best != other.best
    return one.high < other.low or other.high < one.low


def _joined(answers: list[Answer], of_means: Answer) -> Answer:
    """A label is that of the likeliest completion. A number's range covers them all."""
    if of_means.low is None:
        return answers[0]
    values = [answer.value or 0.0 for answer in answers]
    low, high = min(answer.low or 0.0 for answer in answers), max(answer.high or 0.0 for answer in answers)
    return replace(
        answers[0], value=float(np.clip(of_means.value or 0.0, min(values), max(values))), low=low, high=high
    )
