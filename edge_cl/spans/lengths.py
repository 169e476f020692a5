"""How long the sounds were that `whisper-tiny` was taught, read from their embeddings.

Whisper adds each moment's position to it, so the mean over a clip depends on the clip's length, and a sound of
another length gets no label. No learner has stored the lengths, but the same fault tells them: their logarithm is
nearly linear in a few of the embedding's numbers. `python -m benchmarks.sound_lengths` fits those.
"""

import numpy as np

from edge_cl.state import State
from edge_cl.types import Matrix, Vector

BACKBONE = "whisper-tiny"

_INTERCEPT = 0.014
_SLOPES = {
    209: 0.18, 469: 1.33, 290: -7.12, 498: 5.44, 487: 1.95, 251: -1.61, 492: -2.9,
    414: 2.93, 606: 2.73, 277: 0.91, 724: -2.85, 273: -1.12, 748: 3.32, 69: -1.64,
}  # fmt: skip
_PADDING = 0.06  # of silence, which Whisper is given around a sound
_SHORTEST, _LONGEST = 0.3, 10.0


def seconds(embeddings: Matrix) -> Vector:
    """The audible length of each sound, to within about a tenth."""
    return np.exp(_INTERCEPT + embeddings[:, list(_SLOPES)] @ list(_SLOPES.values()))


def taught_lengths(state: State) -> list[float] | None:
    """The seconds of a short lesson and of a long one. The very ends would be the estimate's errors."""
    if state.settings.backbone != BACKBONE or not state.head or not len(embeddings := state.head.held_inputs()):
        return None
    return np.quantile(seconds(embeddings) - _PADDING, [0.1, 0.8]).clip(_SHORTEST, _LONGEST).round(1).tolist()
