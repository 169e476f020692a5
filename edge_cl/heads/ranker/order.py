"""Puts candidates in order, so that the list is varied and tries something new."""

import numpy as np

from edge_cl.heads.ranker.nearness import Nearness
from edge_cl.types import Vector

# Each item counts as this much of a dislike against the like of it further down, so one like earns a few places.
CROWDING = 0.4
# Few people read further, and each place costs a pass over the candidates.
ARRANGED_PLACES = 50
PLACES_PER_EXPLORER = 10
GOLDEN_RATIO = (1 + 5**0.5) / 2


def arrange(likes: Vector, evidence: Vector, nearness: Nearness, turn: int, first_explorer: int) -> Vector:
    """Score candidates whose chance of a like is `likes / evidence`. Scores fall strictly down the arranged places.

    A reader who gets to a place was not held by those above it, so each placed item adds to the evidence around it
    (Chen and Karger, "Less is more", 2006). One place in ten, from `first_explorer` on, goes to one of the candidates
    that least is known about; `turn` chooses which.
    """
    count = len(likes)
    evidence, scores, waiting = evidence.copy(), np.empty(count), np.ones(count, bool)
    ceiling = 1.0
    for place in range(min(count, ARRANGED_PLACES)):
        chances = np.where(waiting, likes / evidence, -1.0)
        chosen = int(chances.argmax())
        score = chances[chosen]
        if place % PLACES_PER_EXPLORER == first_explorer and count > PLACES_PER_EXPLORER:
            chosen = _explorer(evidence, waiting, turn + place)
        scores[chosen] = min(score, ceiling)
        ceiling, waiting[chosen] = np.nextafter(scores[chosen], -1), False
        evidence += CROWDING * nearness.to_candidate(chosen)
    scores[waiting] = np.minimum(likes / evidence, ceiling)[waiting]
    return scores


def _explorer(evidence: Vector, waiting: Vector, turn: int) -> int:
    """Pick from the less known half. The very least known would be the same oddity every time."""
    rest = np.flatnonzero(waiting)
    unknown = rest[np.argsort(evidence[rest], kind="stable")[: (len(rest) + 1) // 2]]
    return int(unknown[int(turn * GOLDEN_RATIO % 1 * len(unknown))])
