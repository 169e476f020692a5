"""A watch's hold on its learner: it makes one if need be, checks that it fits, and knows what its answers mean."""

from dataclasses import asdict, replace

from edge_cl.devices import load_profile
from edge_cl.errors import StateError, quote
from edge_cl.kinds import kind_named
from edge_cl.regions import Layout
from edge_cl.results import Status
from edge_cl.sources.config import WatchConfig
from edge_cl.sources.history import History
from edge_cl.sources.learners import Learners, WatchedLearner, layout_of
from edge_cl.sources.parts import Meaning
from edge_cl.sources.readers.folder import folder_kind
from edge_cl.types import Kind

REPLACING = {"create", "delete", "restore"}
"""The verbs after which it is another learner."""


class Binding:
    """Its attributes are as of the last `refresh`."""

    def __init__(self, name: str, config: WatchConfig, learners: Learners, history: History) -> None:
        self.status: Status | None = None
        self.meaning = Meaning()
        self.notice: str | None = None
        self.label_keys: dict[str, str] = {}
        """For each label, a text that its rename does not change: if no other label has it, its first name."""
        self._name, self._config, self._learners, self._history = name, config, learners, history

    def open(self) -> bool:
        """Create the learner if need be, which may take a download. Return whether it is new."""
        config = self._config
        if self._learners.exists(self._name):
            self._learners.ensure(self._name, {})
            return self.correct_guess(config.kind)
        self._create(config.kind or (folder_kind(config.place) if config.type == "folder" else config.kinds[0]))
        return True

    def correct_guess(self, kind: Kind | None) -> bool:
        """Replace a learner that the watch made for another kind or task, if nothing was done to it. Say if it was."""
        config = self._config
        if not self._history.recall("guessed"):
            return False
        with self._learners.borrow(self._name) as learner:
            status = learner.verbs.status()
            is_used = status.lessons or status.keep_samples or learner.verbs.history(1)
        wanted = (kind, status.kind), (config.task, status.task), (config.period, status.period)
        if is_used or all(one in (None, found) for one, found in wanted):
            return False
        self._learners.delete(self._name)
        self._history.clear()
        self.status = None
        self._create(kind or status.kind)
        return True

    def refresh(self, verbs: set[str]) -> Status:
        """Look at the learner again, after those verbs. An empty one takes the place of one that was deleted."""
        before, is_replaced = self.status, bool(verbs & REPLACING)
        if before:
            self._ensure(self._config.backbone or before.backbone, before.task, before.period)
        with self._learners.borrow(self._name) as learner:
            status = learner.verbs.status()
            self._check_fit(status)
            if status.kind == "picture" and (before is None or is_replaced):
                status = self._give_layout(learner, status, None if "restore" in verbs else before)
            fit = learner.effect_of(status, layout_of(status))
        if status.lessons or is_replaced:
            self._history.note("guessed", None)
        self._note_names(status, before is None or is_replaced)
        self.status, self.meaning = status, self._meaning(status)
        self.notice = fit.message if fit.stale else None
        if self._config.usual and status.labels and self.meaning.mode == "labels":
            self.notice = f"The watch is told that {quote(self._config.usual)} is usual, but there is no such label."
        return status

    def _create(self, kind: Kind) -> None:
        config = self._config
        self._ensure(config.backbone or load_profile().backbone_for(kind), config.task or "classify", config.period)
        self._history.note("guessed", config.backbone is None)

    def _ensure(self, backbone: str, task: str, period: float | None) -> None:
        self._learners.ensure(self._name, {"backbone": backbone, "task": task} | ({"period": period} if period else {}))

    def _check_fit(self, status: Status) -> None:
        config = self._config
        kind = self.status.kind if self.status else config.kind
        kinds = (kind,) if kind else config.kinds
        tasks = (config.task,) if config.task else ("classify", "regress")
        if status.kind not in kinds or status.task not in tasks:
            wanted = " or ".join(kind_named(kind).plural for kind in kinds)
            raise StateError(
                f"The source needs a learner of {wanted} for the task {' or '.join(tasks)}, but {quote(self._name)} "
                f"takes {kind_named(status.kind).plural} for the task {status.task}. Give the watch another name."
            )

    def _give_layout(self, learner: WatchedLearner, status: Status, deleted: Status | None) -> Status:
        """A learner goes on with the crop and regions of the `deleted` one whose place it takes.

        Otherwise the configured ones replace its own if they have been edited, or if it never had any.
        """
        current, configured, before = layout_of(status), self._config.layout, self._history.recall("configured")
        if deleted:
            wanted = current or layout_of(deleted)
        elif current or any(event.kind == "crop" and not event.undone for event in learner.verbs.history()):
            edited = {key: value for key, value in configured.items() if before and value != before[key]}
            wanted = replace(current, **edited)
        else:
            wanted = Layout(**configured)
        if wanted != current:
            set_layout = learner.set_layout if before or current else learner.set_first_layout
            set_layout(wanted)
            self._learners.changed(self._name, "configure")
            status = learner.verbs.status()
        self._history.note("configured", (before or asdict(Layout())) | configured)
        return status

    def _note_names(self, status: Status, is_another_learner: bool) -> None:
        labels = {id: name for name, id in status.label_ids.items()}
        joined = {old: labels[new] for old, new in status.joined_ids.items() if new in labels}
        regions = {id: name for name, id in status.region_ids.items()}
        first_names = self._history.name(joined | labels, regions, is_another_learner)
        # Of two labels that had the same name at first, the older has it as its key.
        owners = {first_name: id for id, first_name in reversed(first_names.items()) if id in labels}
        keys = {id: first_name for first_name, id in owners.items()}
        self.label_keys = {name: keys.get(id, id) for id, name in labels.items()}

    def _meaning(self, status: Status) -> Meaning:
        """The usual label is the configured one, also after a rename, or else the only one."""
        if status.task == "regress":
            return Meaning("number", period=status.period)
        configured = self._config.usual
        if configured is None:
            usual = next(iter(status.labels)) if len(status.labels) == 1 else None
        else:
            renamed = (name for name, key in self.label_keys.items() if key == configured)
            usual = configured if configured in status.labels else next(renamed, None)
        return Meaning() if usual is None else Meaning("inspection", usual)
