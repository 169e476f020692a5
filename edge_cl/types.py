"""The types that pass between the parts."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[np.floating[Any]]
Matrix: TypeAlias = NDArray[np.floating[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Arrays: TypeAlias = dict[str, NDArray[Any]]

Row: TypeAlias = dict[str, float | str | None] | list[float | str | None]
"""A checked table row, by column name or by position. A cell is a finite number, a category, or None for missing."""

Embedding: TypeAlias = Vector | Row
"""A finite float32 vector of unit length. A table row is its own embedding."""

Sample: TypeAlias = Any
"""Whatever a user hands over. The backbone checks it."""

Label: TypeAlias = str | bool | float
"""Text for `classify`, true or false for `rank`, a number for `regress`."""

Kind: TypeAlias = Literal["picture", "sound", "text", "vector", "row"]
Task: TypeAlias = Literal["classify", "rank", "regress"]
OnDrift: TypeAlias = Literal["warn", "hold", "rollback"]
