"""Brings a file of format 1 or 2 to format 3, in one transaction. No other code knows those formats.

Format 2 marked what was in force in three tables, and knew labels by their names. Its checkpoints and snapshots were
recipes: a saved state, and a list of logged changes. Saved states are converted rather than learned again, since
today's head would average other lessons.
"""

import json
import secrets
import shutil
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from hashlib import blake2b
from itertools import cycle, islice
from typing import Any

import numpy as np

from edge_cl import watchfile
from edge_cl.arguments import IMPORT_PREFIX
from edge_cl.errors import InputError, StateError, StorageError
from edge_cl.heads.registry import VERSION
from edge_cl.heads.upgrading import checksums_of_lessons, upgrade
from edge_cl.regions import check_crop
from edge_cl.scene import Scene
from edge_cl.settings import Settings
from edge_cl.state import Change, State
from edge_cl.state.embeddings import pack_embedding, unpack_embedding
from edge_cl.state.packing import assemble, read_archive
from edge_cl.state.provenance import KEPT, stamp_of
from edge_cl.store.database import Database
from edge_cl.store.events import CHANGES, LESSONS, Events, Record
from edge_cl.store.files import make_private
from edge_cl.store.log import Log, checksum
from edge_cl.store.samples import digest
from edge_cl.store.schema import FORMAT
from edge_cl.store.states import States
from edge_cl.store.timeline import Timeline
from edge_cl.store.versions import Delta, Version, marks, new_root
from edge_cl.types import Embedding
from edge_cl.views import picture_views

_TO_FORMAT_2 = (
    # Checkpoints and snapshots become recipes, which share the saved states.
    "ALTER TABLE checkpoints RENAME TO states",
    """CREATE TABLE checkpoints (
        serial INTEGER PRIMARY KEY, number INTEGER NOT NULL, state INTEGER NOT NULL, changes TEXT NOT NULL)""",
    "INSERT INTO checkpoints SELECT serial, number, serial, '[]' FROM states",
    "ALTER TABLE snapshots RENAME TO old_snapshots",
    """CREATE TABLE snapshots (
        serial INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, time REAL NOT NULL, lessons INTEGER NOT NULL,
        cause TEXT, permanent INTEGER NOT NULL, group_name TEXT, size INTEGER NOT NULL,
        number INTEGER NOT NULL, state INTEGER NOT NULL, changes TEXT NOT NULL, undone TEXT NOT NULL)""",
    # The size of an earlier import is not known, so it is taken for a large one.
    """INSERT INTO snapshots SELECT
        rowid, name, time, lessons, cause, ifnull(cause = 'rollback', 1), NULL, 1000 * (cause IS 'import'),
        number, rowid + (SELECT ifnull(max(serial), 0) FROM states), '[]', undone FROM old_snapshots""",
    """INSERT INTO states SELECT snapshots.state, old.number, old.checksum, old.state
        FROM old_snapshots AS old JOIN snapshots USING (name)""",
    "DROP TABLE old_snapshots",
    "ALTER TABLE log RENAME COLUMN vectors TO numbers",
    "ALTER TABLE history ADD COLUMN group_name TEXT",
    "ALTER TABLE history ADD COLUMN origin TEXT",
    "ALTER TABLE history ADD COLUMN digest INTEGER",
    "ALTER TABLE history ADD COLUMN sample INTEGER",
    """UPDATE answers SET row = ifnull('{"row": ' || row || '}', '{}')""",
    "ALTER TABLE answers RENAME COLUMN row TO record",
    "ALTER TABLE answers RENAME COLUMN vector TO numbers",
)
_REPLACED_TABLES = ("history", "log", "states", "checkpoints", "snapshots")
_OBSOLETE_KEYS = ("undo_floor", "log_needed_after", "resting", "from_format_1")
_RESTARTS = ("rollback", "merge", "forget")  # Each began a new log.
_LOGGED_FIELDS = ("id", "new", "imported", "opens", "corrects")

InForce = Callable[[int], bool]


