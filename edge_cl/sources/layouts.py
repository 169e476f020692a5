"""How the crop and regions of a configuration reach the learner, and whether its lessons still fit them."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from edge_cl.errors import InputError, StorageError
from edge_cl.learner import Learner, adopt_layout, taught_layout
from edge_cl.regions import Box, Effect, Layout, check_crop, effect
from edge_cl.results import Status
from edge_cl.sources.history import History
from edge_cl.sources.learners import AnyLearner


def layout_of(status: Status) -> Layout:
    return Layout(status.crop, status.regions)


def set_layout(learner: AnyLearner, layout: Layout) -> None:
    learner.configure(crop=layout.crop or {}, regions=layout.regions)


def effect_of(learner: AnyLearner, status: Status, after: Layout) -> Effect:
    """What it means for the lessons if the learner reads `after`, compared with what they were taught through."""
    current = layout_of(status)
    taught = taught_layout(learner) if isinstance(learner, Learner) else current
    if after == taught != current:
        return Effect(True, status.lessons, False, "This is what its lessons were taught through.")
    return effect(taught, after, status.lessons, status.keep_samples)


class ConfiguredLayout:
    """The learner has the layout. A configured one replaces it when it has been edited, or if it never had one."""

    def __init__(self, name: str, configured: dict[str, Any], history: History, folder: Path) -> None:
        self._configured, self._history = configured, history
        self._drawn_file = folder / f".{name}.crop"

    def apply(self, learner: AnyLearner, current: Layout) -> bool:
        """Call this when the watch starts, or its learner was restored. Return whether the learner has changed."""
        before = self._history.recall("configured")
        is_unset = not (current or any(event.kind == "crop" for event in learner.history()))
        edited = {key: value for key, value in self._configured.items() if before and value != before[key]}
        wanted = (
            Layout(self._first_crop(), self._configured.get("regions", {})) if is_unset else replace(current, **edited)
        )
        if wanted != current:
            if is_unset and not edited and isinstance(learner, Learner):
                adopt_layout(learner, wanted)
            else:
                set_layout(learner, wanted)
        self._history.note("configured", (before or asdict(Layout())) | self._configured)
        if wanted or not is_unset:  # else it may say that the whole frame was chosen over the configured crop
            self._drawn_file.unlink(missing_ok=True)
        return wanted != current

    def _first_crop(self) -> Box | None:
        """Learners of format 1 had no crop. One that was drawn lay beside them, with the one then configured."""
        try:
            kept = json.loads(self._drawn_file.read_bytes())
            if kept["configured"] == self._configured.get("crop"):
                return check_crop("It", kept["drawn"] or {})
        except FileNotFoundError:
            pass
        except (OSError, ValueError, KeyError, TypeError, InputError):
            # Going on with the whole frame would give wrong labels without a word.
            raise StorageError(
                f"The crop in {self._drawn_file} cannot be read. Delete it, and draw it again."
            ) from None
        return self._configured.get("crop")
