"""`Learner`, and the jobs that it hands to functions: preparing samples, importing, reteaching and merging."""

from edge_cl.learner.learner import Learner
from edge_cl.learner.preparing import Prepared

__all__ = ["Learner", "Prepared"]
