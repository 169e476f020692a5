"""A computation written in NumPy's words and noted down, so that either kind of model file can be written from it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike, NDArray


@dataclass(eq=False)
class Tensor(NDArrayOperatorsMixin):
    """The result of `operator` on `inputs`. Arithmetic, comparisons and NumPy's elementwise functions give new ones.

    `value` is a constant's data. For all others it is an example, of which only the shape and type matter.
    """

    operator: str
    inputs: tuple["Tensor", ...]
    value: NDArray[Any]
    option: Any = None

    __hash__ = object.__hash__

    @property
    def shape(self) -> tuple[int, ...]:
        return self.value.shape

    @property
    def T(self) -> "Tensor":  # noqa: N802
        return self.transpose(*reversed(range(len(self.shape))))

    def __array_ufunc__(self, function: np.ufunc, method: str, *operands: Any, **options: Any) -> "Tensor":
        if method != "__call__" or options:
            return NotImplemented
        if function is np.matmul:
            return _product(*map(real, operands))
        return _apply(function.__name__, function, *map(real, operands))

    def __getitem__(self, rows: slice) -> "Tensor":
        start, stop, _ = rows.indices(self.shape[0])
        return Tensor("rows", (self,), self.value[start:stop], (start, stop))

    def astype(self, dtype: DTypeLike) -> "Tensor":
        return self if self.value.dtype == dtype else Tensor("astype", (self,), np.zeros(self.shape, dtype))

    def reshape(self, *shape: int) -> "Tensor":
        return Tensor("reshape", (self,), self.value.reshape(shape))

    def transpose(self, *axes: int) -> "Tensor":
        return Tensor("transpose", (self,), self.value.transpose(axes), axes)

    def clip(self, low: Any, high: Any) -> Any:
        return np.minimum(np.maximum(real(self), low), high)

    def sum(self, axis: int = -1, keepdims: bool = True) -> "Tensor":
        """The axis is kept, with length 1. So it is by `max` and `min`."""
        return _apply("sum", lambda x: x.sum(axis, keepdims=True), real(self), option=axis % len(self.shape))

    def max(self, axis: int = -1) -> "Tensor":
        return _apply("max", lambda x: x.max(axis, keepdims=True), real(self), option=axis % len(self.shape))

    def min(self, axis: int = -1) -> "Tensor":
        return -(-self).max(axis)

    def places_of_largest(self, count: int) -> "Tensor":
        """Where a vector's largest values are, the largest first, for `take`."""
        count = min(count, len(self.value))
        return Tensor("places_of_largest", (real(self),), np.zeros(count, np.int32), count)


def placeholder(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> Tensor:
    """The file's input."""
    return Tensor("input", (), np.zeros(shape, dtype))


def real(operand: Any) -> Any:
    """A tensor, array or number as a float32 tensor."""
    return _as_tensor(operand).astype(np.float32)


def take(rows: Any, places: Tensor) -> Any:
    """The rows of a tensor or array at these places, in float32."""
    source = _as_tensor(rows)
    return real(Tensor("take", (source, places), source.value[places.value]))


def concatenate(*vectors: Any) -> Any:
    return _apply("concatenate", lambda *values: np.concatenate(values), *map(real, vectors))


def where(condition: Any, chosen: Any, other: Any) -> Any:
    """Both must be finite, as they are blended."""
    return condition * chosen + (1 - condition) * other


def softmax(logits: Any) -> Any:
    powers = np.exp(logits - logits.max())
    return powers / powers.sum()


def unit(vectors: Any) -> Any:
    """Scale to length 1 along the last axis. Zeros stay zeros."""
    shrunk = vectors / np.maximum(abs(vectors).max(), 1e-30)  # or the squares of huge numbers would overflow
    return shrunk / np.maximum(np.sqrt((shrunk * shrunk).sum()), 1e-30)


def _as_tensor(operand: Any) -> Tensor:
    """An int8 array stays int8 in the file."""
    if isinstance(operand, Tensor):
        return operand
    array, largest = np.ascontiguousarray(operand), np.finfo(np.float32).max
    data = array if array.dtype == np.int8 else array.astype(np.float64).clip(-largest, largest).astype(np.float32)
    return Tensor("constant", (), data)


def _product(a: Tensor, b: Tensor) -> Tensor:
    """TFLite multiplies matrices only, so a vector goes in as a row or a column."""
    if len(a.shape) > 1 and len(b.shape) > 1:
        return _apply("matmul", np.matmul, a, b)
    shape = (a.value @ b.value).shape or (1,)
    return _product(a if len(a.shape) > 1 else a.reshape(1, -1), b if len(b.shape) > 1 else b.reshape(-1, 1)).reshape(
        *shape
    )


def _apply(operator: str, function: Callable[..., Any], *inputs: Tensor, option: Any = None) -> Tensor:
    with np.errstate(all="ignore"):
        return Tensor(operator, inputs, np.zeros_like(function(*(tensor.value for tensor in inputs))), option)
