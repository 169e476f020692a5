"""From a path and some settings to a learner's parts: creating a learner, reopening one, and changing its settings."""

import logging
from contextlib import closing, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from edge_cl.backbones import open_backbone
from edge_cl.backbones.base import Backbone
from edge_cl.devices import load_profile
from edge_cl.errors import InputError, StateError, StorageError, quote
from edge_cl.heads.registry import VERSION, complete_options, default_head, head_class
from edge_cl.kinds import kind_named
from edge_cl.regions import Layout, effect
from edge_cl.settings import FIXED, Settings
from edge_cl.state import State
from edge_cl.store.database import Database
from edge_cl.store.erasure import finish_erasing
from edge_cl.store.files import is_vacant, replacing
from edge_cl.store.memory import require_memory_for_new
from edge_cl.store.timeline import Timeline
from edge_cl.store.upgrade import upgrade_head

logger = logging.getLogger("edge_cl")


class _TakenError(Exception):
    """Another process has just created the learner."""


def open_parts(path: Path | None, given: dict[str, Any]) -> tuple[Timeline, Backbone]:
    """`given` holds the checked settings that the user named."""
    if path is None:
        return _create(*_plan(path, given))
    if is_vacant(path):
        # Made in memory and then put in place, so that no refusal, crash or full disk leaves half a learner.
        new, _ = _create(*_plan(path, given))
        with closing(new.database), suppress(_TakenError), replacing(path) as draft:
            if not is_vacant(path):
                raise _TakenError
            new.database.copy_to(draft, path)
    database = Database(path)
    try:
        return _reopen(database, given)
    except BaseException:
        database.close()
        raise


def reconfigure(timeline: Timeline, given: dict[str, Any], as_taught: bool = False) -> Backbone:
    """Store the settings that differ, and return the backbone that they call for.

    A crop that is `as_taught` is the one that the lessons had already been cut by.
    """
    settings, backbone = _settle(timeline.database, timeline.settings, given)
    before, database = timeline.settings, timeline.database
    drops_samples = before.keep_samples and not settings.keep_samples
    if settings != before:
        with timeline.transaction():
            database.set("settings", asdict(settings))
            if drops_samples:
                timeline.samples.clear()
                database.set("unscrubbed", True)
            if not as_taught:
                _note_layout(timeline, settings)
    timeline.configure(settings, load_profile(settings.device))
    if drops_samples:
        timeline.answers.drop_copies()
        finish_erasing(database)
    return backbone


def taught_layout(timeline: Timeline) -> Layout:
    """What the lessons were taught through: an earlier layout, if none has been given since it was left."""
    noted = timeline.database.get("stale_layout")
    if noted and noted["lessons"] == timeline.state.lessons:
        return Layout(**noted["taught"])
    return Layout(timeline.settings.crop, timeline.settings.regions)


def _note_layout(timeline: Timeline, settings: Settings) -> None:
    """Say what another crop or other regions mean for the lessons."""
    if (settings.crop, settings.regions) == (timeline.settings.crop, timeline.settings.regions):
        return
    taught, lessons = taught_layout(timeline), timeline.state.lessons
    outcome = effect(taught, Layout(settings.crop, settings.regions), lessons, settings.keep_samples)
    message = outcome.message if outcome.changed else "It reads again what its lessons showed."
    timeline.history.record("crop", stale=outcome.stale, message=message)
    timeline.database.set("stale_layout", {"taught": asdict(taught), "lessons": lessons} if outcome.stale else None)
    if outcome.stale:
        logger.warning("%s", message)


def _plan(path: Path | None, given: dict[str, Any]) -> tuple[Settings, Backbone]:
    if "backbone" not in given:
        raise InputError(
            (f"There is no learner at {path}, and a new one" if path else "A new learner")
            + " needs a backbone: 'mobilenet-v3' for pictures, 'minilm' for text, 'sound' for sound, "
            "'table' for rows or 'embedding' for vectors."
        )
    profile = load_profile(given.get("device", "auto"))
    task = given.get("task", "classify")
    backbone, period = open_backbone(given["backbone"], profile), given.get("period")
    head = head_class(given.get("head", default_head(task, backbone.kind, period)), task)
    if period and not head.knows_periods:
        raise InputError(
            f"A period is for the task 'regress' with its default head, not for {task!r} with {head.name!r}. "
            "Leave it out, or change those."
        )
    sized = {"slots": profile.slots} if "slots" in head.defaults else {}
    options = complete_options(head, sized | given.get("head_options", {}))
    fixed = Settings(backbone.name, task, head.name, head.default_max_decay, options, period=period)
    settings = _changed(fixed, given, backbone)
    backbone.load()
    if options != head.defaults and backbone.kind in ("picture", "sound", "text"):  # Of others, only a lesson tells.
        require_memory_for_new(settings, backbone.embed(kind_named(backbone.kind).example(0)), profile)
    return settings, backbone


def _create(settings: Settings, backbone: Backbone) -> tuple[Timeline, Backbone]:
    database = Database(None)
    timeline = Timeline(database, settings, load_profile(settings.device))
    with timeline.transaction():
        database.set("settings", asdict(settings))
        database.set("identity", backbone.identity)
        database.set("heads", VERSION)
        timeline.restart(State(settings))
    return timeline, backbone


def _reopen(database: Database, given: dict[str, Any]) -> tuple[Timeline, Backbone]:
    timeline = Timeline(database, database.settings())
    upgrade_head(timeline)
    backbone = reconfigure(timeline, given)
    _ = timeline.state  # A damaged file is reported now, not at the first question.
    if timeline.checkpoints.need_repair:
        timeline.checkpoint()
    try:
        finish_erasing(database)
    except StorageError as error:
        logger.warning("%s", error)
    return timeline, backbone


def _settle(database: Database, stored: Settings, given: dict[str, Any]) -> tuple[Settings, Backbone]:
    wanted = {name: given[name] for name in ("task", "head", "period") if name in given} | given.get("head_options", {})
    had = asdict(stored) | stored.head_options
    for name, value in wanted.items():
        if had.get(name) != value:
            raise StateError(
                f"{database.name} was created with {name} {quote(had.get(name))}, which cannot change to "
                f"{quote(value)}. Leave the setting out, or create a new learner."
            )
    # The identity decides, not the name: a model folder may have moved.
    name = given.get("backbone", stored.backbone)
    try:
        backbone = open_backbone(name, load_profile(given.get("device", stored.device)), database.get("identity"))
    except StateError as error:
        if name == stored.backbone:
            raise
        raise StateError(
            f"{database.name} was taught with the backbone {quote(stored.backbone, 200)}, and {quote(name, 200)} "
            "gives other embeddings. Leave the backbone out, or create a new learner."
        ) from error
    return replace(_changed(stored, given, backbone), backbone=backbone.name), backbone


def _changed(settings: Settings, given: dict[str, Any], backbone: Backbone) -> Settings:
    settings = replace(settings, **{name: value for name, value in given.items() if name not in FIXED})
    if settings.unknown_threshold is not None and not head_class(settings.head, settings.task).tells_strangers:
        raise InputError(
            f"The head {settings.head!r} cannot tell strangers for the task {settings.task!r}, so it takes no "
            "unknown_threshold. Leave that out, or classify with the head 'fade-memory'."
        )
    if (settings.crop or settings.regions) and backbone.kind != "picture":
        raise InputError(f"A crop and regions are for pictures, and this learner's kind is {backbone.kind}.")
    return settings
