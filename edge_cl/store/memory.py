"""How much memory a learner takes, and how much the board allows it."""

import sys

from edge_cl import limits
from edge_cl.devices import Profile
from edge_cl.errors import StateError
from edge_cl.settings import Settings
from edge_cl.state import Change, State, reading
from edge_cl.types import Embedding

_OBJECT_BYTES = 500  # An answer's id, and the tuples and array headers around its numbers.
_COPIES = 3  # Of the head at once: as it is, packed, and being unpacked or refitted.
_SHARE = 0.6  # Of a process's budget. The rest is for Python, the libraries and a backbone.


def embedding_bytes(embedding: Embedding) -> int:
    if isinstance(embedding, tuple):
        return _OBJECT_BYTES + sum(getattr(part, "nbytes", 0) for part in embedding)
    if isinstance(embedding, dict | list):
        return _OBJECT_BYTES + sys.getsizeof(embedding) + 80 * len(embedding)
    return _OBJECT_BYTES + embedding.nbytes


def require_memory(state: State, lesson: Change, profile: Profile) -> None:
    """Refuse a lesson that begins or widens a learner which, once its slots are full, the board could not hold."""
    embedding, is_new = lesson.embeddings[0], isinstance(lesson.label, str) and lesson.label not in state.labels
    widens = isinstance(embedding, dict) and not embedding.keys() <= set(state.columns.names)
    if state.head and not is_new and not widens:
        return
    remedy = "Use shorter samples, or fewer slots" if state.head is None else "Forget a label, or use another learner"
    _require(_when_full(state, lesson), profile, "this lesson", remedy)


def require_memory_for_new(settings: Settings, embedding: Embedding, profile: Profile) -> None:
    """Refuse to create a learner that could take no lesson with such an embedding."""
    lesson = Change("lesson", None, settings.max_decay, settings.sequential, (embedding,))
    _require(_when_full(State(settings), lesson), profile, "these settings", "Use fewer slots")


def require_memory_for_merge(before: State, after: State, profile: Profile) -> None:
    if (size := reading.size(after)) > reading.size(before):
        _require(_COPIES * size, profile, "this merge", "Merge a learner with fewer labels")


def _when_full(state: State, lesson: Change) -> int:
    return _COPIES * reading.full_size(state, lesson) + limits.ANSWERS * embedding_bytes(lesson.embeddings[0])


def _require(needed: int, profile: Profile, step: str, remedy: str) -> None:
    if needed > _SHARE * profile.memory_mib * 2**20:
        raise StateError(
            f"With {step} the learner would come to need {needed / 2**20:,.0f} MiB of memory, and the device "
            f"profile {profile.name} allows one {_SHARE * profile.memory_mib:,.0f} MiB. "
            f"{remedy}; or, on a board that has more, raise the profile's memory_mib."
        )
