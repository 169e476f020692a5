"""The slots, with all that is fitted to them, and how they answer."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge_cl.heads.arrays import least, most, softmax, squares, surely, take
from edge_cl.heads.base import LeftOut, Prediction
from edge_cl.heads.memory.calibration import fit_temperature
from edge_cl.heads.memory.constants import EMBEDDINGS, ROWS
from edge_cl.heads.memory.duplicates import Duplicates
from edge_cl.heads.memory.familiarity import Apart, Radii, Telling, odd_cells, picture_apart, vectors_apart
from edge_cl.heads.memory.layer import Layer
from edge_cl.heads.memory.leaving_out import leave_out
from edge_cl.heads.memory.merging import average, cheapest_merges
from edge_cl.heads.memory.metric import Metric
from edge_cl.heads.memory.part import Indices, Part, padded, without
from edge_cl.heads.memory.relevance import HeldOut, Relevance, covariance
from edge_cl.heads.memory.scaling import Standardised, Unscaled
from edge_cl.heads.memory.scoring import EMPTY, Scorer, Terms
from edge_cl.heads.memory.slots import Neighbours, Slots
from edge_cl.types import CELL_LENGTH, Arrays, Grid, Matrix, Vector


class Evidence(NamedTuple):
    """What the memory says of one sample. With several views, `features` are the Gaussian process's."""

    point: Vector
    near: Neighbours
    to_means: Vector
    terms: Terms
    logits: Vector
    features: Vector | None


