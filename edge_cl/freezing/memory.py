"""The default head's answer, as tensors. Each function follows its namesake in `edge_cl.heads.memory`.

Where that branches on the sample, both sides are computed here, and one is chosen.
"""

from typing import Any, NamedTuple

import numpy as np

from edge_cl.freezing.tensors import concatenate, real, softmax, take, unit, where
from edge_cl.heads.memory import FadeMemory
from edge_cl.heads.memory.calibration import mixed
from edge_cl.heads.memory.duplicates import FAINT
from edge_cl.heads.memory.metric import BLOCK
from edge_cl.heads.memory.model import ODDEST, Model
from edge_cl.heads.memory.scaling import CLIP, HALF_FAMILIAR, Standardised
from edge_cl.heads.memory.scoring import EMPTY
from edge_cl.heads.memory.slots import TIED, TOUCHING

_FAR = 1e6  # added to a distance, to leave its slot out


class _Near(NamedTuple):
    rows: Any
    values: Any
    distances: Any
    layout: Any = None
    relevant: Any = None


class Familiarity(NamedTuple):
    """As in a `Prediction`."""

    value: Any
    threshold: Any
    rejected: Any


def predict(head: FadeMemory, x: Any, grid: Any) -> tuple[Any, Familiarity]:
    """The chance of each label, and how familiar the sample is."""
    model = head.model
    grid = grid if model.grid.cells else None
    point = _point(model, x)
    near = _nearest(model, point)
    to_means = (model.slots.sums / model.slots.norms[:, None]) @ point
    logits = _score(model, near, to_means) + model.layer.weights @ point
    if grid is not None:
        scores, layout, relevant = _read_grid(model, grid, near)
        logits = mixed(logits, scores, model.grid_share, model.constants)
        distances = np.maximum(near.distances, relevant * (model.duplicates.spread / model.grid.spread / 2))
        near = near._replace(distances=distances, layout=layout, relevant=relevant)
    logits = where(model.slots.mass < EMPTY, -1e4, logits)
    prior = np.log(head.prior.chances(True) + 1e-30) if head.sequential else 0.0
    if len(head.protection.labels):
        prior = prior + _protection_bonus(head, softmax(logits)) * (
            model.constants.protection_bonus / model.temperature
        )
    chances = _blend(model, softmax(logits / model.temperature + prior / min(model.temperature, 1)), near)
    return chances, _familiarity(model, x, grid, near, 1 - to_means.max())


def _point(model: Model, x: Any) -> Any:
    scaling, whitening = model.scaling, model.metric.whitening
    if isinstance(scaling, Standardised):
        x = concatenate([scaling.constant], ((x - scaling.centre) * (1 / scaling.spread)).clip(-CLIP, CLIP))
    x = x - model.metric.centre
    blocks = {start: whitening[start : start + BLOCK] for start in range(0, len(whitening), BLOCK)}
    return unit(concatenate(*(x[at : at + BLOCK] @ block[:, : len(block)] for at, block in blocks.items())))


def _nearest(model: Model, point: Any) -> _Near:
    slots = model.slots
    points = real(slots.points[: slots.used])
    cosines, age = points @ point, slots.serials[: slots.used].argsort(kind="stable").argsort()
    rows = (cosines + (cosines >= cosines.max() - TIED) * (1 + age)).places_of_largest(model.constants.neighbours)
    offsets = take(points, rows) - point
    return _Near(rows, take(slots.values[: slots.used], rows), 0.5 * _row_sums(offsets * offsets) + TOUCHING)


def _score(model: Model, near: _Near, to_means: Any) -> Any:
    slots, scorer = model.slots, model.scorer
    attention = np.exp(np.maximum(scorer.power.value * np.log(near.distances.min() / near.distances), -40))
    if attention.shape == (model.constants.neighbours,):
        attention = attention - 0.9999 * attention.min()
    attention = attention * take(np.cbrt(slots.counts[: slots.used]), near.rows)
    heard, balance = (attention / attention.sum()) @ near.values, 1 / (slots.mass + 1)
    vote = heard * balance * (heard.sum() / (heard @ balance + 1e-30)) + model.constants.vote_floor
    return to_means * (scorer.means.value * scorer.tightness) + scorer.vote.value * np.log(vote)


def _read_grid(model: Model, grid: Any, near: _Near) -> tuple[Any, Any, Any]:
    reader = model.grid
    others = _neighbouring_grids(model, near)
    mean = grid.sum(0) / reader.cells
    cells, others = _unit_cells(grid - mean), _unit_cells(others - others.sum(1) / reader.cells)
    distances = 1 - (others * cells).sum().reshape(-1, reader.cells)
    weighted = (cells - reader.centre) * np.sqrt(reader.relevance / reader.spread)[:, None]
    features = concatenate(weighted.reshape(-1), (_unit_cells(mean).reshape(-1) - reader.tone) * reader.tone_gain)
    return reader.weights @ features, _row_sums(distances) / reader.cells, distances @ reader.relevance


