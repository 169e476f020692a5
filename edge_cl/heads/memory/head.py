"""The default classifier: label means, a vote of slots and a FADE layer, summed."""

import numpy as np

from edge_cl.errors import InputError
from edge_cl.heads.base import Decay, Head, Prediction, Unlearning

TOP_K = 32
SHRINKAGE = 3.0
VOTE_FLOOR = 0.02
SHARPNESS = 8.0


def softmax(z):
    e = np.exp(z - z.max())
    return e / e.sum()


def unit(z):
    return z / (np.linalg.norm(z, axis=-1, keepdims=True) + 1e-9)


class LogRate:
    """Positive settings learned in log space by RMS-normalised gradient ascent."""

    def __init__(self, start, low, high, step, floor):
        self.log, self.low, self.high = np.asarray(start, float), low, high
        self.step, self.floor, self.power, self.count = step, floor, np.zeros_like(self.log), 0

    def ascend(self, gradient, trust):
        self.count += 1
        self.power = self.power + max(1 / self.count, 0.01) * (gradient**2 - self.power)
        move = trust * self.step * gradient / (np.sqrt(self.power) + self.floor)
        self.log = np.clip(self.log + move, self.low, self.high)


class Metric:
    """Centres, whitens by the within-label scatter, and maps onto the unit sphere."""

    def __init__(self, dim, table):
        self.table, self.count, self.residuals = table, 0, np.zeros((0, dim))
        self.total, self.squares, self.scatter = np.zeros(dim), np.zeros(dim), np.zeros((dim, dim))
        self.centre, self.whiten = np.zeros(dim, "f"), np.eye(dim, dtype="f")

    def __call__(self, x):
        z = (x - self.centre) @ self.whiten
        if self.table:  # A row's length carries meaning; a constant coordinate keeps it.
            z = np.concatenate([z, np.ones((*z.shape[:-1], 1), "f")], axis=-1)
        return unit(z)

    def observe(self, x):
        self.count += 1
        self.total += x
        self.squares += x.astype(float) ** 2
        if len(self.residuals) >= 32:
            self.absorb_residuals()

    def absorb_residuals(self):
        if len(self.residuals):
            block, self.residuals = self.residuals, self.residuals[:0]
            self.scatter += block.T @ block

    def refresh(self, keys):
        dim = len(self.total)
        self.absorb_residuals()
        self.centre = (self.total / (self.count + (0 if self.table else 5))).astype("f")
        scale = np.ones(dim)
        if self.table:
            variance = np.maximum(self.squares / self.count - (self.total / self.count) ** 2, 0)
            scale = np.where(variance > 1e-12, (variance + 1e-12) ** -0.5, 0)
        scatter = self.scatter * scale * scale[:, None]
        shrunk = scatter / (np.trace(scatter) / dim + 1e-30) + SHRINKAGE * np.eye(dim)
        self.whiten = (scale[:, None] * np.linalg.inv(np.linalg.cholesky(shrunk)).T).astype("f", order="C")
        if self.table:
            spread = np.sqrt((((keys - self.centre) @ self.whiten) ** 2).sum(1).mean())
            self.whiten /= 2 * spread + 1e-9


class LabelPrior:
    """What the order of labels alone predicts: a repeat of the last, else recent frequency."""

    def __init__(self, labels, chance_cap):
        self.recent, self.last, self.repeat, self.count = np.zeros(labels), -1, 0.5, 0
        self.chance_cap = chance_cap

    def log_prior(self, known):
        share = (self.recent / (self.recent.sum() + 1e-30) + 0.02 / known.sum()) * known
        prior = (1 - self.repeat) * share / share.sum() + 1e-9
        prior[self.last] += self.repeat
        return np.log(prior)

    def observe(self, y):
        self.count += 1
        if self.last >= 0:
            chance = float(self.recent @ self.recent / (self.recent.sum() ** 2 + 1e-30))
            chance = 0 if self.repeat > 0.9 else min(chance, self.chance_cap)
            excess = ((y == self.last) - chance) / (1 - chance)
            self.repeat += max(1 / (self.count + 1), 0.02) * (excess - self.repeat)
            self.repeat = min(max(self.repeat, 0), 0.999)
        self.recent *= 0.998
        self.recent[y] += 1
        self.last = y


