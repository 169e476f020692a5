"""Everything that a command prints. Results go to standard output; progress, notes and errors to standard error.

Users' text is never read as markup, and its control characters are shown as escapes instead of being obeyed.
"""

import dataclasses
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, TextIO, TypeVar

import click

from edge_cl.errors import EdgeCLError

if TYPE_CHECKING:
    from rich.progress import Progress

T = TypeVar("T")

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def show(result: object, as_json: bool, *lines: str) -> None:
    """Print `result` as JSON if that was asked for, else the lines."""
    if as_json:
        show_json(result)
    else:
        say(*lines)


def show_json(result: object) -> None:
    """Print one line of JSON. `result` may hold dataclasses, arrays and paths."""
    _write(sys.stdout, json.dumps(result, default=_plain_data))


def say(*lines: str) -> None:
    """Print lines of the result."""
    for line in lines:
        _write(sys.stdout, _printable(line))


def say_fields(rows: Iterable[Sequence[str]]) -> None:
    """Print lines whose fields lie between tabs."""
    for row in rows:
        _write(sys.stdout, "\t".join(map(_printable, row)))


def note(*lines: str) -> None:
    """Print remarks that are no part of the result."""
    for line in lines:
        _write(sys.stderr, _printable(line))


def show_error(error: EdgeCLError, as_json: bool) -> None:
    """Say why a command failed."""
    note(*f"Error: {error}".split("\n"))
    if as_json:
        public = next(kind for kind in type(error).__mro__ if kind.__module__ == EdgeCLError.__module__)
        show_json({"error": public.__name__, "message": str(error)})


def confirm(question: str, answered: bool) -> None:
    """Ask whoever is at the terminal before something final, and stop unless they agree. Scripts are not asked."""
    if not answered and sys.stdin is not None and sys.stdin.isatty():
        click.confirm(_printable(question), abort=True, err=True)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    """Lay out aligned lines for `say` or `show`. Nothing is cut or wrapped, so they can be searched and copied."""
    from rich.cells import cell_len

    cells = [[_printable(str(cell)) for cell in row] for row in ([header, *rows] if header else rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in cells
    ]


def count(number: int, noun: str) -> str:
    """Say "1 lesson" or "1,200 lessons"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def track(items: Iterable[T], doing: str, total: int | None = None) -> Iterator[T]:
    """Yield the items, and show how far that has come."""
    with counting(doing, total) as advance:
        for item in items:
            yield item
            advance()


@contextmanager
def counting(doing: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Show progress at a terminal, and give the function that counts one more step."""
    if not sys.stderr.isatty():
        yield lambda: None
        return
    with _progress(in_bytes=False) as progress:
        task = progress.add_task(doing, total=total)
        yield lambda: progress.advance(task)


@contextmanager
def advancing(doing: str) -> Iterator[Callable[[float], None]]:
    """Show progress at a terminal, and give the function that is told the share that is done."""
    with _progress(in_bytes=False, in_steps=False) as progress:
        task = progress.add_task(doing, total=1)
        yield lambda share: progress.update(task, completed=share)


@contextmanager
def downloading() -> Iterator[Callable[[str, int, int | None], None]]:
    """Give a `Report` for `Backbone.load`, which shows each stage of a download or build. Mostly there is none."""
    with ExitStack() as shown:
        bar = cache(lambda: shown.enter_context(_progress(in_bytes=True)))
        tasks: dict[str, Any] = {}

        def report(stage: str, done: int, total: int | None) -> None:
            if stage not in tasks:
                for earlier in tasks.values():
                    bar().update(earlier, visible=False)
                tasks[stage] = bar().add_task(stage)
                if bar().disable:
                    note(stage)
            bar().update(tasks[stage], completed=done, total=total)

        yield report


def _progress(in_bytes: bool, in_steps: bool = True) -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        DownloadColumn() if in_bytes else MofNCompleteColumn() if in_steps else TextColumn("{task.percentage:3.0f}%"),
        TimeRemainingColumn(),
        console=Console(stderr=True, markup=False, highlight=False, emoji=False),
        transient=True,
        refresh_per_second=4,
        redirect_stdout=sys.stdout.isatty(),
        disable=not sys.stderr.isatty(),
    )


def _printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def _write(stream: TextIO, line: str) -> None:
    encoding = getattr(stream, "encoding", None) or "utf-8"
    stream.write(line.encode(encoding, "backslashreplace").decode(encoding) + "\n")
    stream.flush()


def _plain_data(value: Any) -> object:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    return str(value) if isinstance(value, PurePath) else value.tolist()
