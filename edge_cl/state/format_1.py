"""What a state that was packed in format 1 lacks."""

from edge_cl.heads.memory import FadeMemory
from edge_cl.state.state import State


def invent_provenance(state: State) -> None:
    """Stamp its lessons, so that merging it twice counts them once."""
    if not isinstance(state.head, FadeMemory):
        return
    slots = state.head.slots
    for number, label in enumerate(state.labels):
        own = (slots.origins[: slots.used] == number).nonzero()[0]
        state.provenance.invent(number, label.name, label.lessons, slots.keys[own], slots.counts[own])
