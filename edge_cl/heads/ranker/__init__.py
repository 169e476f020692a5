"""Internal: the default head for `task="rank"`."""

from edge_cl.heads.ranker.head import Ranker

__all__ = ["Ranker"]
