"""What groups of lessons do to each other: when taught in turn, and when they share a learner."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations
from typing import Literal

import numpy as np

from edge_cl.errors import InputError, quote
from edge_cl.evaluation import metrics
from edge_cl.evaluation.lessons import FOLDS, Example, Order, count_labels, ordered, split
from edge_cl.evaluation.trial import Trial
from edge_cl.settings import Settings
from edge_cl.types import Vector

Groups = Mapping[str, Sequence[Example]]
Changes = dict[tuple[str, str], tuple[Vector, Vector]]
Verdict = Literal["helps", "harms", "mixed", "neutral"]

# The work grows with the square of the number of groups.
MOST_GROUPS = 24
SAMPLES_PER_GROUP = 240
LEAST_EFFECT = 0.02


@dataclass(frozen=True)
class Transfer:
    """One head taught group after group. `metrics` defines the measures; forward transfer is counted from chance."""

    head: str
    matrix: list[list[float]]
    final_accuracy: float
    cumulative_accuracy: float
    forgetting: float
    backward_transfer: float
    forward_transfer: float


@dataclass(frozen=True)
class Effect:
    """A change in accuracy. It is `clear` if at least two points and two standard errors, and most folds agree."""

    change: float
    clear: bool


@dataclass(frozen=True)
class Interference:
    """What the lessons of `source` do to the accuracy on `target`, against a learner that has `target`'s alone.

    `early` is when `target` joins with one lesson a label, and `settled` when all lessons of both come mixed.
    Unlike history lessens variance but adds bias (arXiv:2605.28705), so it can help early and harm later: `mixed`.
    """

    source: str
    target: str
    early: Effect
    settled: Effect
    verdict: Verdict


def choose_groups(examples: Sequence[Example]) -> tuple[Groups, list[str]]:
    """The groups that can be tested on, in their order of arrival, and the names of those too small for that."""
    groups: dict[str, list[Example]] = {}
    for example in examples:
        groups.setdefault(example.group, []).append(example)
    usable = {name: members for name, members in groups.items() if split(members)[1]}
    if not 2 <= len(usable) <= MOST_GROUPS:
        raise InputError(
            f"--group-by needs from 2 to {MOST_GROUPS} groups that have {FOLDS} samples of one label, but gives "
            f"{len(usable):,} among {quote(list(groups))}. Choose another column or pattern."
        )
    return usable, [name for name in groups if name not in usable]


def transfer(settings: Settings, groups: Groups, order: Order) -> Transfer:
    """Teach the groups in turn, each in `order`, and after each test on the held-out quarter of all."""
    trial, tasks = Trial(settings), [split(examples) for examples in groups.values()]
    matrix = metrics.accuracy_matrix(
        tasks, lambda task: trial.learn(ordered(task[0], order)), lambda task: float(trial.scores(task[1]).mean())
    )
    chance = 1 / len(count_labels([example for examples in groups.values() for example in examples]))
    return Transfer(
        settings.head,
        matrix.tolist(),
        metrics.final_accuracy(matrix),
        metrics.cumulative_accuracy(matrix),
        metrics.forgetting(matrix),
        metrics.backward_transfer(matrix),
        metrics.forward_transfer(matrix, chance),
    )


def fold_changes(settings: Settings, groups: Groups, fold: int) -> Changes:
    """For each (source, target), what the source changes on each of the target's held-out samples: early, settled."""
    taught, asked, few = {}, {}, {}
    for name, examples in groups.items():
        taught[name], asked[name] = split(ordered(examples, "shuffled")[:SAMPLES_PER_GROUP], fold)
        taught[name] = ordered(taught[name], "shuffled", fold + 1)
        few[name] = list({example.label: example for example in taught[name]}.values())
    alone = {name: Trial(settings, taught[name]) for name in groups}
    settled_alone = {name: alone[name].scores(asked[name]) for name in groups}
    early_alone = {name: Trial(settings, few[name]).scores(asked[name]) for name in groups}

    settled = {}
    for pair in combinations(groups, 2):
        shared = Trial(settings, ordered(taught[pair[0]] + taught[pair[1]], "shuffled", fold))
        for source, target in permutations(pair):
            settled[source, target] = shared.scores(asked[target]) - settled_alone[target]
    changes: Changes = {}
    for source, target in permutations(groups, 2):
        joined = copy.deepcopy(alone[source])
        joined.learn(few[target])
        changes[source, target] = joined.scores(asked[target]) - early_alone[target], settled[source, target]
    return changes


def interference(folds: Sequence[Changes]) -> list[Interference]:
    """Judge the `fold_changes` of all folds, in which each sample was asked once."""
    found = []
    for pair in folds[0]:
        early, settled = (_effect([fold[pair][stage] for fold in folds]) for stage in (0, 1))
        found.append(Interference(*pair, early, settled, _verdict(early, settled)))
    return found


def _effect(folds: list[Vector]) -> Effect:
    changes = np.concatenate(folds)
    change, error = float(changes.mean()), float(changes.std(ddof=1)) / len(changes) ** 0.5
    # One unlucky draw of lessons moves a whole fold's samples together, which the standard error does not see.
    agreeing = sum(bool(fold.sum() * change > 0) for fold in folds)
    return Effect(change, abs(change) >= max(LEAST_EFFECT, 2 * error) and 2 * agreeing > len(folds))


def _verdict(early: Effect, settled: Effect) -> Verdict:
    """The early effect passes, so it does not count against a settled one that is larger."""
    is_outweighed = settled.clear and abs(settled.change) > abs(early.change)
    gains = {effect.change > 0 for effect in ([settled] if is_outweighed else [early, settled]) if effect.clear}
    if len(gains) == 1:
        return "helps" if True in gains else "harms"
    return "mixed" if gains else "neutral"
