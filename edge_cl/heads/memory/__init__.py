"""The default head, `fade-memory`. docs/fade-memory.md explains it; start at `model.py`, then `head.py`."""

from edge_cl.heads.memory.head import FadeMemory
from edge_cl.heads.memory.slots import UNKNOWN

__all__ = ["UNKNOWN", "FadeMemory"]
