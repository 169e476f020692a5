"""Fits the temperature to answers about slots that were left out."""

import math

import numpy as np

from edge_cl.heads.memory.constants import Constants
from edge_cl.heads.memory.part import Indices
from edge_cl.types import Matrix


def fit_temperature(logits: Matrix, labels: Indices, constants: Constants) -> float:
    """The posterior mean, under a log-normal prior that decides while there are few lessons.

    Some lessons are taken to be slips, so that one of them cannot decide.
    """
    deviations = np.linspace(-4, 4, 17)
    logs = math.log(constants.temperature) + constants.temperature_spread * deviations
    posterior, lags = -(deviations**2) / 2, logits - logits.max(axis=1, keepdims=True)
    for place, log in enumerate(logs.tolist()):
        odds = np.exp(np.maximum(lags * math.exp(-log), -40))
        chances = odds[np.arange(len(labels)), labels] / odds.sum(axis=1)
        posterior[place] += np.log((1 - constants.slips) * chances + constants.slips / logits.shape[1]).sum()
    posterior = np.exp(posterior - posterior.max())
    return math.exp(posterior @ logs / posterior.sum())
