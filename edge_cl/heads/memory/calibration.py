"""Fits the temperature, and the grid's share of the logits, to answers about slots that were left out."""

import math

import numpy as np

from edge_cl.heads.memory.constants import Constants
from edge_cl.heads.memory.part import Indices
from edge_cl.types import Matrix, Vector

SLIPS = 0.02  # The share of lessons that is taken to be mislabelled, so that one of them cannot decide.
STEPS = np.linspace(-4, 4, 17)  # The temperatures that are tried, in deviations of their prior.


def mixed(logits: Matrix, scores: Matrix, share: float, constants: Constants) -> Matrix:
    """The logits of the vector and the ridge scores of the grid, as one."""
    return (1 - share) * logits + share * constants.grid_weight * scores


def calibrate(
    logits: Matrix, scores: Matrix | None, labels: Indices, still: bool, constants: Constants
) -> tuple[float, float]:
    """The posterior means of the temperature and of the grid's share.

    With few lessons the prior decides: half each, or the grid alone if the labels show one `still` scene.
    """
    shares = np.zeros(1) if scores is None else np.ones(1) if still else np.linspace(0, 1, 11)
    logs = math.log(constants.temperature) + constants.temperature_spread * STEPS
    posterior = np.zeros((len(shares), 1)) - STEPS**2 / 2
    if len(labels):
        for row, share in zip(posterior, shares.tolist(), strict=True):
            row += _log_likelihoods(logits if scores is None else mixed(logits, scores, share, constants), labels, logs)
    posterior = np.exp(posterior - posterior.max())
    posterior /= posterior.sum()
    return math.exp(posterior.sum(axis=0) @ logs), float(posterior.sum(axis=1) @ shares)


def _log_likelihoods(logits: Matrix, labels: Indices, log_temperatures: Vector) -> Vector:
    lags = logits - logits.max(axis=1, keepdims=True)
    likelihoods = []
    for log in log_temperatures.tolist():
        odds = np.exp(np.maximum(lags * math.exp(-log), -40))
        chances = odds[np.arange(len(labels)), labels] / odds.sum(axis=1)
        likelihoods.append(np.log((1 - SLIPS) * chances + SLIPS / logits.shape[1]).sum())
    return np.array(likelihoods)
