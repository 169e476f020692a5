"""`predict`, `rank` and `embed`."""

from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edge_cl import limits
from edge_cl.cli import options as o
from edge_cl.cli.learners import AnyLearner, Place
from edge_cl.cli.output import note, say, show, show_json, table, track
from edge_cl.cli.samples import all_usable, gather, reading_for, with_notes
from edge_cl.errors import InputError

if TYPE_CHECKING:
    from edge_cl.inputs.items import Data, Item
    from edge_cl.results import Answer


@o.taking(o.SAMPLES, o.TABLES)
def predict(
    context: typer.Context,
    name: o.Name,
    paths: o.Paths = None,
    remember: Annotated[bool, typer.Option(help="Give each answer an id for feedback.")] = True,
    home: o.Home = None,
    as_json: o.Json = False,
    json_lines: o.JsonLines = False,
) -> None:
    """Ask a learner about samples."""
    place = Place(name, home)
    with place.open() as learner:

        def answer(item: "Item") -> tuple[dict[str, Any], str]:
            given = learner.predict(item.sample, remember)
            return asdict(given), f"{_shown(item)}: {_describe(given)}"

        _answer_each(_unlabelled(context, place, learner), answer, as_json, json_lines)


@o.taking(o.SAMPLES, o.TABLES)
def embed(
    context: typer.Context,
    name: o.Name,
    paths: o.Paths = None,
    home: o.Home = None,
    as_json: o.Json = False,
    json_lines: o.JsonLines = False,
) -> None:
    """Print the embedding of each sample, as a line of numbers."""
    place = Place(name, home)
    with place.open() as learner:

        def answer(item: "Item") -> tuple[dict[str, Any], str]:
            embedding = learner.embed(item.sample)
            return {"embedding": embedding}, ",".join(map(str, embedding))

        _answer_each(_unlabelled(context, place, learner), answer, as_json, json_lines)


@o.taking(o.SAMPLES, o.TABLES)
def rank(
    context: typer.Context,
    name: o.Name,
    paths: o.Paths = None,
    top: Annotated[int | None, typer.Option(min=1, help="Show only this many.")] = None,
    home: o.Home = None,
    as_json: o.Json = False,
) -> None:
    """Order candidates, best first. Vote on them with feedback."""
    place = Place(name, home)
    with place.open() as learner:
        items = all_usable(_unlabelled(context, place, learner), limits.ANSWERS)
        ranked = [(entry, items[entry.index]) for entry in learner.rank([item.sample for item in items])[:top]]
    lines = table(("Score", "Id", "Sample"), ((f"{entry.score:.3f}", entry.id, _shown(item)) for entry, item in ranked))
    show([asdict(entry) | _whence(item) for entry, item in ranked], as_json, *lines)


def _unlabelled(context: typer.Context, place: Place, learner: AnyLearner) -> "Data":
    data = gather(context.params, reading_for(context.params, learner.status(), labelled=False))
    place.load_backbone(learner)
    return data


def _answer_each(
    data: "Data", answer: Callable[["Item"], tuple[dict[str, Any], str]], as_json: bool, json_lines: bool
) -> None:
    """Like `cat`: go on past a bad sample, and fail at the end."""
    results, failed = [], False
    items = with_notes(data)
    for item in track(items, "Asking", data.total) if as_json else items:
        try:
            if item.problem:
                raise InputError(item.problem)
            result, line = answer(item)
        except InputError as error:
            if data.single:
                raise InputError(f"{item.origin}: {error}") from error
            note(f"Error: {item.origin}: {error}")
            result, line, failed = {"error": type(error).__name__, "message": str(error)}, None, True
        if json_lines:
            show_json(_whence(item) | result)
        elif as_json:
            results.append(_whence(item) | result)
        elif line is not None:
            say(line)
    if as_json and not json_lines:
        show_json(results)
    if failed:
        raise typer.Exit(1)


def _whence(item: "Item") -> dict[str, str]:
    return {"origin": item.origin} | ({"text": item.sample} if isinstance(item.sample, str) else {})


def _shown(item: "Item") -> str:
    if not isinstance(item.sample, str) or "\n" in item.sample or len(item.sample) > 200:
        return item.origin
    return item.sample


def _describe(answer: "Answer") -> str:
    if answer.value is not None:
        verdict = f"{answer.value:.6g}"
    elif answer.label is not None:
        verdict = f"{answer.label} ({answer.confidence:.0%})"
    else:
        verdict = "not sure" + (f", nearest is {answer.best}." if answer.best is not None else ".")
        verdict += f" {answer.reason}" if answer.reason else ""
    return verdict + (f"  id {answer.id}" if answer.id else "")
