"""The default head for numbers from pictures and sounds: a Gaussian process on a bounded set of slots."""

import copy
import json
import math
from collections.abc import Mapping
from statistics import NormalDist
from typing import Any, ClassVar

import numpy as np

from edge_cl.heads.arrays import squares
from edge_cl.heads.base import COVERAGE, Decay, Head, Prediction, Shape, Trial
from edge_cl.heads.memory.constants import EMBEDDINGS, ROWS
from edge_cl.heads.memory.familiarity import Apart, picture_apart, radius_for, vectors_apart
from edge_cl.heads.memory.head import FadeMemory
from edge_cl.heads.memory.part import Part, Rate, padded, without
from edge_cl.heads.memory.relevance import HeldOut, Relevance, covariance, layout_of
from edge_cl.heads.memory.scaling import Standardised, Unscaled
from edge_cl.types import Arrays, Grid, Matrix, Vector, Views

DEVIATIONS = NormalDist().inv_cdf((1 + COVERAGE) / 2)


class NumberMemory(Head, Part):
    """Each slot is an observation: a sample, its target, and a `mass` that its noise is divided by.

    With k the kernel of `Relevance` between a sample and the slots, and C their covariance:

        mean = kᵀ C⁻¹ targets;   variance = k(x, x) + noise − kᵀ C⁻¹ k

    On a round scale the targets are the sine and the cosine. The kernel is linear, so when the slots are full, the
    average of the two closest is an observation as good as they were, with the mass of both.

    Masses decay by FADE (arXiv:2604.27063), with one γ for all slots and a trace g = ∂ log mass / ∂γ. An error far
    outside the range is a `surprise`, and takes from the slots that are to `blame` for the answer:

        γ ← γ + θ · normalised(error · Σ g ∂mean/∂log mass);   λ = min(exp γ · surprise · blame, max_decay)
        g ← g − λ / (1 − λ);   mass ← (1 − λ) mass
    """

    name = FadeMemory.name
    default_max_decay = FadeMemory.default_max_decay
    defaults: ClassVar[Mapping[str, float]] = FadeMemory.defaults
    tells_strangers = knows_periods = True
    reads_order = False
    SLOTS = ("keys", "grids", "targets", "masses", "traces")
    state = (
        *SLOTS, "scaling", "weights", "kernel", "log_decay", "bias", "widening", "usual", "deviation", "lessons",
        "growth", "loss", "peak",
    )  # fmt: skip

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        constants = self.constants = ROWS if shape.table else EMBEDDINGS
        self.size = self._size(shape.options)
        self.scaling = (
            Standardised(shape.dimension, constants.clip) if shape.table else Unscaled([slice(shape.dimension)])
        )
        self.weights = Relevance([shape.dimension + self.scaling.added], (0, 0, 0), constants)
        self.keys: Matrix = np.zeros((0, shape.dimension), self.scaling.key_type)
        self.grids: Grid = np.zeros((0, 0), np.int8)
        self.targets: Matrix = np.zeros((0, 2 if shape.period else 1))
        self.masses: Vector = np.zeros(0)
        self.traces: Vector = np.zeros(0)
        self.ids: list[str] = []
        self.kernel: Matrix = np.zeros((0, 0), np.float32)
        self.log_decay = Rate(0.0, -4, 1, step=0.1, floor=1e-3)
        self.bias: Vector = np.zeros(self.targets.shape[1])
        """The mean of the last few errors, in deviations."""
        self.widening = 1.0
        """How much wider than the process says the range must be, to hold the lessons that were left out."""
        self.usual = self.deviation = 0.0
        """For `radius_for`, of the distance from a lesson to the others."""
        self.lessons = 0
        self.growth = self.loss = self.peak = 0.0

    @classmethod
    def check_options(cls, options: Mapping[str, float]) -> None:
        FadeMemory.check_options(options)

    @classmethod
    def full_size(cls, dimension: int, labels: int, table: bool, grid: int, options: Mapping[str, float]) -> int:
        slots = cls._size(options)
        return slots * (12 * dimension + 5 * grid + 20 * slots)

    def predict(self, x: Vector, views: Views | None = None) -> Prediction:
        if not self.lessons:
            return Prediction(np.zeros(0))
        answer = self.answer(x, views)
        numbers = {name: float(getattr(answer, name)) for name in ("value", "reach", "familiarity")}
        return answer._replace(**numbers)  # type: ignore[arg-type]

    def answer(self, x: Vector, views: Views | None) -> Prediction:
        key, grid = self.weights.inputs(x, views)
        means, variance, _ = self._infer(key, grid)
        value, reach = self._number(means), DEVIATIONS * self.widening * self._scale * variance**0.5
        if period := self.shape.period:
            # The shorter the mean of sine and cosine, the less its angle says.
            reach = np.minimum(reach / ((means @ means) ** 0.5 + 1e-9), math.pi) * (period / math.tau)
        distance = self._apart(key, grid, np.ones(len(self.keys), np.float32)).distance
        # The numbers that matter most are those that no lesson has shown, so only what is far off is unfamiliar.
        radius = max(radius_for(self.constants.slips, self.usual, self.deviation), self.constants.first_radius)
        familiarity = np.maximum(1 - distance, 0.0)
        return Prediction(np.zeros(0), value, familiarity, 1 - radius, where=self._where(), reach=reach)

    def learn(self, x: Vector, target: float, views: Views | None = None, lesson_id: str | None = None) -> Prediction:
        before = self.predict(x, views)
        if views and not self.lessons:
            self._start(*layout_of(len(x), views))
        key, grid = self.weights.inputs(x, views)
        angle = math.tau * (target / self.shape.period % 1) if self.shape.period else 0.0
        outputs = np.array([math.sin(angle), math.cos(angle)] if self.shape.period else [target])
        if self.lessons:
            self._fade(key, grid, outputs)
        self.lessons += 1
        self.growth += max(1 / self.lessons, self.constants.growth / self.constants.horizon)
        self._hold(key, grid, outputs, lesson_id or "")
        if self.growth >= self.constants.growth / 2 or self.scaling.overlooks(key):
            self._fit()
        self._solve()
        return before

    def vector_alone(self) -> "NumberMemory":
        if self.weights.is_plain:
            return self
        alone = copy.deepcopy(self)
        alone._start([self.shape.dimension], (0, 0, 0))
        alone.keys, alone.grids = self.keys[:, : self.shape.dimension], self.grids[:, :0]
        alone._fit()
        alone._solve()
        return alone

    def leave_one_out(self) -> Trial | None:
        if len(self.keys) < 2:
            return None
        relevance = Relevance(self.weights.widths.tolist(), self.weights.shape.tolist(), self.constants)
        rows, held = self._weigh(relevance, self.size)
        taught = np.array([self._number(targets) for targets in self.targets[rows]])
        answers = np.array([[self._number(self._centre + self._scale * means)] for means in held.means])
        return Trial([self.ids[row] for row in rows], taught, answers, np.zeros(len(rows), bool), np.array([len(rows)]))

    def threshold(self, caution: float) -> float:
        return 1 - radius_for(caution, self.usual, self.deviation)

    def relevance(self) -> Matrix | None:
        return self._where()

    def held_inputs(self) -> Matrix:
        return self.keys

    def is_sound(self) -> bool:
        return not self.lessons or math.isfinite(float(self._dual.sum()) + self._scale + self.log_decay.log)

    def decay(self) -> Decay:
        return Decay(self.loss, np.zeros(0), self.peak)

    def widen(self, dimension: int) -> None:
        self.keys = padded(self.keys, len(self.keys), dimension)
        self.scaling.widen(dimension)
        self.weights.widen(dimension + self.scaling.added)
        if self.lessons:
            self._features = self._featured(self.keys, self.grids)

    def save(self) -> Arrays:
        return self.collect() | {"ids": np.frombuffer(json.dumps(self.ids).encode(), np.uint8)}

    def load(self, arrays: Arrays) -> None:
        if len(arrays["weights.shares"]) > 1:
            self._start(arrays["weights.widths"].tolist(), tuple(arrays["weights.shape"].tolist()))
        self.restore(arrays)
        self.ids = json.loads(arrays["ids"].tobytes())
        if self.lessons:
            self._features = self._featured(self.keys, self.grids)
            self._solve()

    @staticmethod
    def _size(options: Mapping[str, float]) -> int:
        """Every lesson inverts a matrix of this size."""
        return min(int(options.get("slots", FadeMemory.defaults["slots"])), 2 * EMBEDDINGS.validated)

    def _start(self, widths: list[int], shape: tuple[int, ...]) -> None:
        self.weights = Relevance(widths, shape, self.constants)
        self.scaling = Unscaled(self.weights.spans)
        self.keys, self.grids = np.zeros((0, sum(widths)), np.float32), np.zeros((0, math.prod(shape)), np.int8)

    def _featured(self, keys: Matrix, grids: Grid | None) -> Matrix:
        return self.weights.features(self.scaling.scale(keys), grids if self.weights.grid_size else None)

    def _infer(self, key: Vector, grid: Grid | None) -> tuple[Vector, Any, Vector]:
        """The mean of each output, their variance in units of the targets', and each slot's part in the mean."""
        features = self._featured(key, grid)
        near = (self._features @ features).astype(np.float64) + 1
        parts = self._inverse @ near
        noise = self.weights.noise + self.constants.noise_floor
        variance = np.maximum(features @ features + 1 - parts @ near, 0) + noise
        return self._centre + self._scale * (near @ self._dual), variance, parts

    def _number(self, outputs: Vector) -> float:
        if not (period := self.shape.period):
            return outputs.sum()
        # Half a turn from the opposite point is never negative.
        value = (np.arctan2(-outputs[:1], -outputs[1:]).sum() / math.tau + 0.5) * period
        return value * (value < period)

    def _where(self) -> Matrix | None:
        return self.weights.where() if self.weights.grid_size else None

    def _apart(self, key: Vector, grid: Grid | None, among: Vector) -> Apart:
        if grid is None:
            return vectors_apart(key, self.keys, among, self.scaling)
        cells = grid.astype(np.float32).reshape(len(self.weights.cells), -1)
        return picture_apart(key, cells, self.keys, self.grids, among, self.scaling, self.constants)

    def _fade(self, key: Vector, grid: Grid | None, outputs: Vector) -> None:
        means, variance, parts = self._infer(key, grid)
        error = (outputs - means) / self._scale
        # Noise is 1 / mass, and ∂mean/∂noise is −part · dual.
        response = (parts * self._noise * self.traces) @ self._dual
        self.log_decay.ascend(float(np.clip(error @ response, -1e6, 1e6)), 1.0)
        deviations = (error / (self.widening * variance**0.5)).clip(-1e3, 1e3)
        # A run of errors to one side stays a surprise after the range has widened to hold each of them.
        few = self.constants.few
        self.bias += (deviations.clip(-DEVIATIONS, DEVIATIONS) - self.bias) / few
        ranges = max(np.square(deviations).mean(), np.square(self.bias).mean() * (2 * few - 1)) / DEVIATIONS**2
        surprise = ranges**2 / (ranges**2 + 16)  # A half at twice the range.
        cap, blame = min(self.max_decay, 0.99), np.maximum(parts, 0) / (parts.max() + 1e-9)
        decay = np.minimum(self.log_decay.value * surprise * blame, cap)
        self.traces = self.traces - (decay < cap) * decay / (1 - decay)
        self.loss += (float(self.masses @ decay / self.masses.sum()) - self.loss) / min(
            self.lessons, self.constants.recent
        )
        self.peak = max(self.peak, float(decay.max()))
        self.masses = np.maximum(self.masses * (1 - decay), 1e-6)
        self.growth += float(decay.max()) * self.constants.growth

    def _hold(self, key: Vector, grid: Grid | None, outputs: Vector, lesson_id: str) -> None:
        """Give the lesson a slot. The frames of one press share theirs, or they would vouch for each other."""
        last = len(self.keys) - 1
        repeats = (
            last >= 0
            and (self.targets[last] == outputs).all()
            and self.scaling.repeats(key, grid, self.keys[last], self.grids[last], self.constants.duplicate)
        )
        added = key, np.zeros(0, np.int8) if grid is None else grid, outputs, 1.0, 0.0
        for name, row in zip(self.SLOTS, added, strict=True):
            setattr(self, name, np.concatenate([getattr(self, name), [row]]))
        self.ids.append(lesson_id)
        self._features = np.concatenate([self._features, self._featured(key, grid)[None]]) if last >= 0 else self.keys
        self.kernel = padded(self.kernel, last + 2, last + 2)
        self._relate(last + 1)
        if repeats:
            self._average(last + 1, last)
        elif len(self.keys) > self.size:
            self._average(*self._closest())

    def _closest(self) -> tuple[int, int]:
        """The two slots that cost least to average, by Ward's criterion on features and targets. The newest stays."""
        kernel, masses, targets = self.kernel[:-1, :-1], self.masses[:-1], self.targets[:-1] / self._scale
        kernel = kernel + (targets - targets.mean(axis=0)) @ (targets - targets.mean(axis=0)).T
        cost = (kernel.diagonal() + kernel.diagonal()[:, None] - 2 * kernel) / (1 / masses + 1 / masses[:, None])
        np.fill_diagonal(cost, np.inf)
        older, newer = sorted(divmod(int(cost.argmin()), len(cost)))
        return newer, older

    def _average(self, freed: int, kept: int) -> None:
        share = self.masses[freed] / (self.masses[freed] + self.masses[kept])
        for array in (self.keys, self.targets, self.traces):
            array[kept] += share * (array[freed] - array[kept])
        self.grids[kept] = np.rint((1 - share) * self.grids[kept] + share * self.grids[freed])
        self.masses[kept] = min(self.masses[kept] + self.masses[freed], self.constants.max_count)
        self.ids[kept] = ""
        self._features[kept] = self._featured(self.keys[kept], self.grids[kept])
        self._relate(kept)
        for name in (*self.SLOTS, "_features"):
            setattr(self, name, without(getattr(self, name), freed))
        self.kernel = without(without(self.kernel, freed), freed, 1)
        del self.ids[freed]

    def _relate(self, slot: int) -> None:
        if len(self.keys) > 1:
            self.kernel[slot] = self.kernel[:, slot] = self._features @ self._features[slot]

    def _weigh(self, relevance: Relevance, most: int) -> tuple[list[int], HeldOut]:
        """Fit these weights to up to so many slots, spread over all that have not decayed, and test them."""
        self._standardise()
        standing = (self.masses >= np.median(self.masses) / 2).nonzero()[0]
        rows = standing[np.linspace(0, len(standing) - 1, min(most, len(standing))).astype(int)]
        targets, say = (self.targets[rows] - self._centre) / self._scale, np.full(len(rows), 1 / len(rows))
        folds = np.arange(len(rows)) % self.constants.folds
        held = relevance.fit(self.scaling.scale(self.keys[rows]), self.grids[rows], targets, say, folds)
        assert held is not None
        return rows.tolist(), held

    def _fit(self) -> None:
        self.growth = 0.0
        self.scaling.fit(self.keys, self.masses)
        rows, held = self._weigh(self.weights, self.constants.validated)
        self._features = self._featured(self.keys, self.grids)
        self.kernel = self._features @ self._features.T
        errors = (self.targets[rows] - self._centre) / self._scale - held.means
        deviations = np.sqrt(squares(errors) / errors.shape[1] / held.variances)
        # Later samples differ from the lessons at least as much as those do from each other, so it never narrows.
        self.widening = max(float(np.quantile(deviations, COVERAGE)) / DEVIATIONS, 1.0)
        if len(self.keys) > 1:
            others = 1 - np.eye(len(self.keys), dtype=np.float32)
            grids = self.grids if self.weights.grid_size else [None] * len(self.keys)
            distances = [self._apart(self.keys[row], grids[row], others[row]).distance for row in rows]
            self.usual, self.deviation = float(np.sqrt(distances).mean()), float(np.sqrt(distances).std())

    def _standardise(self) -> None:
        """Targets that have not varied yet say nothing of how far they may, so their own size stands in."""
        say = np.minimum(self.masses, 1) / np.minimum(self.masses, 1).sum()
        self._centre: Vector = say @ self.targets
        size = float(np.abs(self.targets).max()) or 1.0
        spread = size * math.sqrt(float((say @ np.square((self.targets - self._centre) / size)).mean()))
        self._scale = spread if spread > 1e-12 * size else size

    def _solve(self) -> None:
        """Work out all that follows from the saved state."""
        self._standardise()
        floor = self.constants.noise_floor
        self._noise = (self.weights.noise + floor) / self.masses
        self._inverse = np.linalg.inv(covariance(self.kernel, self._noise - floor, self.constants))
        self._dual = self._inverse @ ((self.targets - self._centre) / self._scale)
