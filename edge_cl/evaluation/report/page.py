"""The report's sections."""

import math
from collections import Counter
from collections.abc import Sequence
from importlib.resources import files

from edge_cl.evaluation import summary
from edge_cl.evaluation.comparison import Comparison
from edge_cl.evaluation.groups import Transfer
from edge_cl.evaluation.lessons import Unusable
from edge_cl.evaluation.report.charts import Cell, legend, line_chart, shaded_table
from edge_cl.evaluation.report.markup import Markup, tag
from edge_cl.evaluation.streams import Run
from edge_cl.types import Label

# A larger confusion matrix cannot be read, so the commonest mistakes are listed instead.
MOST_LABELS_SHOWN = 16
MOST_ROWS_SHOWN = 15


def render_report(title: str, comparison: Comparison, unusable: Sequence[Unusable] = ()) -> str:
    """The whole page."""
    body = [
        tag("p", "edge-cl compare", class_="brand"),
        tag("h1", title),
        tag("p", summary.description(comparison)),
        _table(summary.scores_table(comparison)),
        *(tag("p", line, class_="advice") for line in summary.advice(comparison)),
        _curves(comparison),
    ]
    if any(run.confusion for run in comparison.heads):
        body.append(_confusions(comparison))
    if comparison.groups:
        body += [_transfer(comparison), _interference(comparison)]
    if unusable:
        listed = summary.Table(["sample", "why"], [list(item) for item in unusable[:MOST_ROWS_SHOWN]])
        body.append(_section("Left out", f"{len(unusable):,} could not be used.", _table(listed, words=2)))
    head = tag(
        "head",
        Markup('<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'),
        tag("title", f"{title}: edge-cl compare"),
        tag("style", Markup(files(__package__).joinpath("style.css").read_text(encoding="utf-8"))),
    )
    return "<!doctype html>\n" + tag("html", head, tag("body", tag("main", *body)), lang="en") + "\n"


def _curves(comparison: Comparison) -> Markup:
    runs = {f"head-{number}": run for number, run in enumerate(comparison.heads)}
    accuracy = comparison.task != "regress"
    running = {style: run.running_curve for style, run in runs.items()} | {"baseline": comparison.repeat_last_curve}
    # A regression's first errors can be huge, and would flatten the rest.
    most = math.inf if accuracy else 3 * max(comparison.repeat_last, *(run.running for run in runs.values()))
    measure = "Accuracy" if accuracy else "Mean absolute error"
    charts = [
        ("Test-then-train", f"{measure} on the latest samples, each asked before it is taught.", running, accuracy),
        (
            "Held out",
            f"{measure} on samples from all over the stream that are never taught.",
            {style: run.held_out_curve for style, run in runs.items()},
            accuracy,
        ),
        (
            "Decay",
            "The share of its memory that a head erases in one lesson. A rise can mark a change in the data.",
            {style: run.decay_curve for style, run in runs.items()},
            True,
        ),
    ]
    figures = [
        _figure(title, line_chart(title, curves, percent, math.inf if percent else most), caption)
        for title, caption, curves, percent in charts
        if any(curves.values())
    ]
    names = {style: run.head for style, run in runs.items()} | {"baseline": summary.REPEAT_LAST}
    return tag("section", tag("h2", "Along the stream"), legend(names), tag("div", *figures, class_="charts"))


def _confusions(comparison: Comparison) -> Markup:
    asked = "held-out samples" if comparison.label_by_label else "test-then-train answers"
    if len(comparison.labels) <= MOST_LABELS_SHOWN:
        caption = f"Counts of {asked}. Each row is a true label, and each column an answer."
        figures = [
            _figure(run.head, _confusion_matrix(run, sorted(comparison.labels, key=str))) for run in comparison.heads
        ]
    else:
        caption = f"The commonest mistakes among the {asked}."
        figures = [_figure(run.head, _mistakes(run)) for run in comparison.heads]
    return _section("Confusion", caption, tag("div", *figures, class_="figures"))