def _protection_bonus(head: FadeMemory, belief: Any) -> Any:
    protected = np.isin(np.arange(head.labels), head.protection.labels)
    rivals, newness = belief * ~protected, (1 - head.protection.settled / (head.slots.mass + 1e-9)).clip(0, 1)
    return protected * (rivals @ newness / (rivals.sum() + 1e-37))


def _blend(model: Model, belief: Any, near: _Near) -> Any:
    if not (radius := model.duplicates._radius(model.duplicates.reach.value)):
        return belief
    votes = (near.distances.min() <= FAINT * radius) * ((radius / near.distances) ** 6 @ near.values)
    return (belief + votes) / (1 + votes.sum())


def _familiarity(model: Model, x: Any, grid: Any, near: _Near, misfit: Any) -> Familiarity:
    labelled = _row_sums(near.values) > 0.5
    any_labelled = labelled.max()
    x, keys = _in_units(model, x), take(_in_units(model, model.slots.keys[: model.slots.used]), near.rows)
    lessons, nearest = _blend_distance(model, x, keys, near.values, labelled)
    radius = where(any_labelled, take(model.radii.labels, nearest.places_of_largest(1)), model.radii.shared())
    by_cell = grid is not None and model.labels == 1
    distance = where(any_labelled, _unusual(model, grid, near, labelled) if by_cell else lessons, 1)
    if model.radii.misfit:
        ratio = misfit / model.radii.misfit
        distance = distance * np.minimum(ratio * ratio, 1 + (distance / model.constants.least_radius) ** 3)
    if grid is not None and not by_cell and model.grid.fixed:
        by_layout = radius * _least(near.layout, labelled) / model.constants.same_scene
        distance = where(any_labelled, by_layout if model.grid.still else np.minimum(distance, by_layout), distance)

    rejected = 0
    if not (model.slots.values[: model.slots.used].sum(axis=1) > 0.5).all():

        def with_grid(blend: Any, among: Any) -> Any:
            by_grid = 0 if grid is None else _least(near.layout + near.relevant, among)
            return (1 - model.grid_share) * blend + model.grid_share * by_grid + 1e-6

        strangers, _ = _blend_distance(model, x, keys, np.ones((*labelled.shape, 1)), 1 - labelled)
        lean = where(any_labelled, with_grid(lessons, labelled), 2) / with_grid(strangers, 1 - labelled)
        rejected = (1 - labelled.min()) * (lean > 1)
        distance = np.maximum(distance, rejected * radius * lean)
    return Familiarity((1 - distance).clip(0, 1), 1 - radius, rejected)


def _blend_distance(model: Model, x: Any, keys: Any, values: Any, among: Any) -> tuple[Any, Any]:
    """Also give the values of the nearest key."""
    distances = _distances(model, x, keys) + _FAR * (1 - among)
    nearest = take(values, (-distances).places_of_largest(1)).reshape(-1)
    weights = among * (values @ nearest) * ((distances.min() + 1e-3) / (distances + 1e-3)) ** 4
    blend = ((weights / (weights.sum() + 1e-30)) @ keys).reshape(1, -1)
    return _distances(model, x, blend if isinstance(model.scaling, Standardised) else unit(blend)), nearest


def _unusual(model: Model, grid: Any, near: _Near, among: Any) -> Any:
    bank = _unit_cells(_neighbouring_grids(model, near)).reshape(-1, grid.shape[1])
    cosines = (bank @ _unit_cells(grid).T).reshape(*among.shape, -1) - _FAR * (1 - among.reshape(-1, 1))
    cells = np.maximum(1 - cosines.reshape(-1, model.grid.cells).max(0).reshape(-1), 0)
    return take(cells, cells.places_of_largest(ODDEST)).sum() / ODDEST


def _in_units(model: Model, keys: Any) -> Any:
    """A row's columns may be far from 0, where 32 bits could not hold their differences."""
    scaling = model.scaling
    return ((keys - scaling.centre) * (1 / scaling.unit)).clip(-1e9, 1e9) if isinstance(scaling, Standardised) else keys


def _distances(model: Model, x: Any, keys: Any) -> Any:
    if isinstance(model.scaling, Standardised):
        squares = _row_sums((keys - x) * (keys - x))
        return squares / (squares + HALF_FAMILIAR)
    return abs(1 - keys @ x)


def _neighbouring_grids(model: Model, near: _Near) -> Any:
    return take(model.grid.split(model.slots.grids[: model.slots.used]), near.rows)


def _unit_cells(cells: Any) -> Any:
    return cells / np.sqrt((cells * cells).sum() + 1e-6)


def _least(distances: Any, among: Any) -> Any:
    return (distances + _FAR * (1 - among)).min()


def _row_sums(matrix: Any) -> Any:
    return matrix.sum().reshape(-1)
