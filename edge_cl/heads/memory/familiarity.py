"""Tells what is like the lessons from what is not."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from edge_cl.heads.arrays import largest, lengths, take
from edge_cl.heads.memory.constants import Constants
from edge_cl.heads.memory.part import Indices, Part, padded, without
from edge_cl.heads.memory.scaling import Unscaled
from edge_cl.types import Grid, Mask, Matrix, Vector

FARTHEST = 0.95  # No radius takes in everything.


class Apart(NamedTuple):
    """How far a sample is from some lessons. For a picture also how far its mean cell is, and each of its `cells`."""

    distance: float
    light: float = 0.0
    cells: Vector | None = None


def apart(key: Vector, keys: Matrix, among: Vector, scaling: Unscaled) -> list[float]:
    """Each view's distance to a blend of the nearest `keys` for which `among` is 1.

    The blend evens out what is peculiar to one lesson, which helps a label's own samples more than strangers.
    """
    nearness = 1 / (scaling.distances(key, keys) + 1e-3)  # Far above rounding, which would else decide among repeats.
    nearness = nearness * nearness
    weights = (among + 1e-12) * (nearness * nearness)
    return scaling.by_view(key, (weights / weights.sum()) @ keys)


def vectors_apart(key: Vector, keys: Matrix, among: Vector, scaling: Unscaled) -> Apart:
    """The geometric mean over the views, so that their scales do not matter."""
    distances = apart(key, keys, among, scaling)
    return Apart(math.prod(distances) ** (1 / len(distances)))


def picture_apart(
    key: Vector, grid: Matrix, keys: Matrix, grids: Grid, among: Vector, scaling: Unscaled, constants: Constants
) -> Apart:
    """The geometric mean of the vector's distance, which finds other objects, and the oddest cells', which find faults.

    `grid` is (cells, numbers). Each cell is compared with all cells of the nearest lessons, wherever those lie
    (AnomalyDINO, arXiv:2405.14529). Nothing here is learned, so other labels have no part in it.
    """
    rows = largest(4 * among - scaling.distances(key, keys), constants.neighbours // 2)
    among, (count, numbers) = take(among, rows), grid.shape
    vector, *others = apart(key, take(keys, rows), among, scaling)
    bank = take(grids, rows).astype(np.float32).reshape(-1, numbers)
    scales = (among.reshape(-1, 1) / lengths(bank).reshape(-1, count)).reshape(-1)
    cosines = ((grid / lengths(grid)[:, None]) @ bank.T) * scales
    cells = np.maximum(1 - cosines.max(axis=1), 0)
    oddest = take(cells, largest(cells, constants.oddest)).mean()
    return Apart((vector * oddest) ** 0.5, sum(others), cells)


def odd_cells(cells: Vector) -> Vector:
    """For `where`: near 1 for the oddest cell, and a half for one that is half as far from a typical one."""
    beyond = np.maximum(cells - cells.mean(), 0)
    return beyond / (beyond.max() + 1e-9)


class Radii(Part):
    """How far from a label's lessons a sample may lie, judged by how far each lesson lies from the others.

    A sample must pass two tests. Its label's `own` radius is measured on that label's lessons alone, so showing faults
    never widens what counts as good. The shared test can only be stricter: it pools all labels, each with one say and
    its own `scales`, and heeds how well the sample fits any label's mean in the learned metric.
    """

    state = ("own", "scales", "floors", "floor", "growth", "mean", "deviation", "misfit")

    def __init__(self, constants: Constants) -> None:
        self.constants = constants
        self.own: Vector = np.zeros(0)
        self.scales: Vector = np.zeros(0)
        self.floors: Vector = np.zeros(0)
        self.growth: Vector = np.zeros(0)
        """How much each label has grown since its own radius was measured."""
        self.mean, self.deviation = constants.first_radius, 0.0
        self.floor, self.misfit = constants.first_radius, 0.0
        """The lessons' usual distance to the nearest label mean, or 0 if that says nothing."""

    def radius(self, caution: float | None = None) -> float:
        """That which about the share `caution` of samples like the lessons lie beyond."""
        if caution is None:
            radius = self.mean + self.constants.margin * self.deviation
            return min(max(radius, self.constants.least_radius), FARTHEST)
        if not 0 < caution < 1:
            return 1 - caution
        return min(max(self.mean - NormalDist().inv_cdf(caution) * self.deviation, 0.0), 1.0)

    def strangeness(self, distance: float, misfit: float, label: int, forgiven: float) -> float:
        """The distance in units of the label's radius, by the test that it fares worse in. Radii grow by `forgiven`."""
        own = np.maximum(take(self.own, label), self._widened(take(self.floors, label), forgiven))
        if len(self.own) == 1:
            return distance / own
        by_shared = self._adjusted(distance, misfit) / take(self.scales, label)
        return np.maximum(distance / own, np.minimum(by_shared, distance / self._widened(self.floor, forgiven)))

    def fit(self, distances: Vector, misfits: Vector, labels: Indices, paired: Mask) -> None:
        """Take the leave-one-out distances of some slots. Only one that is `paired` has another of its label."""
        constants = self.constants
        distances, misfits, labels = distances[paired].astype(np.float64), misfits[paired], labels[paired]
        sizes = np.bincount(labels, minlength=len(self.own))
        stale = self.growth >= constants.growth
        self.growth[stale] = 0
        scales, least = np.ones(len(sizes)), np.zeros(len(sizes))
        fits = constants.fits_means and np.count_nonzero(sizes) > 1
        self.misfit = max(float(np.average(misfits, weights=1 / sizes[labels])), 1e-3) if fits else 0.0
        adjusted = self._adjusted(distances, misfits).copy()
        for label in sizes.nonzero()[0]:
            rows = labels == label
            if stale[label]:
                mean, deviation = _moments(self._tamed(distances[rows]), None)
                self.own[label] = min(mean + constants.margin * deviation, FARTHEST)
            adjusted[rows] = some = self._tamed(adjusted[rows])
            if sizes[label] > 2:
                scales[label], least[label] = math.cbrt(np.median(some) + 1e-3), some.mean() + some.std()
        self.mean, self.deviation = constants.first_radius, 0.0
        if len(labels):
            scales[sizes > 2] /= scales[sizes > 2].mean() if sizes.max() > 2 else 1
            self.mean, self.deviation = _moments(adjusted / scales[labels], 1 / sizes[labels])
        self.scales = np.maximum(scales * self.radius(), least).clip(constants.least_radius, FARTHEST)

    def widen_few(self, lessons: Vector) -> None:
        """A few lessons cannot show how much a label varies, however alike they are."""
        constants = self.constants
        unproven = 1 / (1 + (np.append(lessons, lessons.sum() / min(len(lessons), 2)) / constants.few) ** 3)
        floors = constants.least_radius + (constants.first_radius - constants.least_radius) * unproven
        self.floors, self.floor = floors[:-1], floors.item(-1)

    def grow(self, labels: int) -> None:
        self.own, self.growth = padded(self.own, labels), padded(self.growth, labels)
        self.scales = np.append(self.scales, self.radius())
        self.floors = np.append(self.floors, self.constants.first_radius)

    def forget(self, label: int) -> None:
        self.own, self.scales = without(self.own, label), without(self.scales, label)
        self.floors, self.growth = without(self.floors, label), without(self.growth, label)

    def _widened(self, floor: float, forgiven: float) -> float:
        return np.minimum(floor + forgiven, self.constants.first_radius)

    def _adjusted(self, distance: Vector, misfit: Vector) -> Vector:
        return distance * (misfit / self.misfit) ** 2 if self.misfit else distance

    def _tamed(self, distances: Vector) -> Vector:
        """One odd lesson must not let everything in."""
        return np.minimum(distances, 5 * np.median(distances) + self.constants.least_radius)


def _moments(distances: Vector, weights: Vector | None) -> tuple[float, float]:
    """The mean and the deviation, both taken to be larger the fewer distances there are."""
    count, mean = len(distances), float(np.average(distances, weights=weights))
    deviation = math.sqrt(np.average((distances - mean) ** 2, weights=weights))
    return mean * (1 + 1 / count**2), deviation * (1 + 2 / count)
