"""Creates and opens a learner's store, and puts its parts together."""

from dataclasses import asdict

from edge_cl.backbones.base import Identity
from edge_cl.devices import Profile
from edge_cl.errors import StateError
from edge_cl.heads.registry import VERSION
from edge_cl.settings import Settings
from edge_cl.state import State
from edge_cl.store.alarms import Alarms
from edge_cl.store.automatic import AutomaticSnapshots
from edge_cl.store.database import Database
from edge_cl.store.editing import Editing, Embed
from edge_cl.store.lessons import Lessons
from edge_cl.store.rollbacks import Rollbacks
from edge_cl.store.schema import FORMAT
from edge_cl.store.timeline import Timeline
from edge_cl.store.undoing import Undoing
from edge_cl.store.versions import Version, new_root


def create_timeline(settings: Settings, identity: Identity, profile: Profile) -> Timeline:
    """An untaught learner's, in memory."""
    database, start = Database(None), Version(0, frozenset(), new_root())
    with database.transaction():
        values = {"settings": asdict(settings), "identity": identity, "heads": VERSION, "present": start.to_json()}
        for key, value in values.items():
            database.set(key, value)
    timeline = Timeline(database, profile)
    with timeline.transaction():
        timeline.move(start, State(settings))
    return timeline


def open_timeline(database: Database) -> Timeline:
    """A file of an earlier format is migrated first."""
    if database.format < FORMAT:
        from edge_cl.store.migration import migrate

        migrate(database)
    if database.get("heads") > VERSION:
        raise StateError(f"{database.name} was last taught by a newer edge-cl. Upgrade edge-cl to open it.")
    return Timeline(database)


class Store:
    def __init__(self, timeline: Timeline, embed: Embed) -> None:
        """`embed` gives the embedding of a kept sample."""
        self.timeline = timeline
        self.undoing = Undoing(timeline)
        self.rollbacks = Rollbacks(timeline)
        self.automatic = AutomaticSnapshots(timeline)
        self.editing = Editing(timeline, embed)
        self.alarms = Alarms(timeline, self.automatic, self.rollbacks, self.editing)
        self.lessons = Lessons(timeline, self.alarms, self.automatic, self.editing)
