"""The verbs that travel as JSON, each declared once, with the signature that it has in `Learner`.

From a declaration come `Client`'s method, the route `POST /v1/learners/{name}/VERB`, the check of its arguments and
its part of the API reference. Arguments called `sample`, `samples` and `lessons` travel in their kind's wire form.
"""
# mypy: disable-error-code="empty-body"

import inspect
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any, Literal, NamedTuple, TypeVar, cast, get_type_hints

from edge_cl.results import Answer, Check, Event, Imported, Lesson, Preview, Ranked, Snapshot, Taught, Unlearned
from edge_cl.types import Label, Sample

F = TypeVar("F", bound=Callable[..., Any])
Topic = Literal["Ask", "Teach", "Review", "Take back", "Labels", "Learners"]
Id = str | int
Text = str | None


class Verb(NamedTuple):
    """A declaration, under its heading in the API reference. A `slow` one can take minutes."""

    declared: Callable[..., Any]
    topic: Topic
    slow: bool

    @property
    def name(self) -> str:
        return self.declared.__name__

    @property
    def changes(self) -> bool:
        return self.topic not in ("Ask", "Review")

    @property
    def result(self) -> Any:
        return get_type_hints(self.declared)["return"]


VERBS: list[Verb] = []


def verb(topic: Topic, slow: bool = False) -> Callable[[F], F]:
    """List a declaration for the server, and give it the body that calls the server."""

    def declare(declared: F) -> F:
        entry = Verb(declared, topic, slow)
        VERBS.append(entry)

        @wraps(declared)
        def method(self: "Verbs", /, *positional: Any, **named: Any) -> Any:
            _, *given = inspect.signature(declared).bind(self, *positional, **named).arguments.items()
            arguments = dict(given)
            settings = arguments.pop("settings", {})
            return self._call(entry, arguments | settings)

        return cast(F, method)

    return declare


class Verbs:
    def _call(self, verb: Verb, arguments: dict[str, Any]) -> Any:
        raise NotImplementedError

    @verb("Ask")
    def predict(self, sample: Sample, remember: bool = True, *, region: Text = None) -> Answer:
        """Say what the learner makes of a sample. With `remember`, the answer has an id for `feedback`."""

    @verb("Ask")
    def rank(self, samples: Iterable[Sample]) -> list[Ranked]:
        """Order candidates, best first. Each gets an id for `feedback`."""

    @verb("Ask")
    def embed(self, sample: Sample, *, region: Text = None) -> Sequence[float]:
        """Give the sample's embedding."""

    @verb("Teach")
    def learn(
        self,
        sample: Sample,
        label: Label,
        id: Id | None = None,
        *,
        group: Text = None,
        origin: Text = None,
        region: Text = None,
        corrects: bool = False,
    ) -> Lesson:
        """Teach one sample. It is on disk when this answers. With an `id`, sending it again is harmless."""

    @verb("Teach")
    def learn_unknown(
        self, sample: Sample, id: Id | None = None, *, group: Text = None, origin: Text = None, region: Text = None
    ) -> Lesson:
        """Teach that a sample is none of the labels."""

    @verb("Teach", slow=True)
    def learn_many(
        self,
        lessons: Iterable[tuple[Sample, Label] | tuple[Sample, Label, Text]],
        snapshot: bool = True,
        *,
        group: Text = None,
        origin: Text = None,
        region: Text = None,
    ) -> Imported:
        """Teach many samples in order, after a snapshot. Bad ones are listed and the rest are taught."""

    @verb("Teach")
    def feedback(self, id: Id, label: Label | None, *, group: Text = None, origin: Text = None) -> Lesson:
        """Label an earlier answer by its id, without the sample."""

    @verb("Review")
    def check(self) -> Check:
        """Say how well the learner knows its labels now, which lessons look wrong, and what to teach next."""

    @verb("Review")
    def lessons(
        self,
        label: Label | None = None,
        *,
        ids: Sequence[Id] | None = None,
        unknown: bool = False,
        before: int | None = None,
        limit: int | None = None,
    ) -> list[Taught]:
        """List the lessons that stand, newest first. For the next page, `before` is the last one's `number`."""

    @verb("Review")
    def history(self, limit: int | None = None, grouped: bool = False) -> list[Event]:
        """Give the audit trail, oldest first. If `grouped`, a run of one group is one event."""

    @verb("Review")
    def preview_rollback(self, name: str) -> Preview:
        """Say which lessons a rollback to a snapshot would lose and regain, and which edits it would revert."""

    @verb("Take back")
    def undo(self, steps: int = 1, group: Text = None, *, expect: int | None = None) -> list[Event]:
        """Take back the latest steps, or one `group`. With `expect`, only if that is the status's `next_undo`."""

    @verb("Take back")
    def redo(self, steps: int = 1, *, expect: int | None = None) -> list[Event]:
        """Bring back what `undo` took. With `expect`, only if that is the status's `next_redo`."""

    @verb("Take back")
    def retract(self, id: Id, erase: bool = False, *, group: Text = None) -> Event:
        """Take back one lesson. That can be undone, unless `erase` overwrites it at once."""

    @verb("Take back")
    def retract_many(self, ids: Sequence[Id], erase: bool = False, *, group: Text = None) -> list[Event]:
        """Take back several lessons as one step: all of them, or none."""

    @verb("Take back")
    def relabel(self, ids: Sequence[Id], label: Label | None, *, group: Text = None) -> list[Lesson]:
        """Give lessons another label, as one change."""

    @verb("Take back")
    def snapshot(self, name: Text = None) -> Snapshot:
        """Keep the present state to roll back to. A name is made up if none is given."""

    @verb("Take back")
    def rollback(self, name: str, keep: bool = True, *, group: Text = None, expect: int | None = None) -> Snapshot:
        """Return to a snapshot. The answer is a new snapshot, of the state that was replaced."""

    @verb("Take back")
    def delete_snapshot(self, name: str) -> None:
        """Remove a snapshot."""

    @verb("Take back")
    def resume(self) -> None:
        """Answer a drift alarm by accepting the change, and take lessons again."""

    @verb("Labels")
    def rename(self, old: str, new: str, *, group: Text = None) -> None:
        """Give a label another name."""

    @verb("Labels")
    def merge_labels(self, old: str, new: str, *, group: Text = None) -> None:
        """Join the label `old` to the label `new`. This can be undone."""

    @verb("Labels")
    def protect(self, label: str, *, group: Text = None) -> None:
        """Stop a label from decaying, and refuse lessons that contradict it."""

    @verb("Labels")
    def unprotect(self, label: str, *, group: Text = None) -> None:
        """Let a protected label change again."""

    @verb("Labels")
    def forget(self, label: str) -> None:
        """Erase a label and its lessons from every file. This is final, and `undo` stops at it."""

    @verb("Labels")
    def unlearn(self, samples: Iterable[Sample], label: str, *, group: Text = None, region: Text = None) -> Unlearned:
        """Stop samples like these from getting the label, and say what that cost."""

    @verb("Learners")
    def configure(self, *, group: Text = None, **settings: Any) -> None:
        """Change the settings that are not fixed at creation."""