def migrate(database: Database) -> None:
    with database.transaction():
        if database.format == 1:
            for statement in _TO_FORMAT_2:
                database.run(statement)
        elif database.get("heads") > 2:
            raise StateError(f"{database.name} was last taught by a newer edge-cl. Upgrade edge-cl to open it.")
        for table in _REPLACED_TABLES:
            database.run(f"ALTER TABLE {table} RENAME TO old_{table}")
        database.create_tables()
        migration = _Migration(database)
        migration.carry_out()
        for table in _REPLACED_TABLES:
            database.run(f"DROP TABLE old_{table}")
        database.run(f"DELETE FROM meta WHERE key IN {_OBSOLETE_KEYS}")
        timeline = Timeline(database)
        timeline.sweep()
        names = timeline.state.labels.names_by_id()
        if path := database.path:  # Before the commit, so that a kill cannot leave it undone.
            watchfile.set_names(path, names, {}, migration.former_names(names))
    database.format = FORMAT
    if path:
        make_private(path)
        with suppress(OSError):
            # Nothing tells whether a killed process left these, but no earlier edge-cl is at work in this folder now.
            for leftover in [*path.parent.glob(".????????????.draft*"), path.with_name(f".{path.stem}.crop")]:
                leftover.unlink(missing_ok=True)
            for leftover in path.parent.glob(".transfer-*"):
                shutil.rmtree(leftover)
    with suppress(StorageError):  # With no room for this, the freed pages are used again in time.
        database.scrub()


class _Identities:
    """Gives a label the id of the name under which it began, found by following its renames backwards."""

    def __init__(self, events: list[Record]) -> None:
        self._renames = [event for event in reversed(events) if event.kind in ("rename", "merge_labels")]
        self._salt = secrets.token_bytes(16)  # So that a forgotten label's name cannot be guessed from its id.

    def id(self, name: object, number: int, in_force: InForce) -> str:
        """Of the label that had this name just after that event."""
        began = 0
        for rename in self._renames:
            if rename.number <= number and in_force(rename.number):
                if rename.label == name:  # An earlier label gave up the name here.
                    began = rename.number
                    break
                if rename.kind == "rename" and rename.detail["new"] == name:
                    name = rename.label
        return blake2b(ascii((name, began)).encode(), digest_size=6, key=self._salt).hexdigest()

    def joined(self, label_id: str, number: int, in_force: InForce) -> list[str]:
        """The ids of those that had been joined to it by then."""
        ids = [label_id]
        for join in self._renames:
            stands = join.kind == "merge_labels" and join.number <= number and in_force(join.number)
            if stands and self.id(join.detail["new"], join.number, in_force) in ids:
                ids.append(self.id(join.label, join.number - 1, in_force))
        return ids[1:]


