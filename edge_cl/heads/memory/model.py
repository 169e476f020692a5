"""The slots, with all that is fitted to them, and how they answer."""

import math
from typing import NamedTuple

import numpy as np

from edge_cl.heads.base import Prediction
from edge_cl.heads.memory.calibration import calibrate, mixed
from edge_cl.heads.memory.constants import EMBEDDINGS, ROWS
from edge_cl.heads.memory.duplicates import Duplicates
from edge_cl.heads.memory.familiarity import Radii, blend_distance
from edge_cl.heads.memory.grid import GridReader, GridReading
from edge_cl.heads.memory.layer import Layer
from edge_cl.heads.memory.merging import average, cheapest_merges
from edge_cl.heads.memory.metric import Metric
from edge_cl.heads.memory.part import Indices, Part
from edge_cl.heads.memory.scaling import Standardised, Unscaled
from edge_cl.heads.memory.scoring import EMPTY, Scorer, Terms, softmax
from edge_cl.heads.memory.slots import FEW, UNKNOWN, Neighbours, Slots
from edge_cl.types import Grid, Mask, Matrix, Vector

ODDEST = 2  # With one label, a picture is as unusual as this many of its oddest cells.


class Evidence(NamedTuple):
    """What the memory says of one sample. For a picture, the distances of `near` take in its grid."""

    point: Vector
    near: Neighbours
    to_means: Vector
    terms: Terms
    grid: GridReading | None
    logits: Vector


class LeftOut(NamedTuple):
    """The slots `rows`, and the chances of each label that the others give them."""

    rows: Indices
    chances: Matrix


