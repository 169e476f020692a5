"""One route for each verb that `edge_cl.client.verbs` declares."""

from collections.abc import Iterator
from functools import partial
from types import NoneType
from typing import Any

from fastapi import APIRouter, Request

from edge_cl.batches import continued
from edge_cl.client.verbs import VERBS, Verb
from edge_cl.errors import EdgeCLError, InputError, interrupted
from edge_cl.kinds import kind_named
from edge_cl.learner import Learner
from edge_cl.results import Imported, Skipped
from edge_cl.server import schemas
from edge_cl.server.arguments import Item, check_built_in, take_lessons, take_sample, take_samples
from edge_cl.server.learners import ONE, Name
from edge_cl.server.repeats import Outcome, outcome_of
from edge_cl.server.requests import read_arguments
from edge_cl.server.responses import Json
from edge_cl.server.service import Service


def add_routes(router: APIRouter, service: Service) -> None:
    """Add `POST /v1/learners/{name}/VERB` for every verb. Those that review a learner also answer GET."""
    for verb in VERBS:
        _add_route(router, service, verb)


def _add_route(router: APIRouter, service: Service, verb: Verb) -> None:
    model, reads = schemas.arguments_of(verb.declared), verb.topic == "Review"

    async def route(name: Name, request: Request) -> Json:
        given, outcome = await read_arguments(request, model), outcome_of(request)
        carry_out = partial(_carry_out, service, verb, name, given, outcome)
        return Json(await service.call(name, carry_out, slow=verb.slow))

    if reads:
        router.add_api_route(f"{ONE}/{verb.name}", route, methods=["POST"], name=verb.name, include_in_schema=False)
    router.add_api_route(
        f"{ONE}/{verb.name}",
        route,
        methods=["GET" if reads else "POST"],
        name=verb.name,
        description=verb.declared.__doc__,
        tags=[verb.topic],
        response_model=schemas.Done if verb.result is NoneType else verb.result,
        openapi_extra=model.openapi(in_query=reads),
    )


def _carry_out(
    service: Service, verb: Verb, name: str, request: schemas.Arguments, outcome: Outcome, learner: Learner
) -> Any:
    given, kind = request.given(), kind_named(learner.kind)
    if request.bare:
        service.downloads.load(learner.backbone)
    match request.bare:
        case "sample":
            given["sample"] = take_sample(given, kind)
        case "samples":
            given["samples"] = take_samples(given, kind)
        case "lessons":
            return _import(service, name, learner, take_lessons(given, kind), given, outcome)
    if isinstance(request, schemas.Settings):
        given = check_built_in(given)
    result = getattr(learner, verb.name)(**given)
    if verb.changes:
        service.changed(name, "erase" if given.get("erase") else verb.name, result)
    return result


def _import(
    service: Service,
    name: str,
    learner: Learner,
    read: list[Item | InputError],
    given: dict[str, Any],
    outcome: Outcome,
) -> Imported:
    """Teach the lessons that could be read, and give all skipped ones by their place in the request."""
    places: list[int] = []
    unread: list[Skipped] = []
    earlier = outcome.imported or Imported(0, [], None, [])
    done = earlier.lessons + len(earlier.skipped)
    if earlier.lessons:
        given |= {"group": earlier.group, "snapshot": False}

    def lessons() -> Iterator[Item]:
        for index, lesson in enumerate(read[done:], done):
            service.check_running()
            if isinstance(lesson, InputError):
                unread.append(Skipped(index, str(lesson)))
            else:
                places.append(index)
                yield lesson

    def told(imported: Imported) -> Imported:
        service.changed(name, "learn_many", imported)
        outcome.imported = continued(earlier, imported, places, unread)
        return outcome.imported

    try:
        return told(learner.learn_many(lessons(), **given))
    except EdgeCLError as error:
        if error.imported:
            raise interrupted(error, told(error.imported)) from error
        raise
