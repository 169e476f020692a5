"""Learns that things like some samples are not a label, after AdaPop (arXiv:2608.14229)."""

import numpy as np

from edge_cl.heads.arrays import lengths
from edge_cl.heads.base import Unlearning
from edge_cl.heads.memory.model import Model
from edge_cl.heads.memory.part import Indices
from edge_cl.heads.memory.slots import TOUCHING
from edge_cl.types import Matrix, Vector


def unlearn(samples: Matrix, label: int, model: Model) -> Unlearning:
    """Take the label's mass out of the samples' slots, then push its log-odds down in that whole topic."""
    slots, points = model.slots, model.point(samples)
    keys = slots.keys[: slots.used]
    before = _log_odds(keys, model)
    taken = rows_to_take(samples, label, model) if model.constants.rows else shares_to_take(points, label, model)
    removed = float(taken @ slots.holdings()[:, label])
    slots.values[: slots.used, label] *= 1 - taken
    slots.traces[: slots.used] *= 1 - taken[:, None]
    slots.total()
    model.solve()

    retained = ((taken < 0.5) & (slots.values[: slots.used].sum(axis=1) > 0.5)).nonzero()[0]
    if len(slots.mass) > 1:
        _push(np.concatenate([samples, keys[taken >= 0.5]]), label, removed, retained, model)
    leaks = _log_odds(samples, model).argmax(axis=1) == label
    changed = _log_odds(keys[retained], model).argmax(axis=1) != before[retained].argmax(axis=1)
    counts = slots.counts[retained]
    return Unlearning(removed, float(leaks.mean()), float(counts @ changed) / max(float(counts.sum()), 1))


def shares_to_take(points: Matrix, label: int, model: Model) -> Vector:
    """How much of the label to take from each slot. In all, that is the samples' popularity: the lessons behind them.

    The samples' topic is found as a cluster: its middle moves to the label's slots that are like it, a few times over.
    A sample that is unlike the others also takes its own near-duplicates along.
    """
    slots = model.slots
    held, stored = slots.holdings()[:, label], slots.points[: slots.used]
    middle = points.sum(axis=0)
    shares = np.zeros(slots.used, np.float32)
    for _ in range(3):
        direction = middle / lengths(middle[None])
        likeness = stored @ direction
        shares = _ramp(likeness / max(float((points @ direction).mean()), 0.1), model.constants.kinship)
        weights = shares * held
        middle = points.mean(axis=0) + weights @ stored / (float(weights.sum()) + len(points))
    return np.maximum(shares, _ramp((stored @ points.T).max(axis=1), 0.8)) * (held > 0)


def rows_to_take(rows: Matrix, label: int, model: Model) -> Vector:
    """Each row takes only its nearest slot and that slot's equals, if it is familiar. A table has no topics."""
    shares = np.zeros(model.slots.used, np.float32)
    for row in rows:
        distances = model.scaling.distances(row, model.slots.keys[: model.slots.used])
        shares[distances <= min(distances.min() + TOUCHING, model.radii.shared[label])] = 1
    return shares


def _ramp(values: Vector, middle: float) -> Vector:
    return ((values - middle) * 10 + 0.5).clip(0, 1)


def _push(topic: Matrix, label: int, popularity: float, retained: Indices, model: Model) -> None:
    """Descend on the label's row of the layer, with AdaPop's weight p^β on the samples and its retention controller:

        β = clip(a · popularity^−b, 0.05, 2);   retention ← clip(retention + 0.1 (drift − 0.1), 0, 5)

    A popular topic gets a small β, so the pressure lasts when its chance p is already low.
    """
    slots, margin = model.slots, model.constants.unlearned_odds
    exponent = min(max(2 / (popularity + 1) ** 0.5, 0.05), 2)
    points, kept = model.point(topic), slots.points[retained]
    own = slots.values[retained, label]
    weights = slots.counts[retained] / max(float(slots.counts[retained].sum()), 1)
    start, kept_start = (_lead(_log_odds(keys, model), label) for keys in (topic, slots.keys[retained]))
    move, retention = np.zeros(points.shape[1]), 1.0
    for _ in range(4 * model.constants.steps):
        lead, kept_lead = start + points @ move, kept_start + kept @ move
        pressure = _sigmoid(lead + margin) ** exponent * (lead > -2 * margin)
        drift = float(weights @ (_loss(kept_lead, own) - _loss(kept_start, own)))
        retention = min(max(retention + 0.1 * (drift - 0.1), 0), 5)
        restoring = (weights * (_sigmoid(kept_start) - _sigmoid(kept_lead))) @ kept
        move += retention * len(slots.mass) * restoring - pressure @ points / len(points)
    # In a few columns, no plane parts a row from the rest of its label. Those come first.
    while model.constants.rows and _share_lost(kept_start, kept @ move, weights * own) > model.constants.slips:
        move /= 2
    model.layer.weights[label] += move


def _share_lost(lead: Vector, change: Vector, weights: Vector) -> float:
    return float(weights @ (_sigmoid(lead) - _sigmoid(lead + change))) / (float(weights.sum()) + 1e-9)


def _log_odds(keys: Matrix, model: Model) -> Matrix:
    answers = [model.read(point, key).logits for point, key in zip(model.point(keys), keys, strict=True)]
    logits = np.reshape(answers, (len(keys), model.labels))
    return np.maximum(logits - logits.max(axis=1, keepdims=True), -70).astype(np.float64)


def _lead(log_odds: Matrix, label: int) -> Vector:
    """The log-odds of one label against all others."""
    return log_odds[:, label] - np.logaddexp.reduce(np.delete(log_odds, label, axis=1), axis=1)


def _sigmoid(lead: Vector) -> Vector:
    return 0.5 + 0.5 * np.tanh(lead / 2)


def _loss(lead: Vector, own: Vector) -> Vector:
    return np.logaddexp(0, lead) - own * lead
