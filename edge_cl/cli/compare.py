"""`compare`: several heads on a user's data, and how that data behaves."""

import os
from dataclasses import asdict
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast, get_args

from click import Argument, Option

from edge_cl.cli import options as o
from edge_cl.cli.importing import Skips
from edge_cl.cli.output import downloading, note, show, table, track
from edge_cl.cli.samples import with_notes
from edge_cl.errors import InputError, quote
from edge_cl.importing import reading_for

if TYPE_CHECKING:
    from edge_cl.evaluation.comparison import Comparison

_FIRST_SAMPLES = 200


@o.command(
    Argument(["path"], type=o.PATH, metavar="DATA"),
    Option(["--order"], default="own", help="own (the default), shuffled or by-label."),
    Option(["--head", "heads"], multiple=True, help="A head to try; else all. Can be repeated."),
    Option(["--group-by"], help="A table's column, or a regular expression for files' names."),
    Option(["--report"], type=o.PATH, metavar="FILE.html", help="Write a report."),
    o.BACKBONE,
    o.TASK,
    o.SEQUENTIAL,
    o.MAX_DECAY,
    o.DEVICE,
    o.EXACT_LABELS,
    *o.LABELLED_TABLES,
    o.JSON,
)
def compare(
    path: Path,
    order: str,
    heads: tuple[str, ...],
    group_by: str | None,
    report: Path | None,
    backbone: str | None,
    device: str | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Stream labelled data through several heads, and see how it behaves. No learner is made or changed."""
    from edge_cl.backbones import fitting_backbone, open_backbone
    from edge_cl.datasets.paths import read_data
    from edge_cl.devices import load_profile
    from edge_cl.evaluation.comparison import compare_heads
    from edge_cl.evaluation.grouping import by_column, by_pattern
    from edge_cl.evaluation.lessons import Order, embed_items
    from edge_cl.evaluation.report import render_report
    from edge_cl.evaluation.trial import contenders
    from edge_cl.settings import check_settings

    # Embedding can take minutes, so all that can be refused is refused first.
    if order not in get_args(Order):
        raise InputError(f"--order is {quote(order)}. Give own, shuffled or by-label.")
    if group_by and given["task"] == "regress":
        raise InputError("--group-by compares accuracies, which amounts do not have. Leave it or --task regress out.")
    if report:
        _check_report(report, path)
    profile = load_profile(device or "auto")
    chosen = check_settings({name: given[name] for name in ("task", "sequential", "max_decay")})
    group_of = None if not group_by else by_pattern(group_by, path) if path.is_dir() else by_column(group_by)
    model = open_backbone(backbone, profile) if backbone else None
    column = None if path.is_dir() else group_by
    data = read_data([path], reading_for(given, None, kind=model and model.kind, group_column=column))
    items = with_notes(data, schema=True)
    first = list(islice(items, _FIRST_SAMPLES))
    with downloading() as progress:
        samples = [item.sample for item in first if not item.problem]
        model = model or open_backbone(fitting_backbone(data.kind, samples, profile, progress), profile)
        settings = contenders(heads, model.name, profile.slots, chosen)
        model.load(progress)

    examples, unusable = embed_items(track(chain(first, items), "Embedding", data.total), model, group_of)
    skips = Skips()
    for origin, reason in unusable:
        skips.add(origin, reason)
    if not examples:
        raise skips.failure("compared")
    comparison = compare_heads(examples, settings, cast(Order, order), track)
    show({**asdict(comparison), "skipped": skips.listed}, as_json, *_lines(comparison))
    if report:
        _write(report, render_report(path.absolute().name, comparison, unusable))


def _lines(comparison: "Comparison") -> list[str]:
    from edge_cl.evaluation import summary

    lines = [summary.description(comparison), "", *table(*summary.scores_table(comparison))]
    for line in summary.advice(comparison):
        lines += ["", line]
    if comparison.groups:
        lines += ["", f"Group after group: {', '.join(comparison.groups)}.", ""]
        lines += [*table(*summary.transfer_table(comparison)), ""]
        lines += table(*summary.interference_table(comparison))
    return lines


def _check_report(report: Path, data: Path) -> None:
    if os.path.isdir(report) or not os.path.isdir(report.parent):  # noqa: PTH112 - Path.is_dir can raise
        raise InputError(f"Cannot write the report to {report}. Name a file in a folder that exists.")
    if report.suffix.lower() not in (".html", ".htm") or report.resolve() == data.resolve():
        raise InputError(f"--report is {report}. Give it a name of its own that ends in .html.")


def _write(report: Path, page: str) -> None:
    try:
        report.write_text(page, encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise InputError(f"Cannot write the report to {report}: {error.strerror}. Choose another place.") from None
    note(f"Wrote {report}.")
