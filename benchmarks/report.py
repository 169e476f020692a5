"""Prints results as Markdown tables, a row as soon as it is known."""

from collections.abc import Iterable, Sequence

Row = Sequence[str | float]


def show(title: str, header: Sequence[str], rows: Iterable[Row], form: str = ".1f") -> None:
    print(f"\n{title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(cell if isinstance(cell, str) else format(cell, form) for cell in row)} |", flush=True)
