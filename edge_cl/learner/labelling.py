"""The verbs about whole labels."""

from collections.abc import Iterable
from typing import cast

from edge_cl import limits
from edge_cl.arguments import check_group, check_label_name, check_samples
from edge_cl.errors import InputError, quote
from edge_cl.learner.core import Core
from edge_cl.results import Unlearned
from edge_cl.state import Change
from edge_cl.state.changes import ChangeKind
from edge_cl.state.state import Outcome
from edge_cl.store.erasure import erase_label
from edge_cl.store.timeline import Note
from edge_cl.types import Embedding, Sample


class Labelling(Core):
    def rename(self, old: str, new: str, *, group: str | None = None) -> None:
        self._change("rename", old, group, new=check_label_name(new))

    def merge_labels(self, old: str, new: str, *, group: str | None = None) -> None:
        """Give all of the label `old` to the label `new`. It can be undone."""
        if check_label_name(old) == (new := check_label_name(new)):
            raise InputError(f"The label {quote(new)} cannot be joined to itself. Name two different labels.")
        self._change("merge_labels", old, group, new=new)

    def protect(self, label: str, *, group: str | None = None) -> None:
        """Keep what was learned about a label from decaying, and refuse lessons that contradict it."""
        self._change("protect", label, group)

    def unprotect(self, label: str, *, group: str | None = None) -> None:
        self._change("unprotect", label, group)

    def unlearn(
        self, samples: Iterable[Sample], label: str, *, group: str | None = None, region: str | None = None
    ) -> Unlearned:
        """Learn that things like these samples are not `label`. It can be undone."""
        samples = check_samples(samples, 1, limits.UNLEARN_SAMPLES)
        embeddings = tuple(each.embedding for each in self._prepare_all(samples, region))
        return cast(Unlearned, self._change("unlearn", label, group, embeddings).unlearned)

    def forget(self, label: str) -> None:
        """Erase a label from the head, the history and every snapshot. It cannot be undone, and it clears undo."""
        self._require_task("classify", "forget")
        name = check_label_name(label)
        with self._turn as timeline:
            self._store.ways_back.end_burst()
            erase_label(timeline, self._store.alarms, name)

    def _change(
        self,
        kind: ChangeKind,
        label: str,
        group: str | None,
        embeddings: tuple[Embedding, ...] = (),
        new: str | None = None,
    ) -> Outcome:
        self._require_task("classify", kind)
        name, note = check_label_name(label), Note(check_group(group))
        with self._turn as timeline, timeline.transaction():
            settings = timeline.settings
            change = Change(kind, name, settings.max_decay, settings.sequential, embeddings, new=new)
            outcome = timeline.apply(change, note)
            self._store.alarms.keep_up()
            return outcome
