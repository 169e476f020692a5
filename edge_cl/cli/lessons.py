"""`lessons`, `sample`, `relabel` and `reteach`: looking through single lessons, and mending them."""

from pathlib import Path
from typing import Any

from click import Argument, Option, UsageError

from edge_cl.cli import options as o
from edge_cl.cli.learners import Place, given_settings
from edge_cl.cli.output import count, note, show
from edge_cl.cli.samples import read_label
from edge_cl.cli.wording import lesson_table
from edge_cl.errors import quote

_UNKNOWN = "none of its labels"


@o.command(
    o.NAME,
    o.label_option("Only those of this label."),
    Option(["--unknown"], is_flag=True, help=f"Only those that were taught as {_UNKNOWN}."),
    Option(["--suspects"], is_flag=True, help="Only those that look mislabelled, the most suspect first."),
    o.LIMIT,
    *o.COMMON,
)
def lessons(name: str, label: str | None, unknown: bool, suspects: bool, limit: int, as_json: bool) -> None:
    """List the lessons that stand, newest first."""
    with Place(name).open() as learner:
        if suspects:
            ids = learner.check().suspects
            found = sorted(learner.lessons(label, ids=ids, unknown=unknown), key=lambda one: ids.index(one.id))
        else:
            found = learner.lessons(label, unknown=unknown, limit=limit or None)
    found = found[: limit or None]
    show(found, as_json, *(lesson_table(found) if found else [f"{name} has no such lessons."]))


@o.command(o.NAME, Argument(["lesson_id"], metavar="ID"), o.FILE, *o.COMMON)
def sample(name: str, lesson_id: str, file: Path, as_json: bool) -> None:
    """Write a lesson's kept sample to a new file."""
    with Place(name).open() as learner:
        kept = learner.sample(lesson_id)
    file.touch(mode=0o600, exist_ok=False)
    file.write_bytes(kept.content)
    show({"path": file, "media_type": kept.media_type}, as_json, f"Wrote {file} ({kept.media_type}).")


@o.command(
    o.NAME,
    o.IDS,
    o.label_option("Their right label."),
    Option(["--unknown"], is_flag=True, help=f"They show {_UNKNOWN}."),
    o.EXACT_LABELS,
    o.GROUP,
    *o.COMMON,
)
def relabel(
    name: str,
    ids: tuple[str, ...],
    label: str | None,
    unknown: bool,
    group: str | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Give lessons another label, as one change."""
    if unknown == (label is not None):
        raise UsageError("Give either --label or --unknown.")
    with Place(name).open() as learner:
        right = None if label is None else read_label(label, given, learner.status())
        done = learner.relabel(ids, right, group=group)
    show(done, as_json, f"Relabelled {count(len(done), 'lesson')} as {_UNKNOWN if unknown else quote(right)}.")


@o.command(o.NAME, Argument(["new"]), o.BACKBONE, *o.HEAD, *o.SETTINGS, *o.COMMON)
def reteach(name: str, new: str, as_json: bool, **given: Any) -> None:
    """Make a new learner from the kept samples, as with another backbone or crop."""
    done = Place(name).reteach(Place(new), given_settings(given))
    note(*(f"Skipped kept sample {one.index + 1}: {one.reason}" for one in done.skipped))
    note(*filter(None, [done.advice]))
    show(done, as_json, f"Created {new} from {count(done.lessons, 'kept sample')} of {name}.")
