"""Catches an update that blows up, so that it is never kept."""

import numpy as np

from edge_cl.heads.base import Head, Prediction
from edge_cl.types import Grid, Vector


class FaultError(Exception):
    """An update left the head unsound. The state that holds it must be thrown away."""


def learn_soundly(head: Head, x: Vector, target: float, grid: Grid | None, lesson_id: str | None) -> Prediction:
    """`head.learn`, or `FaultError`."""
    try:
        with np.errstate(all="ignore"):
            before = head.learn(x, target, grid, lesson_id)
            sound = head.is_sound()
    except (ArithmeticError, np.linalg.LinAlgError) as error:
        raise FaultError from error
    if not sound:
        raise FaultError
    return before
