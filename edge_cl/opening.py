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
from edge_cl.heads.registry import complete_options, default_head, head_class
from edge_cl.kinds import kind_named
from edge_cl.regions import Layout
from edge_cl.settings import FIXED, Settings
from edge_cl.store.database import Database
from edge_cl.store.erasure import erase_samples, finish_erasing
from edge_cl.store.files import is_vacant, replacing
from edge_cl.store.layouts import change_layout
from edge_cl.store.memory import require_memory_for_new
from edge_cl.store.store import create_timeline, open_timeline
from edge_cl.store.timeline import Timeline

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


def reconfigure(timeline: Timeline, given: dict[str, Any], group: str | None = None) -> Backbone:
    """Store the settings that differ, and return the backbone that they call for."""
    settings, backbone = _settle(timeline.database, timeline.settings, given)
    before, profile = timeline.settings, load_profile(settings.device)
    drops_samples = before.keep_samples and not settings.keep_samples
    timeline.use(profile)
    if settings != before:
        with timeline.transaction():
            if drops_samples:
                erase_samples(timeline)
            change_layout(timeline, Layout(settings.crop, settings.regions), settings.keep_samples, group)
            timeline.put({"settings": asdict(settings)})
    if drops_samples:
        finish_erasing(timeline.database)
    return backbone


def _plan(path: Path | None, given: dict[str, Any]) -> tuple[Settings, Backbone]:
    if "backbone" not in given:
        raise InputError(
            (f"There is no learner at {path}, and a new one" if path else "A new learner")
            + " needs a backbone: 'mobilenet-v3' for pictures, 'minilm' for text, 'sound' for sound, "
            "'table' for rows or 'embedding' for vectors.",
            path=path,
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
    return create_timeline(settings, backbone.identity, load_profile(settings.device)), backbone


def _reopen(database: Database, given: dict[str, Any]) -> tuple[Timeline, Backbone]:
    timeline = open_timeline(database)
    backbone = reconfigure(timeline, given)
    timeline.repair()  # A damaged file is reported now, not at the first question.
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
    head = head_class(settings.head, settings.task)
    if settings.sequential and not head.reads_order:
        raise InputError(
            f"The head {settings.head!r} reads each number from its sample alone, so it cannot be sequential. "
            "Leave that out, or create a learner with the head 'fade-idbd'."
        )
    if settings.unknown_threshold is not None and not head.tells_strangers:
        raise InputError(
            f"The head {settings.head!r} cannot tell strangers for the task {settings.task!r}, so it takes no "
            "unknown_threshold. Leave that out, or classify with the head 'fade-memory'."
        )
    if (settings.crop or settings.regions) and backbone.kind != "picture":
        raise InputError(f"A crop and regions are for pictures, and this learner's kind is {backbone.kind}.")
    return settings