def _confusion_matrix(run: Run, labels: list[Label]) -> Markup:
    counts = Counter({(label, guess): samples for label, guess, samples in run.confusion})

    def cell(row: int, column: int) -> Cell | None:
        label, guess = labels[row], labels[column]
        if not (count := counts[label, guess]):
            return None
        total = sum(counts[label, other] for other in labels)
        hint = f"{label} answered as {guess}: {count:,} of {total:,}"
        return Cell(f"{count:,}", "good" if row == column else "bad", (count / total) ** 0.5, hint)

    return shaded_table([str(label) for label in labels], cell)


def _mistakes(run: Run) -> Markup:
    rows = [[str(label), str(guess), f"{samples:,}"] for label, guess, samples in run.confusion if label != guess]
    header = ["true label", "answer", "samples"]
    return _table(summary.Table(header, rows[:MOST_ROWS_SHOWN]), words=2) if rows else tag("p", "None.")


def _transfer(comparison: Comparison) -> Markup:
    names = list(comparison.groups)

    def matrix(transfer: Transfer) -> Markup:
        def cell(row: int, column: int) -> Cell:
            accuracy = transfer.matrix[row][column]
            hint = f"{names[column]}, after learning {names[row]}: {accuracy:.1%}"
            return Cell(f"{100 * accuracy:.0f}", "good" if column <= row else "untaught", accuracy**3, hint)

        return _figure(transfer.head, shaded_table(names, cell))

    return _section(
        "Group after group",
        "The groups are taught in turn. Final and cumulative are average accuracies; the rest are in points. "
        "Backward transfer is what later groups did to earlier ones, and forward transfer how far above chance a "
        "group stood before it was taught.",
        _table(summary.transfer_table(comparison)),
        tag("p", "Percent right on each column's group, after learning each row's. Grey: not yet taught."),
        tag("div", *map(matrix, comparison.transfer), class_="figures"),
    )


def _interference(comparison: Comparison) -> Markup:
    names, pairs = list(comparison.groups), {(pair.source, pair.target): pair for pair in comparison.interference}

    def matrix(stage: str, caption: str) -> Markup:
        def cell(row: int, column: int) -> Cell | None:
            if row == column:
                return None
            effect, hint = getattr(pairs[names[row], names[column]], stage), f"{names[row]} on {names[column]}"
            tone = "unclear" if not effect.clear else "good" if effect.change > 0 else "bad"
            return Cell(summary.points(effect.change), tone, min(0.2 + 2 * abs(effect.change), 1), hint)

        return _figure(stage.capitalize(), shaded_table(names, cell), caption)

    early = matrix("early", "The column's group joins with one lesson a label.")
    settled = matrix("settled", "Both groups are fully taught, mixed.")
    return _section(
        "Which groups should share a learner",
        f"Each pair of groups shares a learner with the head {comparison.heads[0].head}. One that is harmed is "
        "better off with a learner of its own.",
        _table(summary.interference_table(comparison), words=4),
        tag("p", "The points of accuracy that each row's lessons add to each column. Only clear effects are coloured."),
        tag("div", early, settled, class_="figures"),
    )


def _section(title: str, caption: str, *content: Markup) -> Markup:
    return tag("section", tag("h2", title), tag("p", caption), *content)


def _figure(title: str, content: Markup, caption: str = "") -> Markup:
    return tag("figure", tag("figcaption", tag("h3", title), caption), content)


def _table(table: summary.Table, words: int = 1) -> Markup:
    """The first `words` columns are text, and the rest numbers."""

    def row(cells: list[str], name: str) -> Markup:
        return tag("tr", *(tag(name, cell, class_="words" if at < words else "") for at, cell in enumerate(cells)))

    rows = [row(table.header, "th"), *(row(cells, "td") for cells in table.rows)]
    return tag("div", tag("table", *rows, class_="plain"), class_="scrolls")
