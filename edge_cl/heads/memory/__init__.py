"""Internal: `fade-memory`, the default classifier. docs/fade-memory.md says how it works."""

from edge_cl.heads.memory.head import FadeMemory

__all__ = ["FadeMemory"]
