"""The types that pass between the parts."""

from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Vector: TypeAlias = NDArray[np.floating[Any]]
    Matrix: TypeAlias = NDArray[np.floating[Any]]
    Mask: TypeAlias = NDArray[np.bool_]
    Arrays: TypeAlias = dict[str, NDArray[Any]]
    Grid: TypeAlias = NDArray[np.int8]
    """What a picture shows where: (rows, columns, numbers a cell), with each cell of the length `CELL_LENGTH`."""
else:  # Only annotations use them, and a command that asks a server starts sooner without NumPy.
    Vector = Matrix = Mask = Arrays = Grid = Any


class Quantity(NamedTuple):
    """A `text` that stands for a `number` in a `unit`. To a column of categories it is still the text."""

    text: str
    number: float
    unit: str


Cell: TypeAlias = float | Quantity | str | None
"""A finite number, with or without a unit; a category; or None for missing."""
Row: TypeAlias = dict[str, Cell] | list[Cell]
"""A checked table row, by column name or by position."""

CELL_LENGTH = 127


class Views(NamedTuple):
    """Several descriptions of one sample, of which a head learns how much each counts.

    `vector` is the backbone's own, and `others` are further unit vectors. The cells of a picture's `grid` are each
    less its mean cell.
    """

    vector: Vector
    others: tuple[Vector, ...] = ()
    grid: Grid | None = None


class Features(NamedTuple):
    """Finite float32 measurements of any scale and of a fixed number, which are standardised like a row's columns."""

    values: Vector
    channels: tuple[str, ...] = ()
    """What they were measured on, in equal shares, if that has names."""


Embedding: TypeAlias = Vector | Views | Features | Row
"""A plain vector is finite, float32 and of unit length. A table row is its own embedding."""

Sample: TypeAlias = Any
"""Whatever a user hands over. The backbone checks it."""

Label: TypeAlias = str | bool | float
"""Text for `classify`, true or false for `rank`, a number for `regress`."""

Kind: TypeAlias = Literal["picture", "sound", "text", "vector", "row", "motion"]
Task: TypeAlias = Literal["classify", "rank", "regress"]
OnDrift: TypeAlias = Literal["warn", "hold", "rollback"]
