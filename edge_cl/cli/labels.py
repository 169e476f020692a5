"""`rename`, `merge-labels`, `protect`, `unprotect`, `forget` and `unlearn`."""

from typing import Any

from click import Argument

from edge_cl import limits
from edge_cl.cli import options as o
from edge_cl.cli.learners import Place
from edge_cl.cli.output import confirm, show
from edge_cl.cli.samples import all_usable, gather
from edge_cl.errors import quote
from edge_cl.importing import reading_for

_OLD_AND_NEW = Argument(["old"]), Argument(["new"])


@o.command(o.NAME, *_OLD_AND_NEW, o.GROUP, *o.COMMON)
def rename(name: str, old: str, new: str, group: str | None, as_json: bool) -> None:
    """Give a label another name."""
    with Place(name).open() as learner:
        learner.rename(old, new, group=group)
    show({}, as_json, f"Renamed {quote(old)} to {quote(new)}.")


@o.command(o.NAME, *_OLD_AND_NEW, o.GROUP, *o.COMMON)
def merge_labels(name: str, old: str, new: str, group: str | None, as_json: bool) -> None:
    """Join the label OLD to the label NEW. It can be undone."""
    with Place(name).open() as learner:
        learner.merge_labels(old, new, group=group)
    show({}, as_json, f"The lessons of {quote(old)} now belong to {quote(new)}.")


@o.command(o.NAME, o.LABEL, o.GROUP, *o.COMMON)
def protect(name: str, label: str, group: str | None, as_json: bool) -> None:
    """Keep a label from fading, and refuse lessons that contradict it."""
    with Place(name).open() as learner:
        learner.protect(label, group=group)
    show({}, as_json, f"{quote(label)} is protected.")


@o.command(o.NAME, o.LABEL, o.GROUP, *o.COMMON)
def unprotect(name: str, label: str, group: str | None, as_json: bool) -> None:
    """Let a protected label change again."""
    with Place(name).open() as learner:
        learner.unprotect(label, group=group)
    show({}, as_json, f"{quote(label)} is not protected any more.")


@o.command(o.NAME, o.LABEL, o.YES, *o.COMMON)
def forget(name: str, label: str, yes: bool, as_json: bool) -> None:
    """Erase a label from every file, at once. This is final, and `undo` stops at it."""
    with Place(name).open() as learner:
        confirm(f"Erase {quote(label)} from {name} and all its snapshots? This cannot be undone.", yes)
        learner.forget(label)
    show({}, as_json, f"{name} has forgotten {quote(label)}.")


@o.command(
    o.NAME,
    o.PATHS,
    o.label_option("The label that these samples must lose.", required=True),
    o.GROUP,
    o.REGION,
    *o.SAMPLES,
    *o.TABLES,
    *o.COMMON,
)
def unlearn(name: str, label: str, group: str | None, region: str | None, as_json: bool, **given: Any) -> None:
    """Teach that things like these samples do not have a label. It can be undone."""
    place = Place(name)
    with place.open() as learner:
        data = gather(given, reading_for(given, learner.status(), labelled=False, label=None))
        place.load_backbone(learner)
        samples = [item.sample for item in all_usable(data, limits.UNLEARN_SAMPLES)]
        done = learner.unlearn(samples, label, group=group, region=region)
    show(
        done,
        as_json,
        f"Took the weight of {done.removed:.1f} lessons from {quote(done.label)}.",
        f"{done.leakage:.0%} of the samples still get it, and {done.cost:.1%} of all else gets another answer.",
    )
