"""Several heads on the same data: all that `edge-cl compare` measures."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from edge_cl.errors import InputError
from edge_cl.evaluation.groups import Interference, Transfer, choose_groups, fold_changes, interference, transfer
from edge_cl.evaluation.lessons import FOLDS, Example, Order, count_labels, ordered
from edge_cl.evaluation.streams import Curve, Run, repeat_last, run_stream
from edge_cl.settings import Settings
from edge_cl.types import Label, Task

Track = Callable[[Sequence[Any], str, int], Iterable[Any]]
"""Passes items through while it shows how far that has come; told what is being done, and how many there are."""


@dataclass(frozen=True)
class Comparison:
    """A stream is `label_by_label` if its label hardly ever changes, so that only held-out scores mean much.

    `interference` is that of the first head. `small_groups` are in the stream, but too small to test on.
    """

    backbone: str
    task: Task
    order: Order
    sequential: bool
    samples: int
    labels: list[Label]
    label_by_label: bool
    repeat_last: float
    repeat_last_curve: Curve
    heads: list[Run]
    groups: dict[str, int]
    small_groups: list[str]
    transfer: list[Transfer]
    interference: list[Interference]


def compare_heads(
    examples: Sequence[Example],
    heads: Sequence[Settings],
    order: Order = "own",
    track: Track = lambda items, doing, total: items,
) -> Comparison:
    """Measure each head; and if the examples have groups, what those do to each other."""
    if len(examples) < 2:
        raise InputError(f"A comparison needs at least 2 usable samples, and there are {len(examples)}.")
    first = heads[0]
    labels = [] if first.task == "regress" else list(count_labels(examples))
    groups, small_groups = choose_groups(examples) if examples[0].group else ({}, [])

    stream = ordered(examples, order)
    changes = sum(stream[index].label != stream[index - 1].label for index in range(1, len(stream)))
    label_by_label = changes < len(labels) and 2 * len(labels) <= len(stream)
    runs = [run_stream(head, stream, label_by_label) for head in track(heads, "Streaming", len(heads))]
    transfers, effects = [], []
    if groups:
        transfers = [transfer(head, groups, order) for head in track(heads, "Group after group", len(heads))]
        effects = interference([fold_changes(first, groups, fold) for fold in track(range(FOLDS), "Pairs", FOLDS)])
    return Comparison(
        first.backbone,
        first.task,
        order,
        first.sequential,
        len(stream),
        labels,
        label_by_label,
        *repeat_last(stream),
        runs,
        {name: len(members) for name, members in groups.items()},
        small_groups,
        transfers,
        effects,
    )
