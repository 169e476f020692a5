"""`rename`, `protect`, `unprotect`, `forget` and `unlearn`."""

from typing import Annotated

import typer

from edge_cl import limits
from edge_cl.cli import options as o
from edge_cl.cli.learners import Place
from edge_cl.cli.output import confirm, show
from edge_cl.cli.samples import all_usable, gather, reading_for
from edge_cl.errors import quote


def rename(
    name: o.Name,
    old: Annotated[str, typer.Argument(metavar="OLD")],
    new: Annotated[str, typer.Argument(metavar="NEW")],
    home: o.Home = None,
    as_json: o.Json = False,
) -> None:
    """Give a label another name."""
    with Place(name, home).open() as learner:
        learner.rename(old, new)
    show({}, as_json, f"Renamed {quote(old)} to {quote(new)}.")


def protect(name: o.Name, label: o.LabelName, home: o.Home = None, as_json: o.Json = False) -> None:
    """Keep a label from fading, and refuse lessons that contradict it."""
    with Place(name, home).open() as learner:
        learner.protect(label)
    show({}, as_json, f"{quote(label)} is protected.")


def unprotect(name: o.Name, label: o.LabelName, home: o.Home = None, as_json: o.Json = False) -> None:
    """Let a protected label change again."""
    with Place(name, home).open() as learner:
        learner.unprotect(label)
    show({}, as_json, f"{quote(label)} is not protected any more.")


def forget(name: o.Name, label: o.LabelName, yes: o.Yes = False, home: o.Home = None, as_json: o.Json = False) -> None:
    """Erase a label for good, from the history and the snapshots too."""
    with Place(name, home).open() as learner:
        confirm(f"Erase {quote(label)} from {name} and all its snapshots? This cannot be undone.", yes)
        learner.forget(label)
    show({}, as_json, f"{name} has forgotten {quote(label)}.")


@o.taking(o.SAMPLES, o.TABLES)
def unlearn(
    context: typer.Context,
    name: o.Name,
    label: Annotated[str, typer.Option("--label", "-l", help="The label that these samples must lose.")],
    paths: o.Paths = None,
    home: o.Home = None,
    as_json: o.Json = False,
) -> None:
    """Teach that things like these samples do not have a label. It can be undone."""
    place = Place(name, home)
    with place.open() as learner:
        data = gather(context.params, reading_for(context.params, learner.status(), labelled=False, label=None))
        place.load_backbone(learner)
        done = learner.unlearn([item.sample for item in all_usable(data, limits.UNLEARN_SAMPLES)], label)
    show(
        done,
        as_json,
        f"Took the weight of {done.removed:.1f} lessons from {quote(done.label)}.",
        f"{done.leakage:.0%} of the samples still get it, and {done.cost:.1%} of all else gets another answer.",
    )
