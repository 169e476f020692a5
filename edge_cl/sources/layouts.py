"""How the crop and regions of a configuration reach the learner, and whether its lessons still fit them."""

from dataclasses import asdict, replace
from typing import Any

from edge_cl.regions import Effect, Layout, effect
from edge_cl.results import Status
from edge_cl.sources.history import History
from edge_cl.sources.learners import WatchedLearner


def layout_of(status: Status) -> Layout:
    return Layout(status.crop, status.regions)


def set_layout(learner: WatchedLearner, layout: Layout, group: str | None = None) -> None:
    learner.verbs.configure(crop=layout.crop or {}, regions=layout.regions, group=group)


def effect_of(learner: WatchedLearner, status: Status, after: Layout) -> Effect:
    """What it means for the lessons if the learner reads `after`, compared with what they were taught through."""
    taught = learner.taught_layout(status)
    if after == taught != layout_of(status):
        return Effect(True, status.lessons, False, "This is what its lessons were taught through.")
    return effect(taught, after, status.lessons, status.keep_samples)


def apply_configured(learner: WatchedLearner, current: Layout, configured: dict[str, Any], history: History) -> bool:
    """Let a configured crop or regions replace the learner's if they have been edited, or if it never had any.

    Return whether the learner has changed.
    """
    before = history.recall("configured")
    if current or any(event.kind == "crop" and not event.undone for event in learner.verbs.history()):
        edited = {key: value for key, value in configured.items() if before and value != before[key]}
        wanted = replace(current, **edited)
    else:
        wanted = Layout(**configured)
    if wanted != current:
        set_layout(learner, wanted)
    history.note("configured", (before or asdict(Layout())) | configured)
    return wanted != current