class Memory:
    """A fixed pool of slots, each a mean input with a label distribution that can fade."""

    def __init__(self, slots, dim, width, labels):
        self.keys, self.points = np.zeros((slots, dim), "f"), np.zeros((slots, width), "f")
        self.values, self.traces = np.zeros((2, slots, labels), "f")
        self.counts, self.used, self.typical = np.zeros(slots, "f"), 0, 0.0
        self.log_decay = LogRate(-4.0, -4, 3, step=0.12, floor=1e-2)
        self.peak = 0.0
        self.total(table=False)

    def total(self, table):
        """Recompute each label's mass and sums from the slots."""
        n = self.used
        mass = (self.values[:n] * self.counts[:n, None]).T
        self.mass, self.key_sums, self.point_sums = mass.sum(1), mass @ self.keys[:n], mass @ self.points[:n]
        # Labels made of several clusters have short means, and their means count for less.
        length = min(np.linalg.norm(self.point_sums, axis=1).sum() / (self.mass.sum() + 1e-9), 0.98) if n else 0
        self.tightness = 1.0 if not n else length / (1 - length**2) if table else 1.5 * length
        self.tightness = float(self.tightness)

    def route(self, u):
        similarity = self.points[: self.used] @ u
        near = np.argpartition(-similarity, TOP_K)[:TOP_K] if self.used > TOP_K else np.arange(self.used)
        return near, -np.log(np.maximum(1 - similarity[near], 0) + 1e-5)

    def fade_towards(self, target, near, closeness, sharpness, agreement, cap):
        """FADE with an input-conditioned gate: only slots near the lesson forget."""
        self.typical += max(1 / (float(self.counts[: self.used].sum()) + 1), 0.02) * float(
            closeness.max() - self.typical
        )
        gate = 0.5 * max(sharpness, SHARPNESS) * (closeness - max(closeness.max(), self.typical))
        gate += 1 - 2 * agreement  # A contradiction opens the gate further.
        decay = (1 / (1 + np.exp(-np.maximum(self.log_decay.log + gate, -30)))).astype("f")[:, None]
        decay = np.minimum(decay, cap).astype("f")
        self.peak = max(self.peak, float(decay.max()))
        change = decay * (target - self.values[near])
        self.traces[near] = (self.traces[near] + change) * (1 - decay)
        self.values[near] += change
        moved = (change * self.counts[near, None]).T
        self.mass += moved.sum(1)
        self.key_sums += moved @ self.keys[near]
        self.point_sums += moved @ self.points[near]

    def add(self, x, u, y, target):
        i = self.used
        self.keys[i], self.points[i], self.values[i], self.traces[i], self.counts[i] = x, u, target, 0, 1
        self.used += 1
        self.mass[y] += 1
        self.key_sums[y] += x
        self.point_sums[y] += u

    def merge(self, metric):
        """Free slots by averaging the closest pairs that agree on their labels."""
        n, squares = self.counts, (self.values**2).sum(1)
        disagreement = squares[:, None] + squares - 2 * self.values @ self.values.T
        cost = (2.0001 - 2 * self.points @ self.points.T) * (1 + disagreement)
        cost *= np.sqrt(n[:, None] * n / (n[:, None] + n))
        np.fill_diagonal(cost, np.inf)
        partner, taken, freed = cost.argmin(1), set(), []
        for a in np.argsort(cost.min(1)):
            b = partner[a]
            if len(freed) == max(1, len(n) // 16) or taken & {a, b}:
                continue
            taken |= {a, b}
            for array in (self.keys, self.values, self.traces):
                array[a] += n[b] / (n[a] + n[b]) * (array[b] - array[a])
            n[a] += n[b]
            self.points[a] = metric(self.keys[a])
            freed.append(b)
        kept = np.setdiff1d(np.arange(len(n)), freed)
        self.used = len(kept)
        for array in (self.keys, self.points, self.values, self.traces, self.counts):
            array[: self.used] = array[kept]
        self.total(metric.table)


class FastWeights:
    """A FADE softmax layer whose step size and decay offset are learned too."""

    def __init__(self, width, labels):
        self.weights, self.decay_trace, self.step_trace = np.zeros((3, labels, width), "f")
        self.log_decay = np.full((labels, width), -7, "f")
        self.shared_decay = LogRate(0.0, -4, 5, step=0.05, floor=1e-3)
        self.log_step = LogRate(np.log(1.5), np.log(0.1), np.log(4), step=0.03, floor=1e-3)

    def learn(self, u, p, target, known, trust, cap):
        error, before, response = target - p, self.shared_decay.log, self.step_trace @ u
        self.shared_decay.ascend(error @ (self.decay_trace @ u), trust)
        self.log_step.ascend(trust * error @ response, 1.0)
        step = float(np.exp(self.log_step.log))
        self.step_trace *= 0.998
        self.step_trace += np.outer(step * (trust * error - p * (response - p @ response)), u).astype("f")

        ascent = np.outer((trust * error).astype("f"), u)
        self.log_decay += 10 * ascent * self.decay_trace + float(self.shared_decay.log - before)
        np.clip(self.log_decay, -15, -2, out=self.log_decay)
        in_play = np.minimum(1, (target + p) * known.sum() / 2 * trust).astype("f")
        decay = np.minimum(in_play[:, None] * np.exp(self.log_decay), cap).astype("f")
        curvature = np.outer((step * p * (1 - p)).astype("f"), u * u)
        self.decay_trace = self.decay_trace * np.maximum(1 - decay - curvature, 0) - decay * self.weights
        self.weights += step * ascent - decay * self.weights


class FadeMemory(Head):
    """logits = a * label means + b * log(balanced slot vote) + fast weights."""

    name = "fade-memory"
    default_max_decay = 1.0
    defaults = {"slots": 512}  # noqa: RUF012
    tells_strangers = True

    def __init__(self, shape):
        super().__init__(shape)
        dim, table = shape.dimension, shape.table
        self.metric, self.prior = Metric(dim, table), LabelPrior(0, 0.5)
        self.memory = Memory(int(shape.options.get("slots", 512)), dim, dim + table, 0)
        self.fast = FastWeights(dim + table, 0)
        self.mix = LogRate(np.log([14, 0.5, SHARPNESS]), [-3, -2, -1], [4, 1.5, 3.5], step=0.02, floor=0.3)
        self.next_refresh, self.protected = 4, np.zeros(0, bool)

    @classmethod
    def check_options(cls, options):
        slots = options.get("slots", 512)
        if slots != int(slots) or not 16 <= slots <= 4096:
            raise InputError(f"slots must be a whole number from 16 to 4096, not {slots}.")

    def _read(self, u):
        memory, (a, b, sharpness) = self.memory, np.exp(self.mix.log)
        near, closeness = memory.route(u)
        attention = softmax(sharpness * closeness)
        vote = attention @ memory.values[near] + VOTE_FLOOR
        means = a * memory.tightness * (unit(memory.point_sums) @ u)
        balanced = np.log(vote) - 0.5 * np.log(np.maximum(memory.mass, 0) + 1)
        logits = means + b * balanced + self.fast.weights @ u - 1e3 * (memory.mass < 1e-3)
        return logits, means, near, closeness, attention, vote

    def predict(self, x):
        labels = len(self.protected)
        if not self.memory.used:
            return Prediction(np.full(labels, 1 / max(labels, 1)), None, 0.0, 0.3)
        logits, _, _, closeness, _, _ = self._read(self.metric(x).astype("f"))
        if self.sequential:
            logits = logits + self.prior.log_prior(self.memory.mass > 1e-3)
        return Prediction(softmax(logits), None, float(np.clip(1 - np.exp(-closeness.max()), 0, 1)), 0.3)

    def _by_label(self):
        yield from ((self.memory, name, 1) for name in ("values", "traces"))
        yield from ((self.memory, name, 0) for name in ("mass", "key_sums", "point_sums"))
        yield from ((self.fast, name, 0) for name in ("weights", "decay_trace", "step_trace", "log_decay"))
        yield from ((self.prior, "recent", 0), (self, "protected", 0))

    def learn(self, x, target):
        y, before = int(target), self.predict(x)
        if y == len(self.protected):
            for part, name, axis in self._by_label():
                setattr(part, name, np.insert(getattr(part, name), y, -7 * (name == "log_decay"), axis))
        memory, u = self.memory, self.metric(x).astype("f")
        target = np.eye(1, len(self.protected), y, "f")[0]
        self.prior.chance_cap = 0.9 if self.sequential else 0.5
        self.metric.observe(x)
        if memory.used:
            logits, means, near, closeness, attention, vote = self._read(u)
            known, (_, b, sharpness) = memory.mass > 1e-3, np.exp(self.mix.log)
            if known[y]:
                trust = 1.0 if self.sequential else (1 - self.prior.repeat) ** 2
                p = softmax(logits + self.prior.log_prior(known))
                error = target - p
                self.fast.learn(u, p, target, known, trust, self.max_decay * ~self.protected[:, None])
                spread = (attention * (closeness - attention @ closeness)) @ memory.values[near]
                self.mix.ascend(np.stack([means, b * np.log(vote), b * sharpness * spread / vote]) @ error, trust)
                memory.log_decay.ascend(b * attention @ (memory.traces[near] @ (error / vote)), trust)
                mass = memory.mass[y]
                residual = (x - memory.key_sums[y] / mass) * np.sqrt(mass / (mass + 1))
                self.metric.residuals = np.vstack([self.metric.residuals, residual])
            cap = np.float32(self.max_decay * (1 - 1e-6)) * (memory.values[near] @ self.protected < 0.5)[:, None]
            memory.fade_towards(target, near, closeness, sharpness, float(vote[y]) - VOTE_FLOOR, cap)
        self.prior.observe(y)
        memory.add(x, u, y, target)
        if memory.used == len(memory.counts):
            memory.merge(self.metric)
        if self.metric.count >= self.next_refresh:
            self.next_refresh = self.metric.count + max(4, self.metric.count // 5)
            self._refresh()
        return before

    def _refresh(self):
        memory = self.memory
        keys = memory.keys[: memory.used]
        self.metric.refresh(keys)
        memory.points[: memory.used] = self.metric(keys)
        memory.total(self.metric.table)

    def is_sound(self):
        return bool(np.isfinite(self.memory.mass).all() and np.isfinite(self.mix.log).all())

    def decay(self):
        return Decay(0.0, np.zeros(len(self.protected)), self.memory.peak)

    def widen(self, dimension):
        old = len(self.metric.total)
        metric, memory, fast, at = self.metric, self.memory, self.fast, [old] * (dimension - old)
        for part, names in (
            (metric, "total squares centre residuals scatter whiten"),
            (memory, "keys points key_sums point_sums"),
            (fast, "weights decay_trace step_trace log_decay"),
        ):
            for name in names.split():
                array = np.insert(getattr(part, name), at, -7 * (name == "log_decay"), -1)
                setattr(part, name, np.insert(array, at, 0, 0) if name in ("scatter", "whiten") else array)

    def _fields(self):
        parts = self.metric, self.prior, self.memory, self.fast, self.mix, self.memory.log_decay
        for number, part in enumerate((*parts, self.fast.shared_decay, self.fast.log_step)):
            for name, value in vars(part).items():
                if not isinstance(value, LogRate) and name != "chance_cap":
                    yield f"{number}.{name}", part, name
        yield from ((name, self, name) for name in ("next_refresh", "protected"))

    def save(self):
        return {key: np.asarray(getattr(part, name)) for key, part, name in self._fields()}

    def load(self, arrays):
        for key, part, name in list(self._fields()):
            setattr(part, name, np.array(arrays[key], order="C") if arrays[key].ndim else arrays[key].item())

    def protect(self, label, protected):
        self.protected[label] = protected

    def contradicts(self, x, label):
        if not self.protected.any():
            return None
        answer = self.predict(x)
        best = int(answer.probabilities.argmax())
        return best if best != label and self.protected[best] and answer.familiarity > 0.5 else None

    def forget(self, label):
        memory = self.memory
        kept = np.flatnonzero(memory.values[: memory.used, label] < 0.5)
        memory.used = len(kept)
        for array in (memory.keys, memory.points, memory.values, memory.traces, memory.counts):
            array[: len(kept)], array[len(kept) :] = array[kept], 0
        for part, name, axis in self._by_label():
            setattr(part, name, np.delete(getattr(part, name), label, axis))
        self.prior.last = 0
        self.metric.absorb_residuals()
        memory.total(self.metric.table)

    def unlearn(self, samples, label):
        memory, removed = self.memory, 0.0
        for x in samples:
            near, _ = memory.route(self.metric(x))
            removed += 0.9 * float(memory.values[near, label] @ memory.counts[near])
            memory.values[near, label] *= 0.1
        memory.total(self.metric.table)
        leakage = np.mean([self.predict(x).probabilities.argmax() == label for x in samples])
        return Unlearning(removed, float(leakage), 0.0)
