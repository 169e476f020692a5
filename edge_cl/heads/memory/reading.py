"""Turns a point and the memory into a belief, and learns how to weigh the evidence."""

import math
from typing import NamedTuple

import numpy as np

from edge_cl.heads.memory.layer import Layer
from edge_cl.heads.memory.part import Dial, Part
from edge_cl.heads.memory.slots import FEW, NEIGHBOURS, Neighbours, Slots
from edge_cl.types import Vector

VOTE_FLOOR = 0.02
EMPTY = 1e-3  # A label with less mass is never the answer.
MEANS, VOTE, SHARPNESS = 14.0, 1.7, 8.0


class Reading(NamedTuple):
    """What the memory says of one point. `odds` is exp(logits), up to a factor; the rest is kept for learning."""

    point: Vector
    near: Neighbours
    closeness: Vector
    attention: Vector
    balance: Vector
    vote: Vector
    by_means: Vector
    by_vote: Vector
    odds: Vector


class Reader(Part):
    """logits = a · tightness · cos(point, label mean) + b · log(vote) + W point

    The vote is the values of the nearest slots, weighted by ∛count · distance^−sharpness, and divided by each label's
    mass so that many lessons do not outvote few. Labels of many clusters have short means, and so a low `tightness`.
    """

    state = ("means", "vote", "sharpness", "tightness")

    def __init__(self, table: bool) -> None:
        self.table = table
        self.means = Dial(math.log(MEANS), -3, 4, step=0.02, floor=0.3)
        self.vote = Dial(math.log(VOTE), -2, 1.5, step=0.02, floor=0.3)
        self.sharpness = Dial(math.log(SHARPNESS), -1, 3.5, step=0.02, floor=0.3)
        self.tightness = 1.0

    def read(self, point: Vector, slots: Slots, layer: Layer) -> Reading:
        near = slots.nearest(point)
        closeness = np.log(near.least / near.distances)
        attention = np.exp(np.maximum(self.sharpness.value * closeness, -40))
        if slots.used > NEIGHBOURS:  # The farthest gets next to none, so no answer jumps when another takes its place.
            attention -= 0.9999 * attention.item(attention.argmin())
        attention *= np.cbrt(near.counts)  # Or the latest labels would win, as their slots are not merged yet.
        attention /= attention.sum()
        heard, balance = attention.dot(near.values), 1 / (slots.mass + 1)
        balance *= float(heard.sum()) / (float(heard.dot(balance)) + 1e-30)
        vote = heard * balance + VOTE_FLOOR
        by_means = slots.sums.dot(point) * (self.means.value * self.tightness) / slots.norms
        by_vote = self.vote.value * np.log(vote)
        logits = by_means + by_vote + layer.weights.dot(point)
        logits[slots.mass < EMPTY] = -1e4
        odds = np.exp(logits - logits.item(logits.argmax()), dtype=np.float64)
        return Reading(point, near, closeness, attention, balance, vote, by_means, by_vote, odds)

    def learn(self, reading: Reading, error: Vector, trust: float) -> Vector:
        """Climb the log-likelihood, whose gradient by the logits is `error`. Return that by the attended values."""
        slope = error / reading.vote
        slope = (slope - float(slope.dot(reading.vote - VOTE_FLOOR))) * reading.balance * self.vote.value
        lead = reading.attention * (reading.closeness - reading.attention.dot(reading.closeness))
        self.sharpness.ascend(self.sharpness.value * float(lead.dot(reading.near.values).dot(slope)), trust)
        self.means.ascend(float(reading.by_means.dot(error)), trust)
        self.vote.ascend(float(reading.by_vote.dot(error)), trust)
        return slope

    def survey(self, slots: Slots) -> None:
        """Measure how tight the labels are, each having about one say."""
        weights = 1 / (slots.mass + FEW)
        length = min(float(slots.norms.dot(weights)) / (float(slots.mass.dot(weights)) + 1e-9), 0.98)
        self.tightness = length / (1 - length**2) if self.table else 2 * length**2
