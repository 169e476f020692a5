"""Puts candidates in order, so that the list is varied and tries something new."""

import numpy as np
from numpy.typing import NDArray

from edge_cl.heads.ranker.nearness import Nearness
from edge_cl.types import Vector

# To similar ones further down, each item counts as this much of a lukewarm vote, so one like earns a few places.
CROWDING = 0.6
# Under an even chance, so that a crowded topic gives way to an untried one, but not to one that is disliked.
LUKEWARM = 0.3
# Few people read further, and each place costs a pass over the candidates.
ARRANGED_PLACES = 50
PLACES_PER_EXPLORER = 10
GOLDEN_RATIO = (1 + 5**0.5) / 2


def arrange(likes: Vector, evidence: Vector, nearness: Nearness, turn: int, first_explorer: int) -> Vector:
    """Score candidates whose chance of a like is `likes / evidence`. Scores fall strictly down the arranged places.

    A reader who gets to a place was not held by those above it, so each placed item lowers the chances around it
    (Chen and Karger, "Less is more", 2006). One place in ten, from `first_explorer` on, goes to one of the candidates
    that least is known about; `turn` chooses which.
    """
    count, chances = len(likes), likes / evidence
    crowd, scores, waiting = np.zeros(count), chances.copy(), np.ones(count, bool)
    ceiling = 1.0
    for place in range(min(count, ARRANGED_PLACES)):
        chosen = int(np.where(waiting, scores, -1.0).argmax())
        score = min(scores[chosen], ceiling)
        if place % PLACES_PER_EXPLORER == first_explorer and count > PLACES_PER_EXPLORER:
            chosen = _explorer(evidence, waiting & (chances > LUKEWARM), turn + place, otherwise=chosen)
        scores[chosen], waiting[chosen], ceiling = score, False, np.nextafter(score, -1)
        crowd += CROWDING * nearness.to_candidate(chosen)
        crowded = np.minimum(chances, (likes + LUKEWARM * crowd) / (evidence + crowd))
        scores[waiting] = crowded[waiting]
    return np.where(waiting, np.minimum(scores, ceiling), scores)


def _explorer(evidence: Vector, eligible: NDArray[np.bool_], turn: int, otherwise: int) -> int:
    """Pick from the less known half. The very least known would be the same oddity every time."""
    rest = np.flatnonzero(eligible)
    unknown = rest[np.argsort(evidence[rest], kind="stable")[: (len(rest) + 1) // 2]]
    return int(unknown[int(turn * GOLDEN_RATIO % 1 * len(unknown))]) if len(rest) else otherwise
