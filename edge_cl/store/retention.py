"""What a learner's file keeps: all that the present, the snapshots, undo, redo and an alarm need. The rest goes."""

from collections import defaultdict
from itertools import islice
from typing import TYPE_CHECKING

from edge_cl import limits
from edge_cl.state import reading
from edge_cl.store.events import FOLDED, LESSONS, Record
from edge_cl.store.states import Route, Router
from edge_cl.store.steps import Rewind
from edge_cl.store.versions import Delta, Version, mark, marks

if TYPE_CHECKING:
    from edge_cl.store.timeline import Timeline


class _Needs:
    """The saved states, logged changes and other events that must stay."""

    def __init__(self, router: Router) -> None:
        self.router = router
        self.states, self.changes, self.events = set[int](), set[int](), set[int]()
        self.digests: set[int] = set()
        """Of every version that lies on a route which is kept."""
        self.returnable: set[int] = set()
        """The events that undo or redo can bring back."""

    def add(self, route: Route, version: Version) -> None:
        self.states.add(route.state)
        self.changes.update(route.changes)
        digest = version.digest
        self.digests.add(digest)
        for number in reversed(route.changes):
            digest ^= mark(number)
            self.digests.add(digest)

    def sharing(self, version: Version, longest: int) -> Route | None:
        """A route from a state that stays anyway."""
        for route in self.router.routes(version):
            if len(route.changes) > longest:
                break
            if route.state in self.states:
                return route
        return None

    def oldest(self, version: Version, longest: int) -> Route | None:
        """The route whose state is likeliest to serve earlier versions too. Failing that, any."""
        found = None
        for route in self.router.routes(version):
            if found and len(route.changes) > longest:
                break
            found = route
        return found


def sweep(timeline: "Timeline", checkpoints: int) -> None:
    """Delete what nothing needs. The present keeps at least so many `checkpoints`, in case one is damaged."""
    needs, present = _Needs(timeline.states.router()), timeline.version
    snapshots = list(timeline.snapshots.versions().values())
    for version in snapshots:
        if shortest := needs.router.shortest(version):
            shared = needs.sharing(version, timeline.spacing) if shortest.changes else None
            needs.add(shared or shortest, version)
    _for_the_present(needs, timeline, checkpoints)
    _for_redo(needs, timeline)
    _for_undo(needs, timeline)

    events, gone = timeline.events, timeline.events.gone(present)
    held = reading.lesson_ids(timeline.state)
    if timeline.settings.backbone == "table":
        # The head holds these rows anyway, but only as numbers. Relabelling or removing one needs its columns.
        rows = timeline.database.run("SELECT number, id FROM events JOIN log USING (number)")
        needs.changes.update(number for number, id in rows if id in held and number not in gone)

    timeline.states.keep_only(needs.states)
    going = set(needs.router.logged) - needs.changes
    timeline.log.remove(going & gone, overwrite=True)
    timeline.log.remove(going - gone)

    withdrawals = events.withdrawals()
    for version in snapshots:
        withdrawn = {lesson for number, lesson in withdrawals.items() if version.has(number)}
        needs.returnable.update(number for number in gone if version.has(number) and number not in withdrawn)
    timeline.samples.sweep(gone - needs.returnable)
    _trim_events(timeline, needs, held, gone - needs.returnable)


def _for_the_present(needs: _Needs, timeline: "Timeline", checkpoints: int) -> None:
    """Keep a way from before the recent changes, so that any of them can be left out."""
    present, window = timeline.version, timeline.window
    reach = window
    if alarm := timeline.database.get("alarm"):
        since = [number for number in needs.router.logged if number > alarm["since"] and present.has(number)]
        needs.changes.update(since[: limits.DRIFT_CHANGES])
        reach = max(window, len(since)) if len(since) <= limits.DRIFT_CHANGES else window
    routes: list[Route] = []
    for route in needs.router.routes(present):
        routes.append(route)
        if len(routes) >= checkpoints and len(route.changes) >= reach:
            break
    kept, spacing = routes[:checkpoints], min(timeline.spacing, timeline.import_spacing)
    for route in routes[checkpoints:]:
        nearest = len(kept[-1].changes)
        if route == routes[-1] or (nearest < window and len(route.changes) - nearest >= spacing):
            kept.append(route)
    for route in kept:
        needs.add(route, present)


