"""`learn` and `feedback`."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from click import Argument, Option, UsageError

from edge_cl.cli import options as o
from edge_cl.cli.importing import SKIPPED_STATUS, Import, Skips
from edge_cl.cli.learners import AnyLearner, Place, given_settings
from edge_cl.cli.output import count, counting, downloading, note, show
from edge_cl.cli.samples import gather, read_label, typed_kinds, with_notes
from edge_cl.cli.stopping import orderly_stop
from edge_cl.cli.wording import describe_alarm
from edge_cl.datasets.items import Data, Item
from edge_cl.errors import InputError, quote
from edge_cl.importing import in_runs, preview, reading_for
from edge_cl.results import Lesson, Understood
from edge_cl.types import Kind, Label

_UNKNOWN = Option(["--unknown"], is_flag=True, help="In place of a label: this is none of the learner's labels.")
_LABELS_NAMED = 20
_TEXTS_TO_JUDGE = 200
_DRY_RUN_SECONDS = 10


@o.command(
    o.NAME,
    o.PATHS,
    o.label_option("The label of every sample."),
    _UNKNOWN,
    Option(["--id", "lesson_id"], help="An id for one lesson, so a retry counts once."),
    o.GROUP,
    o.REGION,
    o.STRICT,
    Option(["--dry-run"], is_flag=True, help="Show how the data would be read, and teach nothing."),
    o.EXACT_LABELS,
    *o.SAMPLES,
    *o.LABELLED_TABLES,
    o.BACKBONE,
    o.TASK,
    *o.HEAD,
    *o.SETTINGS,
    *o.COMMON,
)
def learn(name: str, unknown: bool, lesson_id: str | None, strict: bool, as_json: bool, **given: Any) -> None:
    """Teach a learner, and create it if it is new.

    A folder's sub-folders are the labels; a table's are in its last column. Bad items are listed, and the rest taught.
    """
    if unknown and given["label"] is not None:
        raise UsageError("Give --label or --unknown, not both.")
    place, settings, skips = Place(name), given_settings(given), Skips()
    with orderly_stop(), ExitStack() as cleanup:
        if learner := place.open() if place.exists() else None:
            cleanup.callback(learner.close)
            known = reading_for(given, learner.status())
        else:
            known = reading_for(given, None, kind=_kind_for(settings))
        data = gather(given, replace(known, labelled=not unknown))
        if given["dry_run"]:
            _show_preview(preview(lambda: data, _DRY_RUN_SECONDS), as_json)
            return
        if lesson_id is not None and not data.single:
            raise InputError("--id names one lesson, so it takes one sample: a file, --text, --row or --vector.")
        # Useless data must cost no download and change no setting.
        first, runs = _first_items(data, skips)
        if learner:
            if settings:
                learner.configure(**settings)
            place.load_backbone(learner)
        else:
            learner = place.create(_with_backbone(settings, data.kind, first))
            cleanup.callback(_close_or_discard, place, learner)

        origins = not typed_kinds(given)
        taught = Import(learner, skips, given["group"], given["region"], origins, name=place.name, unknown=unknown)
        if data.single:
            result, lines = _learn_one(taught, first[0], lesson_id)
        else:
            result, lines = _learn_all(taught, runs, data.total)
        check = learner.check() if taught.labels else None
        show(taught.as_json() | result | {"warning": check and check.warning}, as_json, *lines)
        if check and check.warning:
            note(f"Warning: {check.warning} `edge-cl check {place.name}` says more.")
    if strict and skips.total:
        sys.exit(SKIPPED_STATUS)


@o.command(
    o.NAME,
    Argument(["answer_id"], metavar="ID"),
    Argument(["label"], required=False),
    _UNKNOWN,
    o.GROUP,
    o.EXACT_LABELS,
    *o.COMMON,
)
def feedback(name: str, answer_id: str, label: str | None, unknown: bool, as_json: bool, **given: Any) -> None:
    """Give an earlier answer its right label, without the sample."""
    if unknown == (label is not None):
        raise UsageError("Give either a LABEL or --unknown.")
    with Place(name).open() as learner:
        taught = None if label is None else read_label(label, given, learner.status())
        lesson = learner.feedback(answer_id, taught, group=given["group"])
    show(lesson, as_json, _describe(lesson, name, taught))
    if lesson.alarm:
        note(describe_alarm(name, lesson.alarm))
    if lesson.advice:
        note(f"Warning: {lesson.advice}")


def _kind_for(settings: dict[str, Any]) -> Kind | None:
    """The kind of a new learner, if its settings decide that."""
    from edge_cl.backbones import open_backbone
    from edge_cl.devices import load_profile
    from edge_cl.settings import check_settings

    check_settings(settings)
    profile = load_profile(settings.get("device", "auto"))
    return open_backbone(settings["backbone"], profile).kind if "backbone" in settings else None


def _with_backbone(settings: dict[str, Any], kind: Kind, first: list[Item]) -> dict[str, Any]:
    """Let the first lessons choose the backbone, unless the settings do."""
    from edge_cl.backbones import CATALOGUE, fitting_backbone
    from edge_cl.devices import load_profile

    if "backbone" in settings:
        return settings
    profile = load_profile(settings.get("device", "auto"))
    with downloading() as report:
        backbone = fitting_backbone(kind, [item.sample for item in first], profile, report)
    if backbone != profile.backbone_for(kind):
        size = f"{CATALOGUE[backbone].download_bytes / 1e6:.0f} MB"
        note(f"These texts are not English, so the learner gets {backbone} ({size}, once). --backbone names another.")
    return settings | {"backbone": backbone}


def _first_items(data: Data, skips: Skips) -> tuple[list[Item], Iterator[Iterator[Item]]]:
    """Look at the first good item, or at enough texts to tell their language. Then come all good items, in runs."""
    runs = in_runs(skips.usable(with_notes(data, schema=True)), data.live)
    if (run := next(runs, None)) is None:
        raise skips.failure("taught")
    first = [next(run)]
    first += islice(run, _TEXTS_TO_JUDGE if isinstance(first[0].sample, str) else 0)
    return first, chain([chain(first, run)], runs)


def _close_or_discard(place: Place, learner: AnyLearner) -> None:
    with learner:
        empty = not learner.labels and not (status := learner.status()).lessons and not status.undoable
    if empty:
        place.delete()


def _learn_one(taught: Import, item: Item, lesson_id: str | None) -> tuple[dict[str, Any], list[str]]:
    try:
        lesson = taught.teach_one(item, lesson_id)
    except InputError as error:
        raise InputError(f"{item.origin}: {error}") from error
    return {"id": lesson.id, "repeated": lesson.repeated}, [_describe(lesson, taught.name, item.label)]


def _learn_all(taught: Import, runs: Iterator[Iterator[Item]], total: int | None) -> tuple[dict[str, Any], list[str]]:
    def counted(run: Iterator[Item]) -> Iterator[Item]:
        for item in run:
            yield item
            advance()

    with counting("Learning", total) as advance:
        taught.teach_all(map(counted, runs))
    skipped = f", and skipped {count(taught.skips.total, 'item')}" if taught.skips.total else ""
    of_none = " of none of its labels" if taught.unknown else ""
    line = f"Taught {taught.name} {count(taught.lessons, 'lesson')}{of_none}{skipped}."
    if not taught.labels:
        return {}, [line, taught.way_back]
    known = f"It knows {count(len(taught.learner.labels), 'label')}."
    return {}, [f"{line} {known}", taught.way_back, f"Labels taught: {_counted(taught.labels)}."]


def _counted(labels: dict[str, int]) -> str:
    named = [f"{label} ({lessons:,})" for label, lessons in islice(labels.items(), _LABELS_NAMED)]
    return ", ".join(named) + (f", and {len(labels) - len(named):,} more" if len(labels) > len(named) else "")


def _show_preview(found: Understood, as_json: bool) -> None:
    note(*(f"Skipped {item.origin}: {item.reason}" for item in found.skipped))
    if found.problem:
        raise InputError(found.problem)
    lessons = count(found.lessons, "lesson") if found.complete else f"more than {count(found.lessons, 'lesson')}"
    labels = f": {_counted(found.labels)}" if found.labels else ""
    show(found, as_json, *found.summary, f"It would teach {lessons}{labels}.")


def _describe(lesson: Lesson, name: str, label: Label | None) -> str:
    if lesson.repeated:
        return f"{name} already has the lesson {lesson.id}. Nothing changed."
    what = "none of its labels" if label is None else quote(label)
    return f"Taught {name} one lesson of {what}, with the id {lesson.id}."
