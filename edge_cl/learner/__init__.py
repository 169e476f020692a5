"""`Learner`: checks what arrives, embeds it, and hands it to the store. Each module here has one family of verbs."""

from edge_cl.learner.asking import Asking
from edge_cl.learner.copying import Copying
from edge_cl.learner.internals import (
    adopt_layout,
    backbone_of,
    prepare,
    prepare_parts,
    shorten_log,
    taught_layout,
    waiting_of,
)
from edge_cl.learner.labelling import Labelling
from edge_cl.learner.preparing import Prepared
from edge_cl.learner.reviewing import Reviewing
from edge_cl.learner.taking_back import TakingBack
from edge_cl.learner.teaching import Teaching

__all__ = [
    "Learner",
    "Prepared",
    "adopt_layout",
    "backbone_of",
    "prepare",
    "prepare_parts",
    "shorten_log",
    "taught_layout",
    "waiting_of",
]


class Learner(Copying, Teaching, Asking, Reviewing, Labelling, TakingBack):
    """A backbone, a head and their history, in one SQLite file, or in memory if there is no path.

    A setting that is left out keeps its stored value, or takes its default. `backbone`, `task`, `head` and
    `head_options` are fixed at creation, which needs `backbone`. Threads may share a learner; processes may not.

    >>> with Learner(backbone="embedding") as compass:
    ...     lessons = [compass.learn([0, 1], "north"), compass.learn([1, 0], "east")]
    ...     compass.predict([0.1, 0.9]).best
    'north'
    """