def _for_redo(needs: _Needs, timeline: "Timeline") -> None:
    versions = [timeline.version]
    for undone in reversed(timeline.database.get("redo") or ()):
        delta = Delta.from_json(undone["delta"])
        versions.append(delta.revert(versions[-1]))
        needs.returnable |= delta.removed
        needs.events |= delta.removed
        needs.changes |= delta.removed.intersection(needs.router.logged)
    for version in reversed(versions[1:]):
        if version.digest not in needs.digests and (route := needs.router.shortest(version)):
            needs.add(route, version)


def _for_undo(needs: _Needs, timeline: "Timeline") -> None:
    """Keep the way to each step back, as far as undo's bounds allow, and note where undo ends."""
    rewind, depth = Rewind(timeline.version), timeline.settings.undo_depth
    most_states, longest = len(needs.states) + limits.UNDO_STATES, 2 * timeline.spacing + timeline.window
    large, floor, has_edits = timeline.snapshots.groups(), timeline.events.last, False
    most_changes, logged = len(needs.changes) + limits.UNDO_CHANGES, set(needs.router.logged)
    nearest: Version | None = None
    for step in islice(rewind.steps(timeline.undo_links()), depth):
        if rewind.digest not in needs.digests:
            if len(needs.changes) > most_changes:
                break
            version = rewind.version
            route = needs.sharing(version, longest)
            if route is None and len(needs.states) < most_states:
                route = needs.oldest(version, longest)
            if route is None:
                break
            needs.add(route, version)
            nearest = nearest or version
        edits = [link for link in step if link.replaces or link.effect]
        needs.events.update(link.number for link in (edits if step[0].group in large else step))
        needs.returnable |= rewind.returned
        needs.changes |= rewind.returned & logged  # So that what comes back can be left out again.
        rewind.returned.clear()
        floor, has_edits = min(floor, step[-1].number - 1), has_edits or bool(edits)
    if nearest and (quickest := needs.router.shortest(nearest)):
        needs.add(quickest, nearest)
    timeline.raise_floor(floor)
    timeline.note_overwriting(has_edits or bool(timeline.database.get("redo")))


def _trim_events(timeline: "Timeline", needs: _Needs, held: set[str], lost: frozenset[int]) -> None:
    """Old events stay while something else is known by them. Each of those things has a bound of its own."""
    events, database, present = timeline.events, timeline.database, timeline.version
    sql = "SELECT number, kind, id, sample, replaces, group_name FROM events WHERE number <= ? ORDER BY number"
    old = database.run(sql, events.last - limits.HISTORY)
    if not old:
        return
    kept, samples = needs.changes | needs.events, set(database.column("SELECT serial FROM samples"))
    for number, kind, lesson_id, sample, _, _ in old:
        if kind == FOLDED and present.has(number):
            kept.discard(number)  # It is folded again.
        if kind in LESSONS and number not in lost and (lesson_id in held or sample in samples):
            kept.add(number)
    for number, lesson in events.withdrawals().items():  # Neither means much without the other.
        if number in kept or lesson in kept or number > old[-1][0]:
            kept |= {number, lesson}

    going, large = [row for row in old if row[0] not in kept], timeline.snapshots.groups()
    folded: dict[str, list[Record]] = defaultdict(list)
    for record in events.at(number for number, *_, group in going if group in large and present.has(number)):
        folded[str(record.group)].append(record)
    events.remove(row[0] for row in going)
    for group, records in folded.items():
        _fold(timeline, group, records)
    timeline.forget_events(row[0] for row in going)


def _fold(timeline: "Timeline", group: str, records: list[Record]) -> None:
    """Leave one event in place of these, with their share of the digest."""
    lessons = [record.number for record in records if record.kind in LESSONS and not record.replaces]
    shift = marks(lessons)
    for record in records:
        if record.effect and record.kind in (FOLDED, *LESSONS):
            shift ^= Delta.from_json(record.effect["delta"]).shift
    count = len(lessons) + sum(record.detail["count"] for record in records if record.kind == FOLDED)
    summary = Record(FOLDED, detail={"count": count}, group=group, effect={"delta": Delta(shift=shift).to_json()})
    timeline.events.write(summary, records[-1].number, records[-1].time)