class _Migration:
    def __init__(self, database: Database) -> None:
        self._database, self._settings = database, database.settings()
        self._log = Log(database)
        self._states = States(database, self._log)
        self._digests: dict[int, int | None] = {}  # Of the converted states, by old serial number. None: damaged.
        self._events = {event.number: event for event in self._old_events()}
        self._withdrawals = {
            each.number: each.detail["lesson"] for each in self._events.values() if each.kind == "withdraw"
        }
        self._identities = _Identities(list(self._events.values()))
        self._logged = database.column("SELECT number FROM old_log ORDER BY number")
        undone = database.column("SELECT number FROM old_history WHERE undone")
        self._present = self._version(max(self._events, default=0), undone)

    def carry_out(self) -> None:
        self._link_events()
        self._convert_log()
        start = self._convert_checkpoints()
        self._convert_snapshots(start)
        self._convert_answers()
        self._convert_alarm()
        database, events = self._database, Events(self._database)
        for event in self._events.values():
            events.write(event, event.number, event.time)
        database.set("floor", self._floor())
        database.set("present", self._present.to_json())
        database.set("heads", VERSION)
        database.set("afresh", _gain(self._settings, database.get("identity")))
        self._adopt_crop(events)

    def former_names(self, present: dict[str, str]) -> dict[str, str]:
        """The id behind each name that a present label once had."""
        events = self._events.values()
        return {str(event.label): event.label_id for event in events if event.label_id and event.label_id in present}

    def _floor(self) -> tuple[int, str | None]:
        """Where undo ends, and whether at a `forget`. It never ends within a group."""
        events, floor = self._events.values(), self._database.get("undo_floor") or 0
        groups = {event.group for event in events if event.number > floor and self._present.has(event.number)}
        named = {group for group in groups if group and not group.startswith(IMPORT_PREFIX)}
        floor = min([floor, *(event.number - 1 for event in events if event.group in named)])
        restart = max((event.number for event in events if event.kind in _RESTARTS), default=0)
        is_final = restart > floor and self._events[restart].kind == "forget"
        return max(restart, floor), "forget" if is_final else None

    def _old_events(self) -> Iterator[Record]:
        decode = self._database.decode
        columns = "number, time, kind, id, label, detail, group_name, origin, digest, sample"
        for number, when, kind, id, label, detail, *trace in self._database.run(
            f"SELECT {columns} FROM old_history ORDER BY number"
        ):
            record = Record(kind, id, label and decode(label), None, decode(detail or "{}"), *trace)
            yield record._replace(number=number, time=when)

    def _version(self, last: int, undone: list[int]) -> Version:
        """A withdrawn lesson was marked as undone, but is in force: its withdrawal follows. The digest is to come."""
        marked = set(undone)
        withdrawn = {lesson for number, lesson in self._withdrawals.items() if number <= last and number not in marked}
        return Version(last, frozenset(marked - withdrawn), 0)

    def _link_events(self) -> None:
        """Give events their labels' ids, and let each correction name the lesson that it corrects."""
        replaced = {
            successor: number
            for number, successor in self._database.run("SELECT number, replaced_by FROM old_log WHERE replaced_by")
            if number in self._events and self._events[number].kind in LESSONS
        }
        has_cells = "grid" in self._database.get("identity")
        latest: dict[str | None, Record] = {}
        snapshots = self._database.run("SELECT number, undone FROM old_snapshots")
        versions = [self._present, *(self._version(last, json.loads(undone)) for last, undone in snapshots)]
        for number, event in self._events.items():
            # One that was rolled back may have come after a rename that went with it.
            in_force = next((version for version in versions if version.has(number)), self._present).has
            detail, links = dict(event.detail), dict[str, Any]()
            if self._settings.task == "classify" and isinstance(event.label, str):
                links["label_id"] = self._identities.id(event.label, number - 1, in_force)
            if event.kind == "merge_labels":
                detail["into"] = self._identities.id(detail["new"], number, in_force)
            elif event.kind == "alarm":
                detail["labels"] = [self._identities.id(name, number, in_force) for name in detail["labels"]]
            elif event.kind == "withdraw":
                links["replaces"] = detail.pop("lesson")
            elif event.kind in LESSONS and number in replaced:
                links |= {"replaces": replaced[number], "first": self._events[replaced[number]].lineage}
            if (event.kind in ("withdraw", "retract") or "taught" in detail) and event.id in latest:
                links["first"] = latest[event.id].lineage
            if has_cells:  # A picture's embedding has another form now, so a retry is known by its id and label.
                links["digest"] = None
            self._events[number] = event._replace(detail=detail, **links)
            if event.kind in LESSONS:
                latest[event.id] = self._events[number]

    def _convert_log(self) -> None:
        """A damaged entry stays damaged."""
        is_cut = bool(self._settings.crop or self._settings.regions)
        for number in self._logged:
            sql = "SELECT kind, checksum, record, numbers FROM old_log WHERE number = ?"
            [(kind, stored, record, numbers)] = self._database.run(sql, number)
            if checksum(kind, record, numbers) != stored or number not in self._events:
                self._database.run("INSERT INTO log VALUES (?, ?, -1, x'', x'')", number, kind)
                continue
            fields = json.loads(record)
            if self._database.format == 1:  # It had only vectors and rows.
                count, rows, *fields = fields
                fields.insert(3, [{"row": row} for row in rows] or [{}] * count)
            label, max_decay, sequential, descriptions, *rest = fields
            size = len(numbers) // max(len(descriptions), 1)
            embeddings = tuple(
                _embedding(description, numbers[place * size : (place + 1) * size])
                for place, description in enumerate(descriptions)
            )
            event, named = self._events[number], dict(zip(_LOGGED_FIELDS, rest, strict=False))
            named |= {"label_id": event.label_id, "cut": is_cut, "edits": "taught" in event.detail}
            self._log.write(number, Change(kind, label, max_decay, sequential, embeddings, **named))
            if self._database.format == 1 and kind == "lesson":
                self._events[number] = event._replace(digest=digest(embeddings[0]))

    def _convert_checkpoints(self) -> int:
        """Each is the present as of its number. Return the number of the oldest."""
        rows = self._database.run("SELECT number, state FROM old_checkpoints WHERE changes = '[]' ORDER BY serial")
        start, root = min((number for number, _ in rows), default=0), new_root()
        changes = [number for number in self._logged if number > start and self._present.has(number)]
        for number, serial in rows:
            self._convert_state(serial, root ^ marks(change for change in changes if change <= number), self._present)
        if not any(self._digests.values()):
            raise self._database.damaged("no checkpoint is whole")
        self._present = self._present._replace(digest=root ^ marks(changes))
        return start

    def _convert_snapshots(self, start: int) -> None:
        """The one without a name served only for going back from an alarm."""
        columns = "number, state, changes, undone, name, time, lessons, cause, permanent, group_name, size"
        sql = f"SELECT {columns} FROM old_snapshots WHERE name != '' ORDER BY serial"
        for last, serial, recipe, undone, *fields in self._database.run(sql):
            changes, version = json.loads(recipe), self._version(last, json.loads(undone))
            # A damaged one stays listed, with a digest that nothing leads to.
            base = self._convert_state(serial, new_root(), version) or new_root()
            saved = self._database.value("SELECT number FROM old_states WHERE serial = ?", serial) or 0
            skipped = {number for number in self._logged if saved < number <= last}.difference(changes)
            version = Version(last, version.excluded.union(skipped).difference(changes), base ^ marks(changes))
            self._database.run(
                "INSERT INTO snapshots VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", *fields, json.dumps(version.to_json())
            )
            *_, lessons, _, _, group, size = fields
            if group:
                self._link_group(group, version, lessons + size, start)

    def _link_group(self, group: str, before: Version, most_lessons: int, start: int) -> None:
        """Let undoing a group that reaches beyond the log lead to the snapshot from before it."""
        present = self._present
        later = [event for event in self._events.values() if event.number > before.last]
        changes = [event for event in later if event.kind in CHANGES and present.has(event.number)]
        own, others = ([event for event in changes if (event.group == group) == wanted] for wanted in (True, False))
        is_linear = not any(event.kind in _RESTARTS for event in later) and all(
            present.has(number) == before.has(number) for number in self._events if number <= before.last
        )
        if not (own and own[0].number <= start and is_linear and all(event.number > start for event in others)):
            return
        # Lessons of others may have been trimmed from the history, and must not go with the group.
        state = self._states.build(present, self._settings)
        if state and state.lessons <= most_lessons + sum(event.kind == "lesson" for event in others):
            shift = present.digest ^ before.digest ^ marks(event.number for event in changes)
            self._events[own[0].number] = own[0]._replace(effect={"delta": Delta(shift=shift).to_json()})

    def _convert_state(self, serial: int, new_digest: int, version: Version) -> int | None:
        """Return its digest, which is the one given unless it has been converted before."""
        if serial not in self._digests:
            self._digests[serial] = None
            sql = "SELECT number, checksum, state FROM old_states WHERE serial = ?"
            for number, stored, packed in self._database.run(sql, serial):
                if zlib.crc32(packed) == stored:
                    self._states.save(self._state(packed, number, version.has), number, new_digest)
                    self._digests[serial] = new_digest
        return self._digests[serial]

    def _state(self, packed: bytes, number: int, in_force: InForce) -> State:
        record, head_arrays, stamps = read_archive(packed)
        for label in record["labels"]:
            del label["origin"]
            label["id"] = self._identities.id(label["name"], number, in_force)
            label["joined"] = self._identities.joined(label["id"], number, in_force)
        detector = {name: record["detector"][name] for name in ("rate", "weight")}
        state = assemble({"unknowns": 0} | record | {"detector": detector}, self._settings)
        if state.head:
            upgrade(state.head, head_arrays, record.get("version", 1), state.lessons)
            state.scene = Scene.of(state.head.held_grids(), bool(self._settings.crop or self._settings.regions))
        if "version" in record:
            state.provenance.load(stamps)
        else:
            _invent_provenance(state)
        return state

    def _convert_answers(self) -> None:
        for serial in self._database.column("SELECT serial FROM answers WHERE record LIKE '{\"grid\"%'"):
            [(text, numbers)] = self._database.run("SELECT record, numbers FROM answers WHERE serial = ?", serial)
            record = self._database.decode(text)
            description, numbers = pack_embedding(_embedding({"grid": record.pop("grid")}, numbers))
            record |= description | ({"cut": True} if self._settings.crop or self._settings.regions else {})
            sql = "UPDATE answers SET record = ?, numbers = ? WHERE serial = ?"
            self._database.run(sql, json.dumps(record), numbers, serial)

    def _convert_alarm(self) -> None:
        """Its runs count as of no lessons, so that it stands until it is answered, as it did."""
        if not (alarm := self._database.get("alarm")):
            return
        since = self._database.value("SELECT number FROM old_snapshots WHERE name = ?", alarm["snapshot"])
        since = self._present.last if since is None else since
        runs = [
            {"first": event.detail.get("since", since), "last": number, "lessons": 0, "labels": event.detail["labels"]}
            for number, event in self._events.items()
            if event.kind == "alarm" and number > since
        ]
        labels = [self._identities.id(name, since, self._present.has) for name in alarm["labels"]]
        runs = runs or [{"first": since, "last": since, "lessons": 0, "labels": labels}]
        self._database.set(
            "alarm", {"snapshot": alarm["snapshot"], "action": alarm["action"], "since": since, "runs": runs}
        )

    def _adopt_crop(self, events: Events) -> None:
        """In format 1, a watch cut the pictures itself, so the lessons fit its crop. One that was drawn lay in a file
        beside the learner, and held until the configured one was edited. That one is known only to the watch."""
        database, path, settings = self._database, self._database.path, self._settings
        if not path or settings.crop or settings.regions or any(each.kind == "crop" for each in self._events.values()):
            return
        file = path.with_name(f".{path.stem}.crop")
        try:
            kept = json.loads(file.read_bytes())
            crop, configured = (check_crop("It", kept[key] or {}) for key in ("drawn", "configured"))
        except FileNotFoundError:
            database.set("layout_unknown", database.format == 1 or bool(database.get("from_format_1")))
            return
        except (OSError, ValueError, KeyError, TypeError, InputError):
            # Going on with the whole frame would give wrong labels without a word.
            raise StorageError(f"The crop in {file} cannot be read. Delete it, and draw it again.", path=file) from None
        database.set("settings", database.get("settings") | {"crop": crop})
        watchfile.add_note(path, "configured", {"crop": configured, "regions": {}})
        detail = {"stale": False, "message": "The crop that was drawn for its watch is now its own."}
        events.append(Record("crop", detail=detail), file.stat().st_mtime)


