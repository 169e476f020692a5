"""`predict`, `rank` and `embed`."""

import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from click import IntRange, Option

from edge_cl import limits
from edge_cl.cli import options as o
from edge_cl.cli.learners import AnyLearner, Place
from edge_cl.cli.output import note, say, show, show_json, table, track
from edge_cl.cli.samples import all_usable, gather, with_notes
from edge_cl.cli.stopping import orderly_stop
from edge_cl.datasets.items import Data, Item
from edge_cl.errors import InputError
from edge_cl.importing import reading_for
from edge_cl.results import Answer


@o.command(
    o.NAME,
    o.PATHS,
    Option(["--remember/--no-remember"], default=True, help="Give each answer an id for feedback."),
    Option(
        ["--show", "drawing"], type=o.PATH, metavar="FILE", help="Save the picture, marked where the learner looked."
    ),
    o.REGION,
    *o.SAMPLES,
    *o.TABLES,
    *o.COMMON,
    o.JSON_LINES,
)
def predict(
    name: str,
    remember: bool,
    drawing: Path | None,
    region: str | None,
    as_json: bool,
    json_lines: bool,
    **given: Any,
) -> None:
    """Ask a learner about samples."""
    place = Place(name)
    with orderly_stop(), place.open_to_ask() as learner:
        data = _unlabelled(given, place, learner)
        draw = _drawer(drawing, data, learner, region, given["paths"]) if drawing else None

        def answer(item: Item) -> tuple[dict[str, Any], list[str]]:
            found = learner.predict(item.sample, remember, region=region)
            if draw:
                draw(item, found)
            parts = {f" {part}": one for part, one in (found.regions or {}).items()}
            if not parts or found.best is not None:
                parts = {"": found} | parts
            return asdict(found), [f"{_shown(item)}{part}: {_describe(one)}" for part, one in parts.items()]

        _answer_each(data, answer, as_json, json_lines)


@o.command(o.NAME, o.PATHS, o.REGION, *o.SAMPLES, *o.TABLES, *o.COMMON, o.JSON_LINES)
def embed(name: str, as_json: bool, json_lines: bool, **given: Any) -> None:
    """Print the embedding of each sample, as a line of numbers."""
    place = Place(name)
    with place.open_to_ask() as learner:

        def answer(item: Item) -> tuple[dict[str, Any], list[str]]:
            embedding = learner.embed(item.sample, region=given["region"])
            return {"embedding": embedding}, [",".join(map(str, embedding))]

        _answer_each(_unlabelled(given, place, learner), answer, as_json, json_lines)


@o.command(
    o.NAME, o.PATHS, Option(["--top"], type=IntRange(1), help="Show only this many."), *o.SAMPLES, *o.TABLES, *o.COMMON
)
def rank(name: str, top: int | None, as_json: bool, **given: Any) -> None:
    """Order candidates, best first. Vote on them with feedback."""
    place = Place(name)
    with place.open_to_ask() as learner:
        items = all_usable(_unlabelled(given, place, learner), limits.ANSWERS)
        ranked = [(entry, items[entry.index]) for entry in learner.rank([item.sample for item in items])[:top]]
    lines = table(("Score", "Id", "Sample"), ((f"{entry.score:.3f}", entry.id, _shown(item)) for entry, item in ranked))
    show([asdict(entry) | _whence(item) for entry, item in ranked], as_json, *lines)


def _unlabelled(given: dict[str, Any], place: Place, learner: AnyLearner) -> Data:
    data = gather(given, reading_for(given, learner.status(), labelled=False))
    place.load_backbone(learner)
    return data


def _drawer(
    drawing: Path, data: Data, learner: AnyLearner, region: str | None, paths: tuple[Path, ...]
) -> Callable[[Item, Answer], None]:
    from edge_cl.cli.heat_map import draw
    from edge_cl.regions import Layout

    if not data.single:
        raise InputError("--show draws on one picture, so give only one.")
    if any(path.resolve() == drawing.resolve() for path in paths):
        raise InputError(f"--show would overwrite the picture {drawing}. Give it another name.")
    status = learner.status()
    return lambda item, answer: draw(item.sample, answer, Layout(status.crop, status.regions), region, drawing)


def _answer_each(
    data: Data, answer: Callable[[Item], tuple[dict[str, Any], list[str]]], as_json: bool, json_lines: bool
) -> None:
    """Like `cat`: go on past a bad sample, and fail at the end."""
    results, failed = [], False
    items = with_notes(data)
    for item in track(items, "Asking", data.total) if as_json else items:
        try:
            if item.problem:
                raise InputError(item.problem)
            result, lines = answer(item)
        except InputError as error:
            if data.single:
                raise InputError(f"{item.origin}: {error}") from error
            note(f"Error: {item.origin}: {error}")
            result, lines, failed = {"error": type(error).__name__, "message": str(error)}, [], True
        if json_lines:
            show_json(_whence(item) | result)
        elif as_json:
            results.append(_whence(item) | result)
        else:
            say(*lines)
    if as_json and not json_lines:
        show_json(results)
    if failed:
        sys.exit(1)


def _whence(item: Item) -> dict[str, str]:
    return {"origin": item.origin} | ({"text": item.sample} if isinstance(item.sample, str) else {})


def _shown(item: Item) -> str:
    if not isinstance(item.sample, str) or "\n" in item.sample or len(item.sample) > 200:
        return item.origin
    return item.sample


def _describe(answer: Answer) -> str:
    if answer.value is not None:
        verdict = f"{answer.value:.6g}"
        verdict += f" ({answer.low:.4g} to {answer.high:.4g})" if answer.low is not None else ""
        verdict += f", not sure. {answer.reason}" if answer.doubt else ""
    elif answer.label is not None:
        verdict = f"{answer.label} ({answer.confidence:.0%})"
    else:
        verdict = "not sure" + (f", nearest is {answer.best}." if answer.best is not None else ".")
        verdict += f" {answer.reason}" if answer.reason else ""
    return verdict + (f"  id {answer.id}" if answer.id else "")
