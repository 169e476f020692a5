"""The heads, by name and task."""

from collections.abc import Mapping

from edge_cl.errors import InputError, quote
from edge_cl.heads.base import Head, Shape
from edge_cl.heads.fade import Fade, FadeAdam, FadeIdbd
from edge_cl.heads.memory import FadeMemory, NumberMemory
from edge_cl.heads.ranker import Ranker
from edge_cl.heads.ridge import Ridge
from edge_cl.types import Kind, Task

VERSION = 3
"""Of how the heads behave. A stored log is replayed through the installed heads, so any change to what a lesson does
needs a new version, by which the store knows to rebuild."""

DEFAULT_HEADS: dict[Task, str] = {"classify": "fade-memory", "rank": "fade-memory", "regress": "fade-idbd"}

HEADS: dict[tuple[str, Task], type[Head]] = {
    ("fade-memory", "classify"): FadeMemory,
    ("fade-memory", "rank"): Ranker,
    ("fade-memory", "regress"): NumberMemory,
    **{(head.name, task): head for head in (Fade, FadeAdam, FadeIdbd, Ridge) for task in head.tasks},
}


def default_head(task: Task, kind: Kind, period: float | None = None) -> str:
    """Numbers in pictures and sounds are taught by few lessons, and those in a table by a long, drifting stream."""
    return NumberMemory.name if task == "regress" and (period or kind in ("picture", "sound")) else DEFAULT_HEADS[task]


def head_class(name: str, task: Task) -> type[Head]:
    if (name, task) not in HEADS:
        choices = ", ".join(choice for choice, serves in HEADS if serves == task)
        raise InputError(f"There is no head {quote(name)} for the task {task!r}. Choose one of {choices}.")
    return HEADS[name, task]


def complete_options(head: type[Head], given: Mapping[str, float]) -> dict[str, float]:
    """Check the options that were given, and add the defaults of the rest."""
    for name in given:
        if name not in head.defaults:
            choices = ", ".join(head.defaults) or "none"
            raise InputError(f"The head {head.name!r} has no option {quote(name)}. Its options are: {choices}.")
    options = {**head.defaults, **given}
    head.check_options(options)
    return options


def make_head(
    name: str,
    dimension: int,
    task: Task = "classify",
    table: bool = False,
    period: float | None = None,
    **options: float,
) -> Head:
    head = head_class(name, task)
    return head(Shape(dimension, task, table, complete_options(head, options), period))
