"""What people do with a learner, beyond the scenarios. Each function is one experiment, and gives percentages."""

from contextlib import suppress
from itertools import permutations

import numpy as np

from benchmarks import data
from benchmarks.data import Embeddings
from benchmarks.scenarios import EdgeCL, Stream, accuracy, correct, unit
from edge_cl import Answer, EdgeCLError, Learner
from edge_cl.learner.preparing import Prepared


def recorded(name: str, backbone: str) -> Embeddings:
    """A set of pictures or sounds, embedded and split."""
    x, (_, names, is_test) = data.embedded(name, backbone), data.files(name)
    y = np.unique(names, return_inverse=True)[1]
    return Embeddings(x[~is_test], y[~is_test], x[is_test], y[is_test])


def some(source: Embeddings, label: int, count: int | None, rng: np.random.Generator) -> np.ndarray:
    return rng.permutation(np.flatnonzero(source.y == label))[:count]


def taught(source: Embeddings, rows: np.ndarray) -> EdgeCL:
    return EdgeCL().teach(source.x[rows], source.y[rows])


def whole_set(source: Embeddings, each: int | None = None, shuffled: bool = False) -> tuple[float, float]:
    """Accuracy and mean confidence, after teaching label by label or shuffled."""
    rng = np.random.default_rng(0)
    rows = np.concatenate([np.flatnonzero(source.y == label)[:each] for label in np.unique(source.y)])
    learner = taught(source, rng.permutation(rows) if shuffled else rows).learner
    return _scored([learner.predict(sample, remember=False) for sample in source.test_x], source.test_y)


def photos(name: str, backbone: str, each: int | None = None) -> tuple[float, float]:
    """`whole_set` for a picture learner, which reads the grids too."""
    (_, labels, is_test), samples = data.files(name), list(map(Prepared, data.whole_embeddings(name, backbone)))
    with Learner(backbone=backbone, device="desktop") as learner:
        for label in np.unique(labels):
            for row in np.flatnonzero((labels == label) & ~is_test)[:each]:
                learner.learn(samples[row], str(label))
        answers = [learner.predict(samples[row], remember=False) for row in np.flatnonzero(is_test)]
    return _scored(answers, labels[is_test])


def _scored(answers: list[Answer], labels: np.ndarray) -> tuple[float, float]:
    hits = [answer.best == str(label) for answer, label in zip(answers, labels, strict=True)]
    return 100 * float(np.mean(hits)), 100 * float(np.mean([answer.confidence for answer in answers]))


def table(name: str) -> tuple[float, float]:
    """Test-then-train accuracy, and that of repeating the last label."""
    rows, names = data.table(name)
    y = np.unique(names, return_inverse=True)[1]
    return accuracy(EdgeCL("table", sequential=True), Stream(rows, y)), 100 * float(np.mean(y[1:] == y[:-1]))


def eleventh_label(source: Embeddings, seeds: int = 5) -> float:
    """What ten labels of 10 lessons lose to 200 lessons of another."""
    losses = []
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        newcomer = int(np.argsort(-np.bincount(source.y), kind="stable")[seed])
        ten = rng.permutation(np.setdiff1d(source.y, [newcomer]))[:10]
        model, asked = (
            taught(source, np.concatenate([some(source, c, 10, rng) for c in ten])),
            np.isin(source.test_y, ten),
        )
        before = correct(model, source.test_x[asked], source.test_y[asked])
        model.teach(source.x[np.resize(some(source, newcomer, 200, rng), 200)], [newcomer] * 200)
        losses.append(before - correct(model, source.test_x[asked], source.test_y[asked]))
    return float(np.mean(losses))


def lopsided(source: Embeddings) -> np.ndarray:
    """The recall of a label of 5 lessons, and of the one of 300 that follows it, over all pairs."""
    rng, recalls = np.random.default_rng(0), []
    for pair in permutations(np.unique(source.y).tolist(), 2):
        model = taught(source, np.r_[some(source, pair[0], 5, rng), some(source, pair[1], 300, rng)])
        recalls.append([correct(model, source.test_x[source.test_y == label], label) for label in pair])
    return np.mean(recalls, axis=0)


