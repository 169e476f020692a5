"""Which lessons belong to a drift, judged by a state from before it.

An honest lesson may contradict that state too: correcting it is what lessons are for. But honest ones do so alone,
and a drift's do so in runs, either in time or among the lessons of one label.
"""

import sys
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from edge_cl.errors import InputError
from edge_cl.state import reading
from edge_cl.state.changes import Change
from edge_cl.state.state import VOTES, State
from edge_cl.state.tally import difference

ODDS = 4.0  # A contradiction: another label was this much likelier, or an amount was off by this many usual errors.
NEIGHBOURS = 4  # On either side of a lesson.
NEAR = 150  # Lessons further apart than this say nothing about each other.
PRIOR = 2  # The neighbours in time count as this many of those with the same label.
# With this share of contradictions around it or less, a lesson stands alone. With more, the odds of that share, times
# the odds against the lesson's label, must be this large.
ALONE, EVIDENCE = 0.12, 12.0


class Verdict(NamedTuple):
    """The label that was `taught`, the one that was `expected`, and the `odds` by which that was likelier."""

    taught: int
    expected: int
    odds: float
    contradicts: bool


def judge(state: State, lesson: Change, own: Sequence[int]) -> Verdict | None:
    """`own` are the state's numbers for the lesson's label. None if it cannot tell."""
    try:
        answer = reading.answer(state, lesson.embeddings[0], None)
    except InputError:
        return None
    if state.settings.task == "regress":
        if answer.value is None or state.tally.error is None:
            return None
        errors = abs(difference(lesson.label, answer.value, state.settings.period)) / max(
            state.tally.error, sys.float_info.min
        )
        return Verdict(0, 0, max(errors * errors / ODDS, 1.0), errors > ODDS)
    if state.settings.task == "rank":
        own = [int(bool(lesson.label))]
    if not own or answer.best is None:
        return None
    chances = {state.labels.number(_name(label)): chance for label, chance in answer.scores.items()}
    taught, expected = max(own, key=chances.__getitem__), state.labels.number(_name(answer.best))
    odds = chances[expected] / max(chances[taught], sys.float_info.min)
    return Verdict(taught, expected, odds, odds > ODDS and answer.doubt != "unfamiliar")


def find_bad(verdicts: Mapping[int, Verdict], alarms: Sequence[tuple[range, set[int]]]) -> set[int]:
    """Of lessons in order, those that differ from what was expected amid contradictions, or that set off an alarm.

    Each alarm is the lessons that led to it, and the labels that it named.
    """
    listed = list(verdicts.values())
    in_time = _neighbours(listed, [0] * len(listed))
    by_taught = _neighbours(listed, [verdict.taught for verdict in listed])
    by_expected = _neighbours(listed, [verdict.expected for verdict in listed])
    bad = set()
    for (number, verdict), around, *alike in zip(verdicts.items(), in_time, by_taught, by_expected, strict=True):
        if verdict.odds > 1:
            usual = sum(around) / max(len(around), 1)
            share = sum((sum(found) + PRIOR * usual) / (len(found) + PRIOR) for found in alike) / 2
            in_run = share > ALONE and share * verdict.odds > EVIDENCE * (1 - share)
            pair = {verdict.taught, verdict.expected}
            if in_run or any(number in lessons and pair <= labels for lessons, labels in alarms):
                bad.add(number)
    return bad


def _neighbours(verdicts: list[Verdict], keys: Sequence[Hashable]) -> list[list[bool]]:
    """For each lesson, whether each of the nearest others with its key contradicts."""
    places = defaultdict(list)
    for place, key in enumerate(keys):
        places[key].append(place)
    found: list[list[bool]] = [[] for _ in verdicts]
    for alike in places.values():
        for rank, place in enumerate(alike):
            others = alike[max(rank - NEIGHBOURS, 0) : rank + NEIGHBOURS + 1]
            found[place] = [verdicts[other].contradicts for other in others if 0 < abs(other - place) <= NEAR]
    return found


def _name(label: object) -> str:
    return label if isinstance(label, str) else VOTES[bool(label)]
