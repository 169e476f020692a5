"""The parts of an open learner's store, put together."""

from edge_cl.store.alarms import Alarms
from edge_cl.store.editing import Editing
from edge_cl.store.lessons import Lessons
from edge_cl.store.rollbacks import Rollbacks
from edge_cl.store.timeline import Timeline
from edge_cl.store.undoing import Undoing
from edge_cl.store.ways_back import WaysBack


class Store:
    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self.rollbacks = Rollbacks(timeline)
        self.alarms = Alarms(timeline, self.rollbacks)
        self.ways_back = WaysBack(timeline, self.rollbacks)
        self.undoing = Undoing(timeline, self.rollbacks, self.alarms)
        self.lessons = Lessons(timeline, self.alarms, self.ways_back, self.undoing)
        self.editing = Editing(timeline, self.undoing, self.ways_back)
