"""Catches an update that blows up, so that it is never kept."""

import numpy as np

from edge_cl.heads.base import Head, Prediction
from edge_cl.types import Vector, Views


class FaultError(Exception):
    """An update left the head unsound. The state that holds it must be thrown away."""


def learn_soundly(head: Head, x: Vector, target: float, views: Views | None, lesson_id: str | None) -> Prediction:
    """`head.learn`, or `FaultError`."""
    try:
        with np.errstate(all="ignore"):
            before = head.learn(x, target, views, lesson_id)
            sound = head.is_sound()
    except (ArithmeticError, np.linalg.LinAlgError) as error:
        raise FaultError from error
    if not sound:
        raise FaultError
    return before
