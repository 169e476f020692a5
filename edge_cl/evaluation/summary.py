"""A comparison in words and tables, the same for the terminal and the report."""

from typing import NamedTuple

from edge_cl.errors import quote
from edge_cl.evaluation.comparison import Comparison

REPEAT_LAST = "repeat the last label"
_VERDICTS = {"helps": "helped by", "harms": "harmed by", "mixed": "both"}
_ORDERS = {"own": "in their own order", "shuffled": "shuffled", "by-label": "label by label"}


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def description(comparison: Comparison) -> str:
    labels = f" of {len(comparison.labels):,} labels" if len(comparison.labels) > 1 else ""
    return f"{comparison.samples:,} samples{labels}, {_ORDERS[comparison.order]}. Backbone: {comparison.backbone}."


def advice(comparison: Comparison) -> list[str]:
    """Warn where the tables are easily misread."""
    small = comparison.small_groups
    return _order_advice(comparison) + ([f"Too small to compare as groups: {quote(small, 200)}."] if small else [])


def _order_advice(comparison: Comparison) -> list[str]:
    if comparison.label_by_label:
        return [
            "The samples come label by label, so repeating the last label is nearly always right and test-then-train "
            "says little. Go by the held-out score, or try --order shuffled."
        ]
    if comparison.task == "regress":
        if comparison.repeat_last < min(run.running for run in comparison.heads):
            return ["Repeating the last value beats every head. If it is known in use, add it as a column."]
    elif comparison.repeat_last > max(run.running for run in comparison.heads):
        hint = "" if comparison.sequential else " If labels come in runs in real use too, try --sequential."
        return [f"Repeating the last label beats every head.{hint}"]
    return []


def scores_table(comparison: Comparison) -> Table:
    def shown(score: float | None) -> str:
        return "–" if score is None else f"{score:.4g}" if comparison.task == "regress" else f"{score:.1%}"

    measure = "error" if comparison.task == "regress" else "accuracy"
    rows = [[run.head, shown(run.running), shown(run.held_out), f"{run.milliseconds:.2f}"] for run in comparison.heads]
    return Table(
        ["head", f"test-then-train {measure}", f"held-out {measure}", "ms a sample"],
        [*rows, [REPEAT_LAST, shown(comparison.repeat_last), "–", "–"]],
    )


def transfer_table(comparison: Comparison) -> Table:
    rows = [
        [
            each.head,
            f"{each.final_accuracy:.1%}",
            f"{each.cumulative_accuracy:.1%}",
            points(each.forgetting).lstrip("+"),
            points(each.backward_transfer),
            points(each.forward_transfer),
        ]
        for each in comparison.transfer
    ]
    return Table(["head", "final", "cumulative", "forgetting", "backward transfer", "forward transfer"], rows)


def interference_table(comparison: Comparison) -> Table:
    """For each group, the others that clearly change its accuracy."""

    def sources(target: str, verdict: str) -> str:
        found = (pair.source for pair in comparison.interference if (pair.target, pair.verdict) == (target, verdict))
        return ", ".join(found) or "–"

    rows = [[name, *(sources(name, verdict) for verdict in _VERDICTS)] for name in comparison.groups]
    return Table(["group", *_VERDICTS.values()], rows)


def points(change: float) -> str:
    """A difference of accuracies, in percentage points."""
    return f"{100 * change:+.1f}" if abs(change) >= 0.0005 else "0.0"