class Model(Part):
    """logits = (1 − share) · (label means + vote + layer)  +  share · Gaussian process

    The first term reads the plain views, and the second also the grid; `share` is the grid's, as `relevance` has found
    it. With several views and no grid, the process is added with `_process_weight`. Only `slots` and `layer` change
    with every lesson. The rest stands still from one `fit` to the next.
    """

    state = (
        "slots", "scaling", "relevance", "metric", "layer", "duplicates", "radii", "scorer", "process", "offsets",
        "temperature", "merged", "calm",
    )  # fmt: skip

    def __init__(self, size: int, dimension: int, table: bool) -> None:
        constants = self.constants = ROWS if table else EMBEDDINGS
        self.scaling = Standardised(dimension, constants.clip) if table else Unscaled([slice(dimension)])
        width = dimension + self.scaling.added
        self.slots = Slots(size, dimension, self.scaling.key_type, width)
        self.relevance, self.metric = Relevance([dimension], (0, 0, 0), constants), Metric([width], constants)
        self.layer, self.scorer = Layer(0, width, constants), Scorer(constants)
        self.duplicates, self.radii = Duplicates(constants), Radii(constants)
        self.process: Matrix = np.zeros((0, 0), np.float32)
        self.offsets: Vector = np.zeros(0, np.float32)
        """The Gaussian process's mean is `process @ features + offsets`."""
        self.temperature, self.merged = constants.temperature, 0
        self.calm = 1.0
        """1 while the lessons bring no more surprises than a still world does, and less as they bring more."""

    @property
    def labels(self) -> int:
        return len(self.slots.mass)

    @property
    def _process_weight(self) -> float:
        """On a few lessons the process adds nothing to the label means. It is worse at slips and at changes."""
        enough = self.slots.used / (self.slots.used + 2 * self.constants.validated)
        return self.constants.mean_weight * enough * self.calm

    def start(self, widths: Sequence[int], shape: Sequence[int]) -> None:
        """Make room, while there is no slot, for plain views of these widths and a grid of this shape."""
        self.relevance, self.metric = Relevance(widths, shape, self.constants), Metric(widths, self.constants)
        self.scaling, slots = Unscaled(self.relevance.spans), self.slots
        slots.grids = np.zeros((slots.size, self.relevance.grid_size), np.int8)
        slots.grow(slots.size, self.labels, sum(widths) - slots.keys.shape[1])
        self.grow()

    def restore(self, arrays: Arrays, prefix: str = "") -> None:
        if len(arrays[prefix + "relevance.shares"]) > 1:
            self.start(arrays[prefix + "relevance.widths"].tolist(), arrays[prefix + "relevance.shape"].tolist())
        super().restore(arrays, prefix)

    def grow(self) -> None:
        """Follow the slots, which have gained a label or inputs."""
        self.layer.grow(*self.slots.sums.shape)
        self.process = padded(self.process, self.labels, 0 if self.relevance.is_plain else len(self.relevance.gain))
        self.offsets = padded(self.offsets, self.labels)

    def forget(self, label: int) -> None:
        for part in (self.slots, self.layer, self.radii):
            part.forget(label)
        self.process, self.offsets = np.zeros_like(without(self.process, label)), without(self.offsets, label)
        self.relevance.clear()

    def point(self, keys: Matrix) -> Matrix:
        return self.metric.project(self.scaling.scale(keys))

    def read(self, point: Vector, key: Vector, grid: Grid | None = None) -> Evidence:
        slots = self.slots
        near = slots.nearest(point, self.constants.neighbours)
        to_means = (slots.sums @ point) / slots.norms
        terms = self.scorer.score(near, to_means, slots.mass)
        logits: Vector = terms.by_means + terms.by_vote + self.layer.weights @ point
        features, relevance = None, self.relevance
        if grid is not None or relevance.has_only_vectors:
            features = relevance.features(key, grid)
            means = self.process @ features + self.offsets
            if grid is None:
                logits = logits + self._process_weight * means
            else:
                logits = self._mixed(logits, means, relevance.grid_share)
        if self.labels and least(slots.mass) < EMPTY:
            logits = np.where(slots.mass < EMPTY, np.float32(-1e4), logits)
        return Evidence(point, near, to_means, terms, logits, features)

    def chances(self, evidence: Evidence, grid: Grid | None, prior: Vector | None) -> Vector:
        """Of each label. `prior` is added to the logits."""
        logits = (evidence.logits if prior is None else evidence.logits + prior) / self.temperature
        return self.with_duplicates(softmax(logits), evidence.near, grid) if self.labels else logits

    def judge(self, key: Vector, grid: Grid | None, evidence: Evidence, chances: Vector) -> Prediction:
        """Add to the chances how familiar the sample is, as one of the likeliest label."""
        near, radius = evidence.near, self.radii.radius
        if not self.labels:
            return Prediction(chances, None, 0.0, 1 - radius, rejected=True)
        best = chances.argmax()
        values = near.values if grid is None else self.slots.values[: self.slots.used]
        own = self._apart(key, grid, near.rows, take(values.T, best))
        misfit = 1 - most(evidence.to_means)
        strangeness = self.radii.strangeness(own.distance, misfit, best, own.light)

        unknown, rejected = 1 - values @ np.ones(self.labels, np.float32), False
        if not surely(most(unknown) <= 0.5):
            # How many times farther it is from the lessons than from those that are "none of mine".
            lessons = np.where(least(unknown) > 0.5, 2.0, self._apart(key, grid, near.rows, 1 - unknown).distance)
            unknowns = self._apart(key, grid, near.rows, unknown).distance
            lean = (lessons + 1e-6) / (unknowns + 1e-6) * (most(unknown) > 0.5)
            rejected = lean > 1
            strangeness = np.maximum(strangeness, lean * rejected)

        where = None
        if own.cells is not None:
            odd = odd_cells(own.cells).reshape(*self.relevance.shape[:2].tolist())
            where = odd if self.labels == 1 else np.where(strangeness > 1, odd, self.relevance.where())
        familiarity = np.maximum(1 - radius * strangeness, 0.0)
        return Prediction(chances, None, familiarity, 1 - radius, self.constants.least_confidence, rejected, where)

    def with_cells(self, near: Neighbours, grid: Grid | None) -> Neighbours:
        """Two frames that differ only where it matters are no duplicates."""
        if grid is None:
            return near
        relevance = self.relevance
        offsets = take(self.slots.grids[: self.slots.used], near.rows).astype(np.float32) - grid.astype(np.float32)
        by_cell = squares(offsets.reshape(-1, int(relevance.shape[2]))).reshape(-1, len(relevance.cells))
        unit = self.duplicates.spread / (4 * relevance.spread * CELL_LENGTH**2)
        distances = np.maximum(near.distances, by_cell @ (unit * relevance.cells).astype(np.float32))
        return near._replace(distances=distances, least=least(distances))

    def with_duplicates(self, belief: Vector, near: Neighbours, grid: Grid | None) -> Vector:
        """The belief, once near-duplicates have had their word."""
        return (
            self.duplicates.blend(belief, self.with_cells(near, grid)) if self.duplicates.may_matter(near) else belief
        )

    def follow(self, features: Vector, label: int, trust: float) -> None:
        """Move the Gaussian process half way to a lesson, by normalised least mean squares, until it is solved anew."""
        error = -(self.process @ features + self.offsets) - 1 / self.labels
        error[label] += 1
        self.process += (trust / 2 / (float(features @ features) + 1) * error)[:, None] * features

    def repeats(self, key: Vector, grid: Grid | None, slot: int) -> bool:
        """Whether a sample is all but that of a slot, as the frames of one press are."""
        return self.scaling.repeats(key, grid, self.slots.keys[slot], self.slots.grids[slot], self.constants.duplicate)

    def merge(self, wanted: int, protected: Indices) -> None:
        """Free up to this many slots."""
        slots = self.slots
        freed, into = cheapest_merges(slots, wanted, protected, self.constants)
        # Ward's weight makes each difference one lesson's worth of scatter. A flood of one label has little say.
        agreement = np.einsum("ij,ij->i", slots.values[freed], slots.values[into]) > 0.5
        typical = 2 * np.median(slots.mass if self.labels else 0)
        balance = slots.values[freed] @ np.minimum(typical / (slots.mass + EMPTY), 1)
        weights = agreement * np.sqrt(balance / (1 / slots.counts[freed] + 1 / slots.counts[into]))
        differences = self.scaling.scale(slots.keys[freed]) - self.scaling.scale(slots.keys[into])
        self.metric.absorb(differences * weights[:, None])
        self.merged = 1
        self.radii.growth[:] = self.constants.growth  # Distances to averages are others.
        kept = average(slots, freed, into, self.constants.max_count)
        slots.points[kept] = self.point(slots.keys[kept])
        slots.count(kept, 1)
        slots.remove(freed)

    def survey(self) -> None:
        """Measure how tight the labels are, and the usual distance between lessons. Each label has about one say."""
        weights = 1 / (self.slots.mass + self.constants.few)
        weights /= float(self.slots.mass.dot(weights)) + 1e-9
        middle, length = weights.dot(self.slots.sums), min(float(self.slots.norms.dot(weights)), 0.98)
        self.duplicates.spread = max(1 - float(middle.dot(middle)), 0.0)
        # The constant coordinate of scaled rows puts all of their means close together.
        self.scorer.tightness = length / (1 - length**2) if self.scaling.added else 2 * length**2

    def fit_scaling(self) -> None:
        keys, values = self.slots.keys[: self.slots.used], self.slots.values[: self.slots.used]
        self.scaling.fit(keys, values @ (1 / (values.sum(axis=0) + self.constants.few)) + 1e-6)

    def fit(self, validated: int) -> LeftOut:
        """Fit all to the slots, and calibrate it by leaving out up to `validated` of them, one at a time."""
        slots, constants = self.slots, self.constants
        keys, values = slots.keys[: slots.used], slots.values[: slots.used]
        if not slots.used:  # Nothing is fitted anew, so what was fitted to the last lessons would stay.
            for part in (self.relevance, self.metric, self.layer):
                part.clear()
            self.solve()
            return LeftOut(np.zeros(0, int), values)
        self.fit_scaling()
        distinct = slots.newest()[0]
        validated = min(validated, len(distinct), int(constants.held_out * slots.size) if self.merged else slots.size)
        labelled = values[distinct[:validated]].sum(axis=1) > 0.5
        rows = distinct[:validated][labelled]
        # A grid has enough weights to fit the lessons by luck, so its answers are calibrated by folds.
        tested = self.relevance.grid_size > 0 and self.labels > 1
        held = self._weigh(rows, folds=True) if tested and len(rows) else None
        if self.labels > (most_labels := constants.validated // 4):
            # It takes several lessons of a label to show what varies within it, so a few labels stand for all.
            self._weigh(distinct[slots.origins[distinct] < most_labels][: constants.validated])
        elif not held:
            self._weigh(rows if len(rows) else distinct[:validated])
        cosines = self.metric.fit(self.scaling.scale(keys), slots, distinct[: constants.horizon], validated)
        self.survey()
        self.layer.tidy()
        by_process = self.solve(len(rows) if self.relevance.has_only_vectors else 0)
        lessons = values[distinct].sum(axis=0)
        if not len(rows):
            return LeftOut(rows, values[rows])

        labels = values[rows].argmax(axis=1)
        logits, misfits, neighbours = leave_out(slots, self.scorer, rows, cosines[labelled])
        if held:
            logits = self._mixed(logits, held.means, held.grid_shares[:, None])
        elif self.relevance.has_only_vectors:
            logits += self._process_weight * by_process
        # Nothing is left of a label whose only group is left out.
        fair = lessons[labels] - values[rows, labels] > 0.5
        different = (slots.counts[distinct] @ values[distinct] if self.merged else lessons).astype(np.float64)
        found = [self._apart_from_others(rows[place], labels[place], neighbours[place]) for place in fair.nonzero()[0]]
        self.radii.fit(found, misfits[fair], labels[fair], different, self._telling(logits[fair], labels[fair]))
        self.temperature = fit_temperature(logits[fair], labels[fair], constants)
        if fair.any():  # A label without one of its few lessons fares worse than it will with all of them.
            self.temperature *= math.sqrt(max(1 - self.labels / len(distinct), 0.5))

        odds = np.exp((logits - logits.max(axis=1, keepdims=True)).astype(np.float64) / self.temperature)
        return LeftOut(rows[fair], (odds / odds.sum(axis=1, keepdims=True))[fair])

    def solve(self, left_out: int = 0) -> Matrix:
        """Fit the Gaussian process to the slots, under the weights of the last `fit`.

        A slot that has decayed has a softer target. One of a label with many slots has more noise. For each of the
        `left_out` newest distinct slots, return the mean that the others give it.
        """
        slots, relevance = self.slots, self.relevance
        self.process[:], self.offsets[:], nothing = 0, 0, np.zeros((left_out, self.labels), np.float32)
        if relevance.is_plain or self.labels < 2 or not slots.used:
            return nothing
        # Repeats teach the cells what noise is. Without a grid, they would only vouch for a slot that is left out.
        distinct, repeats = slots.newest()
        rows = np.concatenate([distinct, repeats]) if relevance.grid_size else distinct
        rows = rows[slots.values[rows].sum(axis=1) > 0.5][: self.constants.horizon]
        if not len(rows):
            return nothing
        values, features = slots.values[rows], relevance.features(slots.keys[rows], slots.grids[rows])
        say = _balanced(values)
        targets = values - say @ values
        system = covariance(features @ features.T, relevance.noise / (len(rows) * say), self.constants)
        solved = np.linalg.solve(system, np.hstack([targets, np.eye(len(rows), left_out)])).astype(np.float32)
        dual, inverse = np.hsplit(solved, [self.labels])
        self.process, self.offsets = dual.T @ features, dual.sum(axis=0)
        return targets[:left_out] - dual[:left_out] / inverse.diagonal()[:, None]  # As in `Relevance.fit`.

    def _weigh(self, rows: Indices, folds: bool = False) -> HeldOut | None:
        """Weigh the views by these slots. With `folds`, also answer each by weights that have not seen it."""
        slots, relevance = self.slots, self.relevance
        if relevance.is_plain or not len(rows):
            return None
        values = slots.values[rows].astype(np.float64)
        say = _balanced(values)
        targets = values - say @ values
        scale = math.sqrt(say @ squares(targets) / max(np.count_nonzero(values.sum(axis=0) > 0.5) - 1, 1)) + 1e-3
        dealt = slots.origins[rows].argsort(kind="stable").argsort() % self.constants.folds if folds else None
        held = relevance.fit(slots.keys[rows], slots.grids[rows], targets / scale, say, dealt)
        self.metric.weigh(relevance.shares[: len(relevance.spans)])
        return held._replace(means=held.means * scale) if held else None

    def _telling(self, logits: Matrix, labels: Indices) -> Telling:
        """From the left-out lessons' logits and labels. It takes two labels with such lessons to tell anything."""
        slots, relevance, tested = self.slots, self.relevance, np.unique(labels)
        shares = relevance.shares.item(0), relevance.grid_share
        if not relevance.grid_size or len(tested) < 2:
            return Telling(0.0, 0.0, *shares)
        recalls = np.bincount(labels, logits.argmax(axis=1) == labels)[tested] / np.bincount(labels)[tested]
        values, mean_cells = slots.values[: slots.used, tested], slots.keys[: slots.used, relevance.spans[-1]]
        # The mean cosine between unit vectors is their mean's squared length.
        likeness = squares((values / values.sum(axis=0)).T @ mean_cells)
        return Telling(float(recalls.min()), max(1 - float(likeness.max()), 0.0), *shares)

    def _mixed(self, logits: Matrix, means: Matrix, share: Vector | float) -> Matrix:
        return (1 - share) * logits + share * self.constants.mean_weight * means

    def _apart(self, key: Vector, grid: Grid | None, neighbours: Indices, shares: Vector) -> Apart:
        """From the slots whose share is over a half. There is one for each neighbour, or with a grid for each slot."""
        slots, among = self.slots, (shares > 0.5).astype(np.float32)
        if grid is None:
            return vectors_apart(key, take(slots.keys[: slots.used], neighbours), among, self.scaling)
        cells = grid.astype(np.float32).reshape(len(self.relevance.cells), -1)
        keys, grids = slots.keys[: slots.used], slots.grids[: slots.used]
        return picture_apart(key, cells, keys, grids, among, self.scaling, self.constants)

    def _apart_from_others(self, row: int, label: int, neighbours: Indices) -> Apart:
        """How far a slot is from its label's slots outside its group."""
        slots = self.slots
        is_other = slots.groups[: slots.used] != slots.groups[row]
        shares = slots.values[: slots.used, label] * is_other
        if self.relevance.grid_size:
            return self._apart(slots.keys[row], slots.grids[row], neighbours, shares)
        others = neighbours[is_other[neighbours]]
        return self._apart(slots.keys[row], None, others, shares[others]) if len(others) else Apart(1.0)


def _balanced(values: Matrix) -> Vector:
    """A say for each slot, which adds up to 1, and to the same for each label."""
    say = values @ (1 / np.maximum(values.sum(axis=0), 1)) + 1e-6
    return say / say.sum()
