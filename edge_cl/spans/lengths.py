"""How long the sounds were that `whisper-tiny` was taught, read from their embeddings.

Whisper adds each moment's position to it, so the mean over a clip depends on the clip's length, and a sound of
another length gets no label. No learner has stored the lengths, but the same fault tells them: their logarithm is
nearly linear in a few of the embedding's numbers. `python -m benchmarks.sound_lengths` fits those.
"""

import numpy as np

from edge_cl.state import State
from edge_cl.types import Matrix, Vector

BACKBONE = "whisper-tiny"

_INTERCEPT = 0.012
_SLOPES = {114: -7.107, 414: 4.583, 77: -1.673, 674: 10.663, 606: 5.04, 661: 3.405, 487: 1.787, 492: -2.717}
_SHORTEST, _LONGEST = 0.3, 10.0


def seconds(embeddings: Matrix) -> Vector:
    """The audible length of each sound, to within about an eighth."""
    return np.exp(_INTERCEPT + embeddings[:, list(_SLOPES)] @ list(_SLOPES.values()))


def taught_lengths(state: State) -> list[float] | None:
    """The seconds of a short lesson and of a long one. The very ends would be the estimate's errors."""
    if state.settings.backbone != BACKBONE or not state.head or not len(embeddings := state.head.held_inputs()):
        return None
    return np.quantile(seconds(embeddings), [0.1, 0.8]).clip(_SHORTEST, _LONGEST).round(1).tolist()
