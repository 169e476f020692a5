"""One route for each verb of a learner."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

from fastapi import APIRouter, Request

from edge_cl.errors import HeldError, InputError
from edge_cl.learner import Learner, backbone_of
from edge_cl.results import Answer, Event, Imported, Lesson, Ranked, Skipped, Snapshot, Status, Unlearned
from edge_cl.server import schemas
from edge_cl.server.arguments import read_arguments
from edge_cl.server.learners import PREFIX, Name, built_in_settings
from edge_cl.server.responses import Json
from edge_cl.server.samples import one_sample, several_lessons, several_samples
from edge_cl.server.service import Service
from edge_cl.types import Sample

A = TypeVar("A", bound=schemas.Arguments)
Verb = Callable[[Learner, A], Any]

_TEACH, _ASK, _TAKE_BACK, _LABELS = "Teach", "Ask", "Take back", "Labels"


class _StoppedError(HeldError):
    """An import set off an alarm that ended it. Unlike other refusals, it has changed the learner."""

    def __init__(self, message: str, before: Status, after: Status) -> None:
        super().__init__(message)
        alarms = [after.alarm] if after.alarm else []
        self.imported = Imported(max(0, after.lessons - before.lessons), [], None, alarms)


def add_routes(router: APIRouter, service: Service) -> None:
    """Add `POST /v1/learners/{name}/VERB` for every verb."""

    def verb(tag: str, takes: type[A], gives: Any = schemas.Done) -> Callable[[Verb[A]], None]:
        def add(function: Verb[A]) -> None:
            def carry_out(name: str, learner: Learner, arguments: A) -> Any:
                if issubclass(takes, schemas.OneSample | schemas.Samples | schemas.LearnMany):
                    service.downloads.load(backbone_of(learner))
                try:
                    result = function(learner, arguments)
                except _StoppedError as stopped:
                    service.changed(name, function.__name__, stopped.imported)
                    raise
                if tag != _ASK:
                    service.changed(name, function.__name__, result)
                return result

            async def route(name: Name, request: Request) -> Json:
                arguments = await read_arguments(request, takes)
                return Json(await service.call(name, lambda learner: carry_out(name, learner, arguments)))

            router.post(
                f"{PREFIX}/{{name}}/{function.__name__}",
                name=function.__name__,
                description=function.__doc__,
                tags=[tag],
                response_model=gives,
                openapi_extra=takes.openapi(),
            )(route)

        return add

    @verb(_ASK, schemas.Predict, Answer)
    def predict(learner: Learner, given: schemas.Predict) -> Answer:
        """Say what the learner makes of a sample. `label` is null if it is unlike anything taught."""
        return learner.predict(one_sample(given, learner.kind), given.remember)

    @verb(_ASK, schemas.Samples, list[Ranked])
    def rank(learner: Learner, given: schemas.Samples) -> list[Ranked]:
        """Order candidates, best first. Each gets an id for `feedback`."""
        return learner.rank(several_samples(given, learner.kind))

    @verb(_ASK, schemas.OneSample, list[float])
    def embed(learner: Learner, given: schemas.OneSample) -> object:
        """Give the sample's embedding."""
        return learner.embed(one_sample(given, learner.kind))

    @verb(_TEACH, schemas.Learn, Lesson)
    def learn(learner: Learner, given: schemas.Learn) -> Lesson:
        """Teach one sample. The lesson is on disk when this answers."""
        return learner.learn(one_sample(given, learner.kind), given.label, given.id)

    @verb(_TEACH, schemas.LearnMany, Imported)
    def learn_many(learner: Learner, given: schemas.LearnMany) -> Imported:
        """Teach many samples in order. Bad ones are listed and the rest are taught."""
        read = several_lessons(given, learner.kind)

        def lessons() -> Iterator[tuple[Sample, Any]]:
            for lesson in read:
                service.check_running()
                # The learner skips the stand-in, so its indices stay those of the request.
                yield (None, None) if isinstance(lesson, InputError) else lesson

        before = learner.status()
        try:
            imported = learner.learn_many(lessons(), given.snapshot)
        except HeldError as error:
            if before.held:
                raise
            raise _StoppedError(str(error), before, learner.status()) from None
        unread = {index: str(lesson) for index, lesson in enumerate(read) if isinstance(lesson, InputError)}
        skipped = [Skipped(item.index, unread.get(item.index, item.reason)) for item in imported.skipped]
        return replace(imported, skipped=skipped)

    @verb(_TEACH, schemas.Feedback, Lesson)
    def feedback(learner: Learner, given: schemas.Feedback) -> Lesson:
        """Label an earlier answer by its id, without the sample."""
        return learner.feedback(given.id, given.label)

    @verb(_TAKE_BACK, schemas.Undo, list[Event])
    def undo(learner: Learner, given: schemas.Undo) -> list[Event]:
        """Take back the latest changes, and list them."""
        return learner.undo(given.steps)

    @verb(_TAKE_BACK, schemas.Retract, Event)
    def retract(learner: Learner, given: schemas.Retract) -> Event:
        """Take back one lesson, as if it had never been taught."""
        return learner.retract(given.id)

    @verb(_TAKE_BACK, schemas.NewSnapshot, Snapshot)
    def snapshot(learner: Learner, given: schemas.NewSnapshot) -> Snapshot:
        """Keep the present state to roll back to."""
        return learner.snapshot(given.name)

    @verb(_TAKE_BACK, schemas.SnapshotName, Snapshot)
    def rollback(learner: Learner, given: schemas.SnapshotName) -> Snapshot:
        """Return to a snapshot. The answer is a new snapshot, of the state that was replaced."""
        return learner.rollback(given.name)

    @verb(_TAKE_BACK, schemas.SnapshotName)
    def delete_snapshot(learner: Learner, given: schemas.SnapshotName) -> None:
        """Remove a snapshot."""
        learner.delete_snapshot(given.name)

    @verb(_TAKE_BACK, schemas.Nothing)
    def resume(learner: Learner, _: schemas.Nothing) -> None:
        """Answer a drift alarm by accepting the change, and take lessons again."""
        learner.resume()

    @verb(_LABELS, schemas.Rename)
    def rename(learner: Learner, given: schemas.Rename) -> None:
        """Give a label another name."""
        learner.rename(given.old, given.new)

    @verb(_LABELS, schemas.OneLabel)
    def protect(learner: Learner, given: schemas.OneLabel) -> None:
        """Stop a label from decaying, and refuse lessons that contradict it."""
        learner.protect(given.label)

    @verb(_LABELS, schemas.OneLabel)
    def unprotect(learner: Learner, given: schemas.OneLabel) -> None:
        """Let a protected label change again."""
        learner.unprotect(given.label)

    @verb(_LABELS, schemas.OneLabel)
    def forget(learner: Learner, given: schemas.OneLabel) -> None:
        """Erase a label from the head, the log and every snapshot. This cannot be undone."""
        learner.forget(given.label)

    @verb(_LABELS, schemas.Unlearn, Unlearned)
    def unlearn(learner: Learner, given: schemas.Unlearn) -> Unlearned:
        """Stop samples like these from getting the label, and say what that cost."""
        return learner.unlearn(several_samples(given, learner.kind), given.label)

    @verb("Learners", schemas.Settings)
    def configure(learner: Learner, given: schemas.Settings) -> None:
        """Change the settings that are not fixed at creation."""
        learner.configure(**built_in_settings(given))