class Model(Part):
    """Only `slots` and `layer` change with every lesson. The rest stands still from one `fit` to the next."""

    state = (
        "slots", "scaling", "metric", "layer", "grid", "duplicates", "radii", "scorer", "temperature", "grid_share",
        "merged",
    )  # fmt: skip

    def __init__(self, size: int, dimension: int, table: bool) -> None:
        constants = self.constants = ROWS if table else EMBEDDINGS
        self.scaling = Standardised(dimension) if table else Unscaled()
        width = dimension + self.scaling.added
        self.slots = Slots(size, dimension, self.scaling.key_type, width)
        self.metric, self.layer = Metric(width, constants), Layer(0, width, constants.layer_step)
        self.grid, self.duplicates, self.radii = GridReader(constants), Duplicates(constants), Radii(constants)
        self.merged = 0
        self.scorer = Scorer(constants)
        self.temperature, self.grid_share = constants.temperature, 0.0

    @property
    def labels(self) -> int:
        return len(self.slots.mass)

    def point(self, keys: Matrix) -> Matrix:
        return self.metric.project(self.scaling.scale(keys))

    def read(self, point: Vector, grid: Grid | None = None) -> Evidence:
        slots, reading = self.slots, None
        near = slots.nearest(point, self.constants.neighbours)
        to_means = slots.sums.dot(point) / slots.norms
        terms = self.scorer.score(near, to_means, slots.mass)
        logits = terms.by_means + terms.by_vote + self.layer.weights.dot(point)
        if grid is not None:
            reading = self.grid.read(grid, slots.grids.take(near.rows, 0))
            logits = mixed(logits, reading.scores, self.grid_share, self.constants)
            # Two frames that differ only where it matters are no duplicates.
            distances = np.maximum(near.distances, reading.relevant * (self.duplicates.spread / self.grid.spread / 2))
            near = near._replace(distances=distances, least=float(distances.min()))
        logits[slots.mass < EMPTY] = -1e4
        return Evidence(point, near, to_means, terms, reading, logits)

    def predict(self, x: Vector, grid: Grid | None, evidence: Evidence, prior: Vector | float) -> Prediction:
        """`prior` is added to the calibrated logits."""
        near, reading, logits = evidence.near, evidence.grid, evidence.logits / self.temperature
        # A log's neighbours are its latest rows, which flatters them: they are never sharpened past the prior.
        logits += prior / min(self.temperature, 1)
        chances = self.duplicates.blend(softmax(logits), near) if self.labels else logits
        labelled = self._labelled(near)
        distance, label, cells = self._distance(x, grid, near, labelled)
        radius = self.radii.shared() if label == UNKNOWN else self.radii.labels.item(label)
        if self.radii.misfit:
            distance = self.radii.adjusted(distance, 1 - evidence.to_means.item(evidence.to_means.argmax()))
        if reading is not None and cells is None and self.grid.fixed and label != UNKNOWN:
            # One day's frames say little about the light of the next, but the layout stays.
            # In a still scene that alone counts: the vector would not notice that the camera was moved.
            by_layout = radius * float(reading.layout[labelled].min()) / self.constants.same_scene
            distance = by_layout if self.grid.still else min(distance, by_layout)
        lean = 0.0 if labelled.all() else self._lean_to_unknown(x, evidence, labelled)
        if lean > 1:
            distance = max(distance, radius * lean)
        where = None if grid is None else self.relevance() if cells is None else self._unusual(cells, radius)
        familiarity = min(max(1 - distance, 0.0), 1.0)
        return Prediction(chances, None, familiarity, 1 - radius, self.constants.least_confidence, lean > 1, where)

    def relevance(self) -> Matrix:
        """How much each cell counts, up to 1. The vector sees all of them."""
        weights = self.grid.relevance / self.grid.relevance.max()
        return (1 - self.grid_share + self.grid_share * weights).reshape(self.grid.shape[:2])

    def merge(self, wanted: int, protected: Indices) -> None:
        """Free up to this many slots."""
        slots = self.slots
        freed, into = cheapest_merges(slots, wanted, protected, self.constants)
        # Ward's weight makes each difference one lesson's worth of scatter. A flood of one label has little say.
        agreement = np.einsum("ij,ij->i", slots.values[freed], slots.values[into]) > 0.5
        balance = slots.values[freed] @ np.minimum(
            2 * np.median(slots.mass if self.labels else 0) / (slots.mass + EMPTY), 1
        )
        weights = agreement * np.sqrt(balance / (1 / slots.counts[freed] + 1 / slots.counts[into]))
        self.metric.absorb(
            (self.scaling.scale(slots.keys[freed]) - self.scaling.scale(slots.keys[into])) * weights[:, None]
        )
        self.merged = 1
        kept = average(slots, freed, into, self.constants.max_count)
        slots.points[kept] = self.point(slots.keys[kept])
        slots.count(kept, 1)
        slots.remove(freed)

    def survey(self) -> None:
        """Measure how tight the labels are, and the usual distance between lessons. Each label has about one say."""
        weights = 1 / (self.slots.mass + FEW)
        weights /= float(self.slots.mass.dot(weights)) + 1e-9
        middle, length = weights.dot(self.slots.sums), min(float(self.slots.norms.dot(weights)), 0.98)
        self.duplicates.spread = max(1 - float(middle.dot(middle)), 0.0)
        # The constant coordinate of scaled rows puts all of their means close together.
        self.scorer.tightness = length / (1 - length**2) if self.scaling.added else 2 * length**2

    def fit(self, validated: int) -> LeftOut:
        """Fit all to the slots, and calibrate it by leaving out up to `validated` of them, one at a time."""
        slots, constants = self.slots, self.constants
        keys, values = slots.keys[: slots.used], slots.values[: slots.used]
        if not slots.used:
            return LeftOut(np.zeros(0, int), values)
        self.scaling.fit(keys, values @ (1 / (values.sum(axis=0) + FEW)) + 1e-6)
        distinct, repeats = slots.newest()
        validated = min(validated, len(distinct), int(constants.held_out * slots.size) if self.merged else slots.size)
        cosines = self.metric.fit(self.scaling.scale(keys), slots, distinct[: constants.fitted_slots], validated)
        self.survey()
        self.layer.tidy()
        labelled = values[distinct[:validated]].sum(axis=1) > 0.5
        rows, scores = distinct[:validated][labelled], None
        if not len(rows):
            return LeftOut(rows, values[rows])
        if self.grid.cells:
            fitted = np.concatenate([distinct, repeats])[: constants.fitted_slots]
            scores = self.grid.fit(slots, fitted, validated)[:validated][labelled]
        answers = [self._leave_out(row, some) for row, some in zip(rows.tolist(), cosines[labelled], strict=True)]
        logits, distances, misfits = map(np.array, zip(*answers, strict=True))
        labels = values[rows].argmax(axis=1)
        # Nothing is left of a label whose only group is left out.
        fair = values[distinct].sum(axis=0)[labels] - values[rows, labels] > 0.5
        self.radii.fit(distances, misfits, labels, fair, np.isin(labels, slots.origins[repeats]))
        self.temperature, self.grid_share = calibrate(
            logits[fair], None if scores is None else scores[fair], labels[fair], bool(self.grid.still), constants
        )
        if fair.any():  # A label without one of its few lessons fares worse than it will with all of them.
            self.temperature *= math.sqrt(max(1 - self.labels / len(distinct), 0.5))
        logits = logits if scores is None else mixed(logits, scores, self.grid_share, constants)
        odds = np.exp((logits - logits.max(axis=1, keepdims=True)).astype(np.float64) / self.temperature)
        return LeftOut(rows[fair], (odds / odds.sum(axis=1, keepdims=True))[fair])

    def _labelled(self, near: Neighbours) -> Mask:
        return near.values.dot(np.ones(self.labels, np.float32)) > 0.5

    def _leave_out(self, row: int, cosines: Vector) -> tuple[Vector, float, float]:
        """The vector's logits and two distances of a slot without its group. The layer has seen it, so has no part."""
        slots = self.slots
        own = (slots.groups == slots.groups[row]).nonzero()[0]
        held, points, cosines[own] = slots.values[own] * slots.counts[own, None], slots.points[own], 0
        sums = (cosines * slots.counts[: slots.used]).dot(slots.values[: slots.used])
        squares = np.square(slots.norms) + (held * (points @ points.T @ held - 2 * points @ slots.sums.T)).sum(axis=0)
        cosines[own], mass = -1e3, np.maximum(slots.mass - held.sum(axis=0), 0)
        near = slots.nearest_by(cosines, self.constants.neighbours)
        to_means = (sums / np.sqrt(np.maximum(squares, 1e-6))).clip(-1, 1)
        terms = self.scorer.score(near, to_means, mass)
        logits = terms.by_means + terms.by_vote
        logits[mass < EMPTY] = -30
        others = self._labelled(near) & (near.distances < 3)
        distance, *_ = self._distance(slots.keys[row], slots.grids[row] if self.grid.cells else None, near, others)
        return logits, distance, 1 - float(to_means.max())

    def _distance(
        self, x: Vector, grid: Grid | None, near: Neighbours, among: Mask
    ) -> tuple[float, int, Vector | None]:
        """How far a sample is from these of its neighbours, and the nearest label. With one label, by cell too."""
        rows, values = (near.rows, near.values) if among.all() else (near.rows[among], near.values[among])
        if not len(rows):
            return 1.0, UNKNOWN, None
        if grid is not None and self.labels == 1:
            cells = self.grid.unusual(grid, self.slots.grids.take(rows, 0))
            return float(np.sort(cells)[-ODDEST:].mean()), 0, cells
        distance, nearest = blend_distance(x, self.slots.keys.take(rows, 0), values, self.scaling)
        return distance, int(values[nearest].argmax()), None

    def _lean_to_unknown(self, x: Vector, evidence: Evidence, labelled: Mask) -> float:
        """How many times farther a sample is from its labelled neighbours than from those that are "none of mine"."""
        near, grid = evidence.near, evidence.grid
        by_grid = grid.layout + grid.relevant if grid else np.zeros(len(labelled))

        def distance(among: Mask, values: Matrix) -> float:
            blend, _ = blend_distance(x, self.slots.keys[near.rows[among]], values[among], self.scaling)
            return (1 - self.grid_share) * blend + self.grid_share * float(by_grid[among].min()) + 1e-6

        lessons = distance(labelled, near.values) if labelled.any() else 2.0
        return lessons / distance(~labelled, np.ones((len(labelled), 1), np.float32))

    def _unusual(self, cells: Vector, radius: float) -> Matrix:
        """A cell as far out as the radius is at a half."""
        ratios = (cells / radius) ** 4
        return (ratios / (1 + ratios)).reshape(self.grid.shape[:2])
