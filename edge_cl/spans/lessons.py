"""How long and how steady a learner's sounds were, read from their embeddings.

No learner stores either, and a stream cannot be judged without them:

- Whisper adds each moment's position to it, so `whisper-tiny` gives no label to a sound of another length.
- Embeddings ignore loudness, so a room's hiss is much like breaking glass, but for being steady.

The logarithm of each is nearly linear in a few of the embedding's numbers: the length through those positions, and the
swing through the spread over time. `python -m benchmarks.sound_lessons` fits them.
"""

from typing import NamedTuple

import numpy as np

from edge_cl.state import State
from edge_cl.types import Matrix, Vector

_PADDING = 0.06  # seconds of silence, which Whisper is given around a sound
_SHORTEST, _LONGEST = 0.3, 10.0


class Readout(NamedTuple):
    """A log-linear model, with a slope for each of some places in an embedding."""

    intercept: float
    slopes: dict[int, float]

    def __call__(self, embeddings: Matrix) -> Vector:
        return np.exp(self.intercept + embeddings[:, list(self.slopes)] @ list(self.slopes.values()))


SECONDS = Readout(0.04, {
    209: 3.86, 469: 2.09, 290: -3.31, 487: 1.4, 251: -1.66, 593: 9.02, 85: 1.38,
    83: -1.63, 609: 3.33, 62: 0.91, 415: 2.05, 80: -1.62, 377: -1.33, 744: -2.29,
})  # fmt: skip
"""The audible length, to within about a tenth."""
SWING = Readout(1.46, {
    545: 13.81, 742: 14.14, 344: -3.95, 502: 8.83, 90: -3.73, 616: 7.03, 731: 4.68,
    95: 4.26, 156: 5.06, 82: -4.33, 644: 12.1, 87: -2.62, 19: -2.27, 366: 3.94,
})  # fmt: skip
"""One more than `sounds.swing`, to within about half. That tells a motor from a bark."""


def taught_lengths(state: State) -> list[float] | None:
    """The seconds of a short lesson and of a long one. The very ends would be the estimate's errors."""
    if state.settings.backbone != "whisper-tiny" or not state.head or not len(held := state.head.held_inputs()):
        return None
    return np.quantile(SECONDS(held) - _PADDING, [0.1, 0.8]).clip(_SHORTEST, _LONGEST).round(1).tolist()


def taught_swings(state: State) -> dict[str, float]:
    """For each label, the decibels by which its steadier lessons rise and fall."""
    is_built_in = state.settings.backbone in ("sound", "whisper-tiny")
    if not (is_built_in and state.head and len(owners := state.head.held_labels())):
        return {}
    swings = SWING(state.head.held_inputs()) - 1
    by_label = {name: swings[owners == number] for number, name in enumerate(state.labels.names)}
    return {name: round(max(float(np.quantile(own, 0.25)), 0), 1) for name, own in by_label.items() if len(own)}
