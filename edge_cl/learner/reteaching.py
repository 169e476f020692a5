"""A new learner from another's kept samples."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edge_cl.arguments import import_group
from edge_cl.errors import InputError, StateError
from edge_cl.learner.preparing import Preparer
from edge_cl.learner.turn import Turn
from edge_cl.results import Imported, Taught
from edge_cl.store.files import is_vacant, replacing
from edge_cl.store.lessons import Offer
from edge_cl.store.timeline import Timeline

if TYPE_CHECKING:
    from edge_cl.learner.learner import Learner

_OF_THE_HEAD = ("head_options", "max_decay", "unknown_threshold")


def settings_for(timeline: Timeline, lessons: list[Taught], given: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The new learner's settings, and the labels to protect. Another head starts from its own defaults."""
    own = timeline.settings
    if not any(lesson.sample for lesson in lessons):
        raise StateError("No samples are kept, so there is nothing to teach from. Turn keep_samples on, and teach.")
    if given.get("task", own.task) != own.task:
        raise InputError(f"The samples' labels are for the task {own.task!r}. Leave the task out.")
    if given.get("head", own.head) == own.head:
        return asdict(own) | given, list(timeline.state.labels.protected)
    return {name: value for name, value in asdict(own).items() if name not in _OF_THE_HEAD} | given, []


@contextmanager
def drafting(target: Path) -> Iterator[Path]:
    """The new learner's file, which appears whole or not at all."""
    _require_vacant(target)
    with replacing(target) as draft:
        _require_vacant(target)  # Again, now that nobody else can create it.
        yield draft


def kept_offers(turn: Turn, lessons: list[Taught], preparer: Preparer) -> Iterator[Offer | InputError]:
    """The lessons that have a sample, oldest first, as the new learner's `preparer` reads them."""
    group, ids = import_group(), set()
    for lesson in reversed(lessons):
        if not lesson.sample:
            continue
        with turn as timeline:
            copy = next((timeline.samples.get(event.sample) for event in timeline.events.at([lesson.number])), None)
            columns = timeline.state.columns.names
        try:
            if copy is None:
                raise InputError("Its sample has just been deleted.")
            example = preparer.anew(copy, lesson.region, columns)
        except InputError as error:
            yield error
        else:
            yield Offer(example, lesson.label, None if lesson.id in ids else lesson.id, group, lesson.origin)
            ids.add(lesson.id)


def advice(lessons: list[Taught], total: int, imported: Imported) -> str | None:
    """Says what the new learner lacks of the old one's `total` of lessons."""
    lacking = total - sum(bool(lesson.sample) for lesson in lessons)
    if lacking <= 0:
        return imported.advice
    return (
        f"{lacking:,} of the {total:,} lessons have no kept sample, and so are not in the new learner. That is so for "
        "feedback that came after a reopening, for merged lessons, and past the bound on samples. Teach those again."
    )


def settle_in(new: "Learner", protected: list[str], on_drift: str) -> None:
    """The old learner's lessons are no drift of the new one's."""
    new.resume()
    for name in new.snapshots:
        new.delete_snapshot(name)
    for label in protected:
        if label in new.labels:
            new.protect(label)
    new.configure(on_drift=on_drift)


def _require_vacant(path: Path) -> None:
    if not is_vacant(path):
        raise StateError(f"{path.name} exists. Give the new learner another name.")