def _invent_provenance(state: State) -> None:
    """Format 1 had no stamps. Make them from the slots, so that merging the learner twice counts its lessons once.

    Two copies then share as many stamps as their equal slots have lessons, whatever their ids and histories.
    """
    if not (state.head and state.head.keeps_lessons):
        return
    for number, label in enumerate(state.labels):
        held = checksums_of_lessons(state.head, number)
        seen: Counter[int] = Counter()
        for seed in islice(cycle(held or [label.lessons]), min(label.lessons, max(len(held), 3 * KEPT))):
            seen[seed] += 1
            state.provenance[number].add(stamp_of(label.name, seed, seen[seed]))


def _embedding(description: dict[str, Any], numbers: bytes) -> Embedding:
    if "grid" not in description:
        return unpack_embedding(description, numbers)
    grid = np.ndarray(description["grid"], np.int8, numbers)
    return picture_views(np.frombuffer(numbers[grid.size :], "<f4").astype(np.float32), grid.copy())


def _gain(settings: Settings, identity: dict[str, Any]) -> str | None:
    """What a new learner would do better, for `status`."""
    gains = {
        "dinov2-small": "with the backbone mobilenet-v3 answers in about half the time and sees finer differences",
        "resnet18": "with the backbone mobilenet-v3 needs fewer lessons and sees finer differences",
        "whisper-tiny": "with the backbone sound also tells beeps and hums apart by their pitch",
        "minilm": "also reads spelling, which helps with codes, names and typing errors",
        "minilm-multilingual": "also reads spelling, which helps with codes, names and typing errors",
    }
    gain = gains.get(settings.backbone)
    if "height" in (identity.get("preprocessing") or ()) and "grid" not in identity:
        gain = "learns where in a picture to look, and needs far fewer lessons for a small difference"
        gain += "" if settings.backbone in gains else " (export its model again first)"
    if settings.task == "regress" and settings.backbone in ("dinov2-small", "resnet18"):
        gain = "learns where in a picture to read its number, with a far smaller error"
    remedy = "Teach one from its kept samples" if settings.keep_samples else "Teach one afresh"
    return gain and f"This learner was made by an earlier edge-cl. A new one {gain}. {remedy} to gain that."
