"""Checks another learner's slots against a state's own knowledge, before they are merged."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from edge_cl.heads.base import UNKNOWN
from edge_cl.heads.joining import Joining, Pool
from edge_cl.merging.knowledge import Knowledge, numbers_in
from edge_cl.results import Disagreement
from edge_cl.state.state import State

SAMPLED = 16  # Slots of a label that are read.
# The least share of their label that must surely read as one of ours, to be reported. A label that is new here has to
# read as something, and its nearest rival proves little.
DISAGREES, NEW_DISAGREES = 0.5, 0.9
SUSPECT = 0.25  # With this share guessed to be one of ours, a cautious merge is tried first.
# A label does harm if it takes this share of one of ours, and this many slots.
HARM, NEW_HARM = (0.15, 2), (0.6, 8)

Pair = tuple[int, int]
"""Their label's number, and ours."""


class Confusion(NamedTuple):
    """The share of their label's slots that are `guessed` to be ours, and that `surely` are."""

    guessed: float
    surely: float


class Verdict(NamedTuple):
    """Their `labels` and the offer's `slots` are to be left out."""

    labels: set[int]
    slots: list[int]
    disagreements: list[Disagreement]


def review(state: State, theirs: Knowledge, offer: Pool, corrected: Pool, cautious: bool) -> Verdict:
    """The pools are in the state's coordinates, under their labels' numbers."""
    head, numbers = Joining(state.reader()), numbers_in(state, theirs)
    confused = {pair: one for pair, one in confusions(head, offer, SAMPLED).items() if numbers.get(pair[0]) != pair[1]}
    shares = {
        pair: one.surely
        for pair, one in confused.items()
        if one.surely >= (DISAGREES if pair[0] in numbers else NEW_DISAGREES)
    }
    suspects = {pair for pair, one in confused.items() if cautious and one.guessed >= SUSPECT}
    harmful = suspects & _harmful(state, theirs, offer, corrected) if suspects else set()
    # Two labels that are swapped are one fault, even if the trial shows the harm of only one.
    reverse = {(own, numbers.get(label)) for label, own in harmful}
    harmful |= {(label, own) for label, own in suspects if (numbers.get(label), own) in reverse}
    slots, guarded = _against_protected(head, offer, numbers)
    left_out = {label for label, _ in harmful}
    left_out |= {label for label, _ in guarded if sum(guarded[pair] for pair in guarded if pair[0] == label) > 0.5}
    shares |= {pair: confused[pair].guessed for pair in harmful} | guarded
    names = list(theirs.labels)
    disagreements = [
        Disagreement(state.labels[own].name, names[label], share, label not in left_out and (label, own) not in guarded)
        for (label, own), share in sorted(shares.items(), key=lambda item: (-item[1], item[0]))
        if label != UNKNOWN
    ]
    return Verdict(left_out, slots, disagreements)


def confusions(head: Joining, pool: Pool, sampled: int) -> dict[Pair, Confusion]:
    """How the head reads up to so many slots of each of their labels."""
    owners, found = pool.owners(), {}
    for label in set(owners.tolist()) - {UNKNOWN}:
        best, sure = head.answers(pool.sample((owners == label).nonzero()[0], sampled))
        for own in set(best.tolist()) - {UNKNOWN}:
            found[label, own] = Confusion(float((best == own).mean()), float(((best == own) & sure).mean()))
    return found


def _against_protected(head: Joining, offer: Pool, numbers: dict[int, int]) -> tuple[list[int], dict[Pair, float]]:
    """The slots that would take from a protected label, and what share of their labels those are."""
    if not head.protects:
        return [], {}
    owners = offer.owners().tolist()
    taken_from = head.victims(offer, [numbers.get(owner, head.labels) for owner in owners]).tolist()
    slots = [slot for slot, victim in enumerate(taken_from) if victim != UNKNOWN]
    pairs = Counter((owners[slot], taken_from[slot]) for slot in slots)
    return slots, {pair: count / owners.count(pair[0]) for pair, count in pairs.items()}


def _harmful(state: State, theirs: Knowledge, offer: Pool, corrected: Pool) -> set[Pair]:
    """Try the merge on half of our slots, and see which of their labels take the other half.

    A slot that stayed in would answer for itself. A correction passes, since it takes little of what was known.
    """
    head, known = Joining(state.head), numbers_in(state, theirs)
    own = head.pool()
    owners, held_out = own.owners(), np.zeros(len(own.counts), bool)
    for label in range(head.labels):
        held_out |= (owners == label) & np.isin(own.groups, np.unique(own.groups[owners == label])[1::2])
    test, truth = own.take(held_out), owners[held_out]
    new = [label for label in range(len(theirs.labels)) if label not in known]
    numbers = known | {label: head.labels + place for place, label in enumerate(new)}

    trial, labels = Joining(state.new_head(state.dimension, own.keys.dtype == np.float64)), head.labels + len(new)
    trial.accept_views(theirs.streamed.widths, own.grids.shape[1:])
    for _ in range(labels):
        trial.add_label()
    same = {label: label for label in range(UNKNOWN, head.labels)}
    trial.absorb(own.take(~held_out).renumbered(same, labels))
    trial.refit()
    before = trial.answers(test)[0]
    trial.follow_corrections(corrected.renumbered(numbers, labels))
    trial.absorb(offer.renumbered(numbers, labels))
    trial.refit()
    after = trial.answers(test)[0]

    harmful = set()
    for label, number in numbers.items():
        share, least = HARM if label in known else NEW_HARM
        for victim, lost in Counter(truth[(before == truth) & (after == number) & (after != truth)].tolist()).items():
            if lost >= max(least, share * (truth == victim).sum()):
                harmful.add((label, victim))
    return harmful