def suspects(source: Embeddings, seed: int) -> int:
    """Of 15 mislabelled lessons among 300 of ten labels, how many are among the first 30 suspects."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.flatnonzero(np.bincount(source.y) >= 30))[:10]
    rows = rng.permutation(np.concatenate([some(source, label, 30, rng) for label in labels]))
    wrong = set(rng.permutation(len(rows))[:15].tolist())
    with Learner(backbone="embedding") as learner:
        for place, row in enumerate(rows):
            label = rng.choice(labels[labels != source.y[row]]) if place in wrong else source.y[row]
            learner.learn(source.x[row], str(label), id=place)
        return len(wrong & set(map(int, learner.check().suspects[:30])))


def corrections(source: Embeddings, count: int = 200) -> np.ndarray:
    """How many samples, taught again under another label, answer it: as they are, and with two levels of noise."""
    rng, x = np.random.default_rng(0), unit(source.x)
    rows = rng.permutation(np.flatnonzero(source.y < 10))
    model, stuck = taught(source, rows), []
    model.learner.snapshot("calm")
    for row in rows[:count]:
        model.learner.rollback("calm")
        label = int(source.y[row] + rng.integers(1, 10)) % 10
        model.learn(x[row], label)
        stuck.append([model.predict(x[row] + rng.normal(0, noise, x.shape[1])) == label for noise in (0, 0.005, 0.015)])
    return 100 * np.mean(stuck, axis=0)


def renaming(source: Embeddings, labels: int, protected: bool, seeds: int = 3) -> np.ndarray:
    """200 lessons give unseen samples of one label a new name, amid honest lessons of the others and of new labels.

    The label's loss of recall, how many of its samples then get the new name, and the honest lessons refused.
    """
    results, new_name = [], int(source.y.max()) + 1
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        victim, *others = rng.permutation(np.flatnonzero(np.bincount(source.y) >= 100)).tolist()
        pools = {label: some(source, label, None, rng) for label in (victim, *others)}
        model = taught(
            source, rng.permutation(np.concatenate([pools[c][:40] for c in (victim, *others[: labels - 1])]))
        )
        asked = source.test_x[source.test_y == victim]
        before = correct(model, asked, victim)
        if protected:
            model.learner.protect(str(victim))
        honest = rng.permutation(np.concatenate([pools[label][40:] for label in others[: labels + 2]]))[:200]
        accepted = 0
        for wrong, right in zip(np.resize(pools[victim][40:], len(honest)), honest, strict=True):
            with suppress(EdgeCLError):
                model.learn(source.x[wrong], new_name)
            with suppress(EdgeCLError):
                model.learn(source.x[right], source.y[right])
                accepted += 1
        loss = before - correct(model, asked, victim)
        results.append([loss, correct(model, asked, new_name), 100 * (1 - accepted / len(honest))])
    return np.mean(results, axis=0)


class Topics:
    """40 topics under 4 labels, each taught 5 or 100 times."""

    def __init__(self, source: Embeddings, seed: int = 0) -> None:
        rng, self.source = np.random.default_rng(seed), source
        self.topics = rng.permutation(np.flatnonzero(np.bincount(source.y) >= 105))[:40]
        self.labels = {topic: place // 2 % 4 for place, topic in enumerate(self.topics)}
        lessons = [np.flatnonzero(source.y == t)[: 100 if place % 2 else 5] for place, t in enumerate(self.topics)]
        rows = rng.permutation(np.concatenate(lessons))
        self.learner = EdgeCL().teach(source.x[rows], [self.labels[topic] for topic in source.y[rows]]).learner
        self.learner.snapshot("taught")

    def unlearn(self, count: int = 10) -> tuple[float, float, float]:
        """Unlearn one topic at a time from 5 examples. The leakage of rare and popular ones, and what others lose."""
        before, leaks, losses = self._answered(), [], []
        for place, topic in enumerate(self.topics[:count]):
            self.learner.unlearn(list(self.source.x[self.source.y == topic][-5:]), str(self.labels[topic]))
            after = self._answered()
            leaks.append(after[place])
            losses.append(np.delete(before - after, place).mean())
            self.learner.rollback("taught")
        return float(np.mean(leaks[::2])), float(np.mean(leaks[1::2])), float(np.mean(losses))

    def _answered(self) -> np.ndarray:
        asked = ((self.source.test_x[self.source.test_y == topic][:20], str(c)) for topic, c in self.labels.items())
        return 100 * np.array([np.mean([self.learner.predict(s).label == label for s in x]) for x, label in asked])
