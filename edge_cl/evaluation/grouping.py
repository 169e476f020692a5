"""What `--group-by` names: a table's column, or a pattern in the names of files."""

import re
from collections.abc import Callable
from pathlib import Path

from edge_cl.datasets.items import Item
from edge_cl.errors import InputError, quote
from edge_cl.naming import folded
from edge_cl.tables.cells import as_text


def by_pattern(pattern: str, folder: Path) -> Callable[[Item], str]:
    """The group is the first bracket's match, or else the whole match. With a `/`, the path in `folder` is searched."""
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise InputError(
            f"--group-by {quote(pattern)} is not a regular expression: {error}. "
            "For the letters that start a file's name, give '^[a-z]+'."
        ) from None

    def group_of(item: Item) -> str:
        path = Path(item.origin)
        found = expression.search(path.relative_to(folder).as_posix() if "/" in pattern else path.name)
        if not found or not (group := found[min(expression.groups, 1)]):
            raise InputError(f"Its name does not match --group-by {quote(pattern)}.")
        return group

    return group_of


def by_column(column: str) -> Callable[[Item], str]:
    """The column is given by name, or by number from 1. Stray case and spaces make no new group."""
    spellings: dict[str, str] = {}

    def group_of(item: Item) -> str:
        numbered = {str(number): cell for number, cell in enumerate(item.columns.values(), 1)}
        named = {folded(name): cell for name, cell in item.columns.items()}
        if not (cell := as_text((numbered | named).get(folded(column)))):
            raise InputError(f"It has nothing in the column {quote(column)}.")
        return spellings.setdefault(folded(cell), cell)

    return group_of
