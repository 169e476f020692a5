"""Scores slots as if they had never been taught, which is what the head is calibrated on."""

from typing import NamedTuple

import numpy as np

from edge_cl.heads.memory.part import Indices
from edge_cl.heads.memory.scoring import EMPTY, Scorer
from edge_cl.heads.memory.slots import Slots
from edge_cl.types import Matrix, Vector

_AT_ONCE = 32  # Each slot's neighbours have a value for every label, which for all slots at once may be 100 MB.


class Scored(NamedTuple):
    """For each slot: its logits, its distance to the nearest label mean, and the slots nearest to it."""

    logits: Matrix
    misfits: Vector
    neighbours: Indices


def leave_out(slots: Slots, scorer: Scorer, rows: Indices, cosines: Matrix) -> Scored:
    """Score each slot without its group, given its `cosines` to all. The layer has seen it, and so has no part."""
    holdings = slots.holdings()
    spans = [slice(start, start + _AT_ONCE) for start in range(0, len(rows), _AT_ONCE)]
    parts = [_score(slots, scorer, holdings, rows[span], cosines[span]) for span in spans]
    return Scored(*map(np.concatenate, zip(*parts, strict=True)))


def _score(slots: Slots, scorer: Scorer, holdings: Matrix, rows: Indices, cosines: Matrix) -> Scored:
    """A label's sum S loses the part H that the group holds of it, and ‖S − H‖² = ‖S‖² + H · (H − 2 S)."""
    groups = slots.groups[: slots.used]
    in_group = groups[rows, None] == groups
    members = in_group.any(axis=0).nonzero()[0]
    points, held, membership = slots.points[members], holdings[members], in_group[:, members].astype(np.float32)
    along_group = (points @ points.T * (groups[members, None] == groups[members])) @ held
    change = membership @ (held * (along_group - 2 * points @ slots.sums.T))
    norms = np.sqrt(np.maximum(np.square(slots.norms) + change, 1e-6))
    to_means = ((cosines * ~in_group) @ holdings / norms).clip(-1, 1)
    mass = np.maximum(slots.mass - membership @ held, 0)

    near = slots.nearest_to_each(np.where(in_group, np.float32(-1e3), cosines), scorer.constants.neighbours)
    terms = scorer.score(near, to_means.T, mass.T)
    logits = np.where(mass < EMPTY, np.float32(-30), (terms.by_means + terms.by_vote).T)
    return Scored(logits, 1 - to_means.max(axis=1).astype(np.float64), near.rows.T)
