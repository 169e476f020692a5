"""One small stream, and a fingerprint of what a learner has made of it."""

from edge_cl import Learner
from tests.support import clusters

X, Y = clusters(1000)
NAMES = ("ant", "bee", "cat")
PROBES = clusters(6, spread=0.8, seed=1)[0]


def pairs(steps):
    return [(X[step], NAMES[Y[step]]) for step in steps]


def teach(learner, steps):
    return [learner.learn(X[step], NAMES[Y[step]]) for step in steps]


def scores(learner):
    return [learner.predict(probe, remember=False).scores for probe in PROBES]


def scores_after(steps, **settings):
    """What an unbroken run gives."""
    with Learner(backbone="embedding", **settings) as fresh:
        teach(fresh, steps)
        return scores(fresh)
