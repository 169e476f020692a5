"""The default head, `fade-memory`. docs/fade-memory.md explains it; start at `model.py`, then `head.py`."""

from edge_cl.heads.memory.head import FadeMemory
from edge_cl.heads.memory.numbers import NumberMemory

__all__ = ["FadeMemory", "NumberMemory"]
