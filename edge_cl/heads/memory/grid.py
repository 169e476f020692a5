"""Learns where in a picture to look, and reads the labels there."""

import math
from typing import NamedTuple

import numpy as np

from edge_cl.heads.memory.constants import Constants
from edge_cl.heads.memory.part import Indices, Part, padded, without
from edge_cl.heads.memory.relevance import Cells, balanced, label_shares, mean_cell, unit_cells
from edge_cl.heads.memory.slots import Slots
from edge_cl.types import Grid, Mask, Matrix, Vector


class GridReading(NamedTuple):
    """`features` and `scores` are the ridge's input and output. The rest has one entry for each neighbouring slot:

    `layout` is the mean distance between its cells and the picture's, and `relevant` is the mean by relevance.
    """

    features: Vector
    scores: Vector
    layout: Vector
    relevant: Vector


class GridReader(Part):
    """Ridge regression on a picture's cells, weighted by their `relevance`.

    In relevance each label has one say, and each slot counts by its `recency`. The picture's mean cell, its `tone`, is
    one more input if that halves the cross-validated error. Between fits, each lesson makes one step of normalised
    least mean squares. `spread` is the mean square of the weighted cells about their `centre`.
    """

    state = ("shape", "relevance", "centre", "spread", "tone", "tone_gain", "weights", "fixed", "still")

    def __init__(self, constants: Constants) -> None:
        self.constants = constants
        self.shape: Indices = np.zeros(3, np.int32)
        self.relevance: Vector = np.zeros(0, np.float32)
        self.centre: Matrix = np.zeros((0, 0), np.float32)
        self.weights: Matrix = np.zeros((0, 0), np.float32)
        self.tone: Vector = np.zeros(0, np.float32)
        self.spread, self.tone_gain = 1.0, 0.0
        self.fixed = 0
        """Whether many lessons have another of nearly the same layout, as from a camera that stands still."""
        self.still = 0
        """Whether most have one of another label. Then the labels differ in a detail, which the vector misses."""

    @property
    def cells(self) -> int:
        return len(self.relevance)

    def start(self, grid: Grid, slots: Slots) -> None:
        """The first lesson tells the grid's shape."""
        self.shape = np.array(grid.shape, np.int32)
        self.centre = np.zeros((grid.shape[0] * grid.shape[1], grid.shape[2]), np.float32)
        self.relevance = np.full(len(self.centre), 1 / len(self.centre), np.float32)
        self.tone = np.zeros(grid.shape[2], np.float32)
        self.weights = np.zeros((len(self.weights), grid.size + len(self.tone)), np.float32)
        slots.grids = np.zeros((slots.size, grid.size), np.int8)

    def split(self, flat: Grid) -> Grid:
        """Rows of flattened grids, as (grids, cells, numbers)."""
        return flat.reshape(-1, *self.centre.shape)

    def read(self, grid: Grid, neighbours: Grid) -> GridReading:
        own, others = self.split(grid), self.split(neighbours).astype(np.float32)
        mean = mean_cell(own)
        cells = unit_cells(own, mean)[0]
        # As `unit_cells`, in fewer passes: this is most of the cost of an answer.
        others -= np.full((1, self.cells), 1 / self.cells, np.float32) @ others
        lengths = np.sqrt(np.einsum("ncd,ncd->nc", others, others) + 1e-6)
        distances = 1 - (others.transpose(1, 0, 2) @ cells[:, :, None])[:, :, 0].T / lengths
        weighted = (cells - self.centre) * np.sqrt(self.relevance / self.spread)[:, None]
        features = np.append(weighted, (unit_cells(mean) - self.tone) * self.tone_gain)
        return GridReading(features, self.weights.dot(features), distances.mean(axis=1), distances.dot(self.relevance))

    def learn(self, reading: GridReading, label: int, trust: float) -> None:
        error = -reading.scores - 1 / len(self.weights)
        error[label] += 1
        step = 0.5 * trust / (float(reading.features.dot(reading.features)) + self.constants.ridge)
        self.weights += (step * error)[:, None] * reading.features

    def fit(self, slots: Slots, rows: Indices, single: int) -> Matrix:
        """Fit to the slots `rows`, and return their cross-validated scores. The first `single` are no averages.

        Relevance is fitted anew for each fold. Were it not, it would have seen the lessons that it is tested on.
        """
        values, cells = slots.values[rows], Cells(self.split(slots.grids), rows)
        labelled = values.sum(axis=1) > 0.5
        # Groups are dealt to the folds label by label.
        dealt = np.unique(slots.groups[rows] + (slots.origins[rows].astype(np.int64) << 40), return_inverse=True)[1]
        folds = min(int(dealt.max()) + 1, self.constants.folds) if values.shape[1] > 1 else 0
        tested = np.arange(folds)[:, None] == dealt % max(folds, 1)
        shares = label_shares(values * slots.recency[rows, None], np.vstack([labelled & ~tested, labelled]))
        relevance = cells.relevance(shares, self.shape[1], self.constants)
        # First with all cells alike, then one for each fold, and last that of all lessons.
        kernels = cells.kernels(np.vstack([np.full_like(self.relevance, 1 / self.cells), relevance]))
        self._survey(1 - next(kernels)[:single, :single], values[:single], labelled[:single])

        tones, weights = unit_cells(cells.means)[:, 0], balanced(values, labelled)
        by_tone: Matrix = tones @ tones.T
        # In a still scene the tone is the light. Elsewhere it may be what tells the labels apart.
        scores = {tone: np.zeros_like(values) for tone in ([0.0] if self.still else [0.0, self.constants.tone_weight])}
        for asked in tested:
            trained = balanced(values, labelled & ~asked)
            views = _centred(next(kernels), trained)[0], _centred(by_tone, trained)[0]
            for tone, some in scores.items():
                both = views[0] + tone * views[1]
                some[asked] = both[asked] @ self._ridge(both, values, trained)
        errors = [weights @ np.square(some - values + weights @ values).sum(axis=1) for some in scores.values()]
        # Most of the tone is in the vector already, so a small gain here is none for the two together.
        tone = self.constants.tone_weight if 2 * errors[-1] < errors[0] else 0.0

        (kernel, self.spread), (by_tone, tone_spread) = _centred(next(kernels), weights), _centred(by_tone, weights)
        dual = self._ridge(kernel + tone * by_tone, values, weights)
        self.relevance, self.tone, self.tone_gain = relevance[-1], weights @ tones, math.sqrt(tone / tone_spread)
        fitted = self.weights.reshape(len(self.weights), -1, len(self.tone))
        fitted[:, -1] = dual.T @ (tones - self.tone) * self.tone_gain
        for span, some in cells:
            self.centre[span] = np.tensordot(weights, some, 1)
            gain = np.sqrt(self.relevance[span] / self.spread)[:, None]
            fitted[:, span] = np.tensordot(dual.T, some - self.centre[span], 1) * gain
        return scores[tone]

    def unusual(self, grid: Grid, usual: Grid) -> Vector:
        """Each cell's distance to the nearest cell of the `usual` grids, wherever that lies (AnomalyDINO)."""
        bank = unit_cells(self.split(usual)).reshape(-1, self.centre.shape[1])
        return np.maximum(1 - (bank @ unit_cells(self.split(grid)[0]).T).max(axis=0), 0)

    def grow(self, labels: int) -> None:
        self.weights = padded(self.weights, labels, self.weights.shape[1])

    def forget(self, label: int) -> None:
        self.weights = np.zeros_like(without(self.weights, label))
        self.centre[:] = self.tone[:] = 0

    def _ridge(self, kernel: Matrix, values: Matrix, weights: Vector) -> Matrix:
        """The dual weights, from the slots that have a weight."""
        among = weights.nonzero()[0]
        system = kernel[np.ix_(among, among)] + np.diag(self.constants.ridge / (len(among) * weights[among]))
        dual = np.zeros_like(values)
        dual[among] = np.linalg.solve(system, values[among] - weights @ values)
        return dual

    def _survey(self, layouts: Matrix, values: Matrix, labelled: Mask) -> None:
        np.fill_diagonal(layouts, np.inf)
        weights = balanced(values, labelled)
        layouts[:, ~labelled] = np.inf
        alike, near = values @ values.T > 0.5, layouts < self.constants.fixed_camera
        self.still = int(weights @ (near & ~alike).any(axis=1) > weights.sum() / 2)
        weights *= alike.sum(axis=1) > 1  # A label's only lesson says nothing.
        self.fixed = self.still or int(weights @ near.any(axis=1) > weights.sum() / 3)


def _centred(kernel: Matrix, weights: Vector) -> tuple[Matrix, float]:
    """The kernel about the weighted mean of the slots and in units of their spread, and that spread."""
    to_centre = kernel @ weights
    kernel = kernel - to_centre - to_centre[:, None] + weights @ to_centre
    spread = max(float(kernel.diagonal() @ weights), 1e-3)
    return kernel / spread, spread
