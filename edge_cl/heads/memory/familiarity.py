"""Tells what is like the lessons from what is not."""

import math
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from edge_cl.heads.arrays import largest, lengths, nearest_among, take
from edge_cl.heads.memory.constants import Constants
from edge_cl.heads.memory.part import Indices, Part, padded, without
from edge_cl.heads.memory.scaling import Unscaled
from edge_cl.types import Grid, Matrix, Vector


class Apart(NamedTuple):
    """How far a sample is from some lessons. For a picture also how far its mean cell is, and each of its `cells`."""

    distance: float
    light: float | None = None
    cells: Vector | None = None


class Telling(NamedTuple):
    """How the labels of pictures differ.

    `recall` is the share of left-out lessons that the worst label got back. `variety` is the mean distance between two
    mean cells of the least varied label. The shares are the first view's and the grid's in telling the labels apart.
    """

    recall: float
    variety: float
    vector_share: float
    grid_share: float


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
    rows = nearest_among(keys, key, among, constants.neighbours // 4)
    among, (count, numbers) = take(among, rows), grid.shape
    vector, *others = apart(key, take(keys, rows), among, scaling)
    bank = take(grids, rows).astype(np.float32).reshape(-1, numbers)
    scales = (among.reshape(-1, 1) / lengths(bank).reshape(-1, count)).reshape(-1)
    cosines = ((grid / lengths(grid)[:, None]) @ bank.T) * scales
    cells = np.maximum(1 - cosines.max(axis=1), 0)
    oddest = take(cells, largest(cells, constants.oddest)).mean()
    # A small fault hardly moves the vector, which must not hide it.
    return Apart(((vector + constants.least_radius / 2) * oddest) ** 0.5, sum(others), cells)


def odd_cells(cells: Vector) -> Vector:
    """For `where`: 1 for the oddest cell, and 0 for one that is no odder than the mean."""
    beyond = np.maximum(cells - cells.mean(), 0)
    return beyond / (beyond.max() + 1e-9)


def radius_for(caution: float, usual: float, deviation: float) -> float:
    """That which about the share `caution` of distances lie beyond.

    Distances are skewed, so `usual` and `deviation` are the moments of their square roots.
    """
    if not 0 < caution < 1:
        return 1 - caution
    return min(max(usual - NormalDist().inv_cdf(caution) * deviation, 0.0) ** 2, 1.0)


class Radii(Part):
    """How far from a label's lessons a sample may lie, judged by how far each lesson lies from the others.

    A radius is mean + margin · deviation, which for few lessons is far steadier than a quantile. A sample must pass two
    tests. Its label's `own` radius is measured on that label's lessons alone, so showing faults does not widen
    it. The `shared` radii pool all labels, and heed how well the sample fits a label's mean in the learned metric.

    A few lessons cannot show how much a label varies. So the fewer there are, the closer its radius is held to
    `first_radius`, between a floor and a ceiling.

    One day's pictures say little about the next day's. But a change of light looks like a large fault, so it is
    forgiven only as far as the labels are states of a scene: see `_allow_for_states`.
    """

    state = ("own", "shared", "floors", "forgiving", "growth", "floor", "radius", "misfit", "usual", "deviation")

    def __init__(self, constants: Constants) -> None:
        self.constants = constants
        self.own: Vector = np.zeros(0)
        self.shared: Vector = np.zeros(0)
        self.floors: Vector = np.zeros(0)
        self.forgiving: Vector = np.zeros(0)
        """The widest radius that a change of light can give each label."""
        self.growth: Vector = np.zeros(0)
        """How much each label has grown since its own radius was measured."""
        self.floor = self.radius = constants.first_radius
        """Of the shared test, for a typical label."""
        self.misfit = 0.0
        """The lessons' usual distance to the nearest label mean, or 0 if that says nothing."""
        self.usual, self.deviation = math.sqrt(constants.first_radius), 0.0
        """For `radius_for`, of the lessons' `radius` times their `strangeness`."""

    def strangeness(self, distance: Any, misfit: Any, label: Any, light: Any) -> Any:
        """The distance in units of the label's radius, by the stricter test. `light` is that of `Apart`.

        Each is a number, or an array with one for each of several samples.
        """
        own, floor, near = take(self.own, label), take(self.floors, label), self.floor
        if light is None:
            own = np.maximum(own, floor)
        else:
            # Unless it is a state of a scene, a label needs most of its floor only for another light. In the same one,
            # a small fault must still show.
            least, forgiving = self.constants.least_radius, take(self.forgiving, label)
            widening = self.constants.light * np.maximum(light - least / 2, 0.0)
            same_light = np.maximum(np.maximum(floor / 4, least), np.minimum(floor, forgiving))
            own = np.minimum(own, self.constants.unrelated)  # Or a few lessons that differ much would let anything in.
            own = _widened(np.maximum(own, same_light), widening, np.maximum(forgiving, floor))
            near = _widened(near, widening, forgiving)
        if len(self.own) == 1:
            return distance / own
        by_shared = self._adjusted(distance, misfit) / take(self.shared, label)
        return np.maximum(distance / own, np.minimum(by_shared, distance / near))

    def fit(self, found: list[Apart], misfits: Vector, labels: Indices, lessons: Vector, telling: Telling) -> None:
        """Take what was `found` by leaving out some slots, and how many different `lessons` each label has."""
        distances = np.array([one.distance for one in found])
        constants, sizes = self.constants, np.bincount(labels, minlength=len(self.own))
        self.floors, ceilings = self._bounds(lessons)
        self.floor, ceiling = map(float, self._bounds(lessons.sum() / 2))
        self._allow_for_states(lessons, telling)
        stale, say = self.growth >= constants.growth, 1 / sizes[labels]
        self.growth[stale] = self.own[stale] = 0
        fits = not constants.rows and np.count_nonzero(sizes) > 1
        self.misfit = max(float(np.average(misfits, weights=say)), 1e-3) if fits else 0.0

        adjusted = self._adjusted(distances, misfits).astype(np.float64)
        scales, least = np.ones(len(sizes)), np.where(lessons < 1.5, constants.first_radius, 0.0)
        for label in sizes.nonzero()[0]:
            rows = labels == label
            if stale[label]:
                self.own[label] = min(self._reach(self._tamed(distances[rows]), None), ceilings[label])
            adjusted[rows] = some = self._tamed(adjusted[rows])
            if sizes[label] > 2:  # Its radius grows with the cube root of its distances, and takes in most of them.
                scales[label], least[label] = math.cbrt(np.median(some) + 1e-3), some.mean() + some.std()
        unmeasured = (sizes < 3) & (lessons >= 3)  # With very many labels, few of each are left out.
        self.own[unmeasured] = ceilings[unmeasured]
        if not len(labels):
            self.shared[:] = self.radius = constants.first_radius
            return
        scales[sizes > 2] /= scales[sizes > 2].mean() if sizes.max() > 2 else 1
        radius = max(self._reach(adjusted / scales[labels], say), constants.least_radius)
        self.shared = np.maximum(scales * radius, least).clip(constants.least_radius, None)
        self.radius = min(radius, ceiling, 0.95)  # Or no sample would be unfamiliar.
        lights = None if found[0].light is None else np.array([one.light for one in found])
        strangeness = self.strangeness(distances, misfits, labels, lights)
        self.usual, self.deviation = _moments(np.sqrt(self.radius * strangeness), say)

    def grow(self, labels: int) -> None:
        self.own, self.growth = padded(self.own, labels), padded(self.growth, labels)
        self.forgiving = padded(self.forgiving, labels)
        self.shared = np.append(self.shared, self.radius)
        self.floors = np.append(self.floors, self.constants.first_radius)

    def forget(self, label: int) -> None:
        self.own, self.shared = without(self.own, label), without(self.shared, label)
        self.forgiving = without(self.forgiving, label)
        self.floors, self.growth = without(self.floors, label), without(self.growth, label)

    def _allow_for_states(self, lessons: Vector, telling: Telling) -> None:
        """Widen the radii as far as the labels are states of a scene, rather than objects or "good" and its faults.

        Objects are told apart by the vector. Faults are few, and each is unlike the last, so left-out ones are missed.
        So light is forgiven for a label that another rivals with half as many lessons, or if the cells alone tell all
        labels apart without a miss.

        States that each show many looks, like parking spaces, will show new ones. Their lessons' distances hide that,
        as each has a near twin in the next frame. So their variety counts as a change of light that is always there.
        """
        constants, flawless = self.constants, telling.recall**8
        rivalled = np.minimum(2 * np.sort(np.append(lessons, 0))[-2] / np.maximum(lessons, 1), 1) ** 2
        states = np.maximum(rivalled * (1 - telling.vector_share**2), flawless * telling.grid_share**2)
        new_looks = flawless * (1 - telling.vector_share) ** 2 * constants.light * telling.variety
        new_looks = min(new_looks, constants.first_radius)
        self.forgiving = np.maximum(states * constants.first_radius, new_looks)
        self.floors, self.floor = np.maximum(self.floors, new_looks), max(self.floor, new_looks)

    def _bounds(self, lessons: Vector) -> tuple[Vector, Vector]:
        constants = self.constants
        proven = np.where(lessons < 4 * constants.few, 1 - 1 / (1 + (lessons / constants.few) ** 3), 1.0)
        first = (1 - proven) * constants.first_radius
        return first + proven * constants.least_radius, first + proven

    def _reach(self, distances: Vector, say: Vector | None) -> float:
        mean, deviation = _moments(distances, say)
        return mean + self.constants.margin * deviation

    def _adjusted(self, distance: Any, misfit: Any) -> Any:
        return distance * (misfit / self.misfit) ** 2 if self.misfit else distance

    def _tamed(self, distances: Vector) -> Vector:
        """One odd lesson must not let everything in."""
        return np.minimum(distances, 5 * np.median(distances) + self.constants.least_radius)


def _widened(radius: float, by: float, widest: float) -> float:
    return np.maximum(radius, np.minimum(radius + by, widest))


def _moments(distances: Vector, say: Vector | None) -> tuple[float, float]:
    """The mean and the deviation, both taken to be larger the fewer distances there are."""
    count, mean = len(distances), float(np.average(distances, weights=say))
    deviation = math.sqrt(np.average((distances - mean) ** 2, weights=say))
    return mean * (1 + 1 / count**2), deviation * (1 + 2 / count)
