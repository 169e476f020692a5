"""Turns a point's neighbours and its likeness to the label means into logits, and learns how to weigh the two."""

import math
from typing import NamedTuple

import numpy as np

from edge_cl.heads.arrays import least, weighted
from edge_cl.heads.memory.constants import Constants
from edge_cl.heads.memory.part import Part, Rate
from edge_cl.heads.memory.slots import Neighbours
from edge_cl.types import Vector

EMPTY = 1e-3  # A label with less mass is never the answer.


class Terms(NamedTuple):
    """The logits are `by_means + by_vote`. The rest is kept for learning."""

    by_means: Vector
    by_vote: Vector
    closeness: Vector
    attention: Vector
    balance: Vector
    vote: Vector


class Scorer(Part):
    """logits = a · tightness · cos(point, label mean) + b · log(vote)

    The vote is the values of the nearest slots, weighted by ∛count · distance^−power, and divided by each label's
    mass so that many lessons do not outvote few. Labels of many clusters have short means, and so a low `tightness`.
    a, b and the power are learned: where lessons are often wrong, single slots come to count for less.
    """

    state = ("means", "vote", "power", "tightness")

    def __init__(self, constants: Constants) -> None:
        self.constants, self.tightness = constants, 1.0
        self.means = Rate(math.log(constants.mean_weight), -3, 4, step=0.02, floor=0.3)
        self.vote = Rate(math.log(constants.vote_weight), -2, 1.5, step=0.02, floor=0.3)
        self.power = Rate(math.log(constants.vote_power), -1, 3.5, step=0.02, floor=0.3)

    def score(self, near: Neighbours, to_means: Vector, mass: Vector) -> Terms:
        """For one point or, along the last axis of each array, for several."""
        constants = self.constants
        closeness = np.log(near.least / near.distances)
        attention = np.exp(np.maximum(self.power.value * closeness, -40))
        # The farthest gets next to none, so that no answer jumps as it is replaced.
        if attention.shape[0] == constants.neighbours:
            attention = attention - 0.9999 * least(attention)
        # Or the latest labels would win, whose slots are not merged yet.
        attention = attention * near.counts ** (1 / 3)
        attention = attention / attention.sum(axis=0)
        heard, balance = weighted(attention, near.values), 1 / (mass + 1)
        balance = balance * (heard.sum(axis=0) / (weighted(heard, balance) + np.float32(1e-30)))
        vote = heard * balance + constants.slips
        by_means = to_means * (self.means.value * self.tightness)
        return Terms(by_means, self.vote.value * np.log(vote), closeness, attention, balance, vote)

    def learn(self, terms: Terms, near: Neighbours, error: Vector, trust: float) -> Vector:
        """Climb the log-likelihood, whose gradient by the logits is `error`. Return that by the attended values."""
        slope = error / terms.vote
        slope = (slope - float(slope.dot(terms.vote - self.constants.slips))) * terms.balance * self.vote.value
        lead = terms.attention * (terms.closeness - terms.attention.dot(terms.closeness))
        self.power.ascend(self.power.value * float(lead.dot(near.values).dot(slope)), trust)
        self.means.ascend(float(terms.by_means.dot(error)), trust)
        self.vote.ascend(float(terms.by_vote.dot(error)), trust)
        return slope
