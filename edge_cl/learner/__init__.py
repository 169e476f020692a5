"""`Learner`, and the jobs that it hands to functions: preparing samples, importing, reteaching and merging."""

from edge_cl.backbones.base import Backbone
from edge_cl.learner.learner import Learner
from edge_cl.learner.preparing import Prepared
from edge_cl.learner.waiting import Waiting

__all__ = ["Learner", "Prepared"]

prepare, prepare_parts = Learner.prepare, Learner.prepare_parts
shorten_log, taught_layout = Learner.shorten_log, Learner.taught_layout


def backbone_of(learner: Learner) -> Backbone:
    return learner.backbone


def waiting_of(learner: Learner) -> Waiting:
    return learner.waiting
