"""`compare`: several heads on a user's data, and how that data behaves."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast, get_args

import typer

from edge_cl.cli import options as o
from edge_cl.cli.output import downloading, note, show, table, track
from edge_cl.cli.samples import reading_for, with_notes
from edge_cl.cli.teach import Skips
from edge_cl.errors import InputError, quote

if TYPE_CHECKING:
    from edge_cl.evaluation.comparison import Comparison
    from edge_cl.inputs.items import Data


@o.taking(o.LABELLED_TABLES)
def compare(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(metavar="DATA", help="A folder, table or JSON Lines.", readable=False)],
    order: Annotated[str, typer.Option("--order", help="own, shuffled or by-label.")] = "own",
    heads: Annotated[list[str] | None, typer.Option("--head", help="A head to try; else all. Can be repeated.")] = None,
    group_by: Annotated[
        str | None, typer.Option("--group-by", help="A table's column, or a regular expression for files' names.")
    ] = None,
    report: Annotated[Path | None, typer.Option("--report", metavar="FILE.html", help="Write a report.")] = None,
    backbone: o.Backbone = None,
    task: o.Task = None,
    sequential: o.Sequential = None,
    max_decay: o.MaxDecay = None,
    device: o.Device = None,
    exact_labels: o.ExactLabels = False,
    as_json: o.Json = False,
) -> None:
    """Stream labelled data through several heads, and see how it behaves. No learner is made or changed."""
    from edge_cl.backbones import open_backbone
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
    if group_by and task == "regress":
        raise InputError("--group-by compares accuracies, which amounts do not have. Leave it or --task regress out.")
    if report:
        _check_report(report, path)
    profile, given = load_profile(device or "auto"), {"task": task, "sequential": sequential, "max_decay": max_decay}
    given = check_settings(given)
    group_of = None if not group_by else by_pattern(group_by, path) if path.is_dir() else by_column(group_by)
    model = open_backbone(backbone, profile) if backbone else None
    data = _read(path, context.params | {"kind": model and model.kind}, None if path.is_dir() else group_by)
    model = model or open_backbone(profile.backbone_for(data.kind), profile)
    settings = contenders(heads or (), model.name, profile.slots, given)
    with downloading() as progress:
        model.load(progress)

    examples, unusable = embed_items(track(with_notes(data), "Embedding", data.total), model, group_of)
    skips = Skips()
    for origin, reason in unusable:
        skips.add(origin, reason)
    if not examples:
        raise skips.failure("compared")
    comparison = compare_heads(examples, settings, cast(Order, order), track)
    show({**asdict(comparison), "skipped": skips.listed}, as_json, *_lines(comparison))
    if report:
        _write(report, render_report(path.absolute().name, comparison, unusable))


def _read(path: Path, parameters: dict[str, Any], group_column: str | None) -> "Data":
    """The group's column is no part of the sample: a head must not be told which group a row is from."""
    from edge_cl.inputs.data import read_data

    ignored = [*(parameters["ignore_columns"] or ()), *([group_column] if group_column else ())]
    try:
        return read_data([path], reading_for(parameters, None, ignore_columns=ignored))
    except InputError as error:
        column = quote(group_column)
        raise InputError(str(error).replace(f"{column} for --ignore-column", f"{column} for --group-by")) from None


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
