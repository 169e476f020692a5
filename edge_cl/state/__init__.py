"""Internal: all that a learner has learned, as a function of the changes made to it. No files, clock or randomness."""

from edge_cl.state.changes import Change
from edge_cl.state.packing import pack, unpack
from edge_cl.state.state import State

__all__ = ["Change", "State", "pack", "unpack"]
