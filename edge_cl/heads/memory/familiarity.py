"""Tells what is like the lessons from what is not."""

import math
from statistics import NormalDist

import numpy as np

from edge_cl.heads.memory.constants import Constants
from edge_cl.heads.memory.part import Indices, Part, padded, without
from edge_cl.heads.memory.scaling import Unscaled
from edge_cl.types import Mask, Matrix, Vector

FARTHEST = 0.95  # No radius takes in everything.


def blend_distance(x: Vector, keys: Matrix, values: Matrix, scaling: Unscaled) -> tuple[float, int]:
    """The distance to a blend of the nearest key with the nearby keys of its label, and which is the nearest.

    The blend evens out what is peculiar to one lesson, which helps a label's own samples more than strangers.
    """
    distances = scaling.distances(x, keys) + 1e-3  # Far above rounding, which would else decide among duplicates.
    nearest = int(distances.argmin())
    weights = values.dot(values[nearest]) * np.square(np.square(distances.item(nearest) / distances))
    return scaling.distance(x, weights.dot(keys) / math.fsum(weights.tolist())), nearest


class Radii(Part):
    """How far from a label's lessons a sample may lie, judged by how far each lesson lies from the others.

    A distance is `adjusted` by how well the sample fits any label's mean in the learned metric. The shared radius is
    mean + margin · deviation, in which each label has one say: for few lessons that is far steadier than a quantile.
    A label's own radius grows with the cube root of its lessons' distances, and always takes in most of them.
    """

    state = ("labels", "mean", "deviation", "misfit")

    def __init__(self, constants: Constants) -> None:
        self.constants = constants
        self.labels: Vector = np.zeros(0)
        self.mean, self.deviation = constants.first_radius, 0.0
        self.misfit = 0.0
        """The lessons' usual distance to the nearest label mean, or 0 if that says nothing."""

    def adjusted(self, distance: float, misfit: float) -> float:
        """Lessons that hardly vary fit their means so well that nothing else would. So what is near stays near."""
        if not self.misfit:
            return distance
        return distance * min((misfit / self.misfit) ** 2, 1 + (distance / self.constants.least_radius) ** 3)

    def shared(self, caution: float | None = None) -> float:
        """The radius that about the share `caution` of samples like the lessons lie beyond."""
        if caution is None:
            radius = self.mean + self.constants.margin * self.deviation
            return min(max(radius, self.constants.least_radius), FARTHEST)
        if not 0 < caution < 1:
            return 1 - caution
        return min(max(self.mean - NormalDist().inv_cdf(caution) * self.deviation, 0.0), 1.0)

    def fit(self, distances: Vector, misfits: Vector, labels: Indices, paired: Mask, bursts: Mask) -> None:
        """Take the leave-one-out distances of some slots. Unless a slot is `paired`, that is to another label.

        `bursts` marks the slots of labels that were taught repeats.
        """
        constants, sizes = self.constants, np.bincount(labels, minlength=len(self.labels))
        weights, count = paired / sizes[labels], int(paired.sum())
        fits = constants.fits_means and len(np.unique(labels[paired])) > 1
        self.misfit = max(float(np.average(misfits, weights=weights)), 1e-3) if fits else 0.0
        # Beside a burst, an unrelated frame is another scene or a black one. It says nothing of how either varies.
        distances = np.where(bursts & (distances > 2 * constants.first_radius), constants.first_radius, distances)
        alone = 0.8 * distances if len(labels) > 1 else constants.first_radius
        distances = np.where(paired, list(map(self.adjusted, distances, misfits)), alone)
        scales, least = np.ones(len(sizes)), np.zeros(len(sizes))
        least[labels[~paired]] = distances[~paired]
        for label in (measured := (sizes > 2).nonzero()[0]):
            own = distances[labels == label]
            median = float(np.median(own))
            # One odd lesson must not let everything in.
            distances[labels == label] = own = np.minimum(own, 5 * median + constants.least_radius)
            scales[label], least[label] = math.cbrt(median + 1e-3), own.mean() + own.std()
        scales[measured] /= scales[measured].mean() if len(measured) else 1
        distances /= scales[labels]
        self.mean, self.deviation = float(np.median(distances)), 0.0
        if count:
            self.mean = float(np.average(distances, weights=weights))
            self.deviation = math.sqrt(np.average((distances - self.mean) ** 2, weights=weights)) * (1 + 4 / count)
            self.mean *= 1 + 1 / count**2
        self.labels = np.maximum(scales * self.shared(), least).clip(constants.least_radius, FARTHEST)

    def grow(self, labels: int) -> None:
        self.labels = padded(self.labels, labels)
        self.labels[-1] = self.shared()

    def forget(self, label: int) -> None:
        self.labels = without(self.labels, label)
