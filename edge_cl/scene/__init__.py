"""Internal: what a fixed camera sees, whatever the labels. It tells a knocked camera and a blocked one.

Like the heads, it is NumPy with no files, clock or randomness. It holds grids, and no picture.
"""

from edge_cl.scene.references import Reference
from edge_cl.scene.scene import Scene

__all__ = ["Reference", "Scene"]
