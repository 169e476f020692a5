"""`scan`."""

import csv
from collections.abc import Iterator
from io import StringIO
from pathlib import Path

from click import Option, UsageError

from edge_cl.arguments import as_cell
from edge_cl.cli import options as o
from edge_cl.cli.learners import Place
from edge_cl.cli.output import advancing, note, say, say_fields, show_json
from edge_cl.cli.stopping import orderly_stop
from edge_cl.results import Span


@o.command(
    o.NAME,
    o.FILE,
    Option(["--audacity"], is_flag=True, help="Print a label track, for Audacity's File > Import > Labels."),
    Option(["--rate"], type=float, help="For motion: the readings a second, in place of a clock column."),
    Option(["--review"], is_flag=True, help="Also list what has no label, and give each span an id for feedback."),
    *o.COMMON,
)
def scan(name: str, file: Path, audacity: bool, rate: float | None, review: bool, as_json: bool) -> None:
    """List what is when in a long recording of sound or motion, as CSV."""
    if audacity and as_json:
        raise UsageError("--audacity and --json are two formats. Give one.")
    place = Place(name)
    with orderly_stop(), place.open_to_ask() as learner:
        place.load_backbone(learner)
        with advancing("Scanning") as progress:
            spans = learner.scan(file, rate=rate, review=review, progress=progress)
    if as_json:
        show_json(spans)
    elif audacity:
        say_fields(_label_track(spans))
    else:
        say(*_table(spans, review))
    if not spans:
        note("Nothing that was taught is in this recording.")


def _table(spans: list[Span], with_ids: bool) -> Iterator[str]:
    rows: list[list[object]] = [["start", "end", "label", "confidence", "id"]]
    rows += ([span.start, span.end, as_cell(span.label), round(span.confidence, 3), span.id] for span in spans)
    for row in rows:
        csv.writer(line := StringIO()).writerow(row if with_ids else row[:-1])
        yield line.getvalue().removesuffix("\r\n")


def _label_track(spans: list[Span]) -> Iterator[list[str]]:
    """Audacity reads start, end and text between tabs, with no header and no quoting."""
    for span in spans:
        yield [f"{span.start:.6f}", f"{span.end:.6f}", span.label or "?"]
