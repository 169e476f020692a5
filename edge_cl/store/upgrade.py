"""Moving a learner on to a release whose heads learn differently."""

import logging

from edge_cl.errors import StateError
from edge_cl.guard.faults import FaultError
from edge_cl.heads.registry import VERSION
from edge_cl.state import reading
from edge_cl.store.timeline import Timeline

logger = logging.getLogger("edge_cl")


def upgrade_head(timeline: Timeline) -> None:
    """Apply the whole log again with today's head, once, as undo would.

    A head that has averaged slots goes on from its newest state instead. Learning again would average others, and so
    change many of its answers.
    """
    database = timeline.database
    stored = database.get("heads")
    if stored == VERSION:
        return
    if stored > VERSION:
        raise StateError(f"{database.name} was last taught by a newer edge-cl. Upgrade edge-cl to open it.")
    with timeline.transaction():
        present = timeline.state
        oldest, state = timeline.checkpoints.load(timeline.settings, oldest=True)
        try:
            is_whole = timeline.states.replay(state, timeline.log.between(oldest.number)).lessons >= present.lessons
        except FaultError:
            is_whole = False
        if not is_whole:
            logger.warning("%s: its log cannot be applied again, so its past changes cannot be undone.", database.name)
            timeline.restart(present)
        else:
            if not reading.has_averaged(present):
                timeline.checkpoints.remove_from(oldest.number + 1)
                timeline.loaded = state
            timeline.save()
        database.set("heads", VERSION)
