"""Arrays that note down what is done to them, so that either kind of model file can be written from NumPy code.

The learner's own code is run on them, and so its mathematics is written once. They follow NumPy as far as that code
needs. All that is computed is float32, and a comparison gives 0 or 1. Branching on a tensor raises `TypeError`.
"""

import hashlib
import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike, NDArray

Axes = int | tuple[int, ...] | None


@dataclass(eq=False)
class Tensor(NDArrayOperatorsMixin):
    """The result of `operator` on `inputs`.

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
    def stored_shape(self) -> tuple[int, ...]:
        """In a file, a single number is a vector of one, which broadcasts alike and suits every runtime."""
        return self.shape or (1,)

    @property
    def T(self) -> "Tensor":  # noqa: N802
        return self.transpose(*reversed(range(len(self.shape))))

    def __len__(self) -> int:
        return len(self.value)

    def __bool__(self) -> bool:
        raise TypeError("A tensor has no value yet, so code that is traced cannot branch on it.")

    def __array_ufunc__(self, function: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        """An operation in place gives a new tensor too, which Python then binds to the name."""
        if method != "__call__" or options.keys() - {"out"}:
            return NotImplemented
        tensors = list(map(real, operands))
        if function in _COMPOSED:
            return _COMPOSED[function](*tensors)
        return real(_apply(function.__name__, function, *tensors))

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        return _COMPOSED[function](*arguments, **options) if function in _COMPOSED else NotImplemented

    def __getitem__(self, index: Any) -> "Tensor":
        """Slices without a step, single places, `...`, and None for a new axis."""
        parts = [part for part in (index if isinstance(index, tuple) else (index,)) if part is not None]
        parts += [] if ... in parts else [...]
        rest = parts.index(...)
        parts[rest : rest + 1] = [slice(None)] * (len(self.shape) - len(parts) + 1)
        spans = [range(side)[part] for side, part in zip(self.shape, parts, strict=True)]
        bounds = [(span, span + 1) if isinstance(span, int) else (span.start, span.stop) for span in spans]
        cut = self.value[tuple(slice(*bound) for bound in bounds)]
        sliced = self if cut.shape == self.shape else Tensor("slice", (self,), cut, tuple(zip(*bounds, strict=True)))
        return sliced.reshape(np.shape(self.value[index]))

    def astype(self, dtype: DTypeLike) -> "Tensor":
        """Whatever the type, it is float32. So round before making integers."""
        return real(self)

    def cast(self, dtype: DTypeLike) -> "Tensor":
        """Really change the type."""
        return self if self.value.dtype == dtype else Tensor("cast", (self,), np.zeros(self.shape, dtype))

    def reshape(self, *shape: Any) -> "Tensor":
        value = self.value.reshape(*shape)
        return self if value.shape == self.shape else Tensor("reshape", (self,), value)

    def ravel(self) -> "Tensor":
        return self.reshape(-1)

    def transpose(self, *axes: int) -> "Tensor":
        return Tensor("transpose", (self,), self.value.transpose(axes), axes) if len(axes) > 1 else self

    def clip(self, min: Any, max: Any = None) -> Any:
        raised = np.maximum(cast(Any, self), min)
        return raised if max is None else np.minimum(raised, max)

    def sum(self, axis: Axes = None, keepdims: bool = False) -> "Tensor":
        return self._reduced("sum", axis, keepdims)

    def max(self, axis: Axes = None, keepdims: bool = False) -> "Tensor":
        return self._reduced("max", axis, keepdims)

    def min(self, axis: Axes = None, keepdims: bool = False) -> "Tensor":
        return -(-self).max(axis, keepdims)

    def mean(self, axis: Axes = None, keepdims: bool = False) -> "Tensor":
        total = self.sum(axis, keepdims)
        return total * (total.value.size / self.value.size)

    def argmax(self) -> "Tensor":
        return self.ravel().places_of_largest(1).reshape(())

    def places_of_largest(self, count: int) -> "Tensor":
        """Where a vector's largest values are, the largest first."""
        count = min(count, len(self))
        return Tensor("places_of_largest", (real(self),), np.zeros(count, np.int32), count)

    def take_from(self, rows: Any) -> "Tensor":
        """The rows of a tensor or array at these places. An int8 array is widened only after they are taken."""
        source, places = _as_tensor(rows), self.ravel()
        return real(Tensor("take", (source, places), source.value[places.value])).reshape(self.shape + source.shape[1:])

    def _reduced(self, operator: str, axis: Axes, keepdims: bool) -> "Tensor":
        """A file's reductions keep their axes."""
        if not self.shape:
            return self
        axes = np.arange(len(self.shape))[slice(None) if axis is None else np.atleast_1d(axis)].tolist()
        kept = _apply(operator, lambda x: x.sum(tuple(axes), keepdims=True), real(self), option=axes)
        return kept if keepdims else kept.reshape(kept.value.squeeze(tuple(axes)).shape)


def placeholder(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> Tensor:
    """The file's input."""
    return Tensor("input", (), np.zeros(shape, dtype))


def real(operand: Any) -> Tensor:
    """A tensor, array or number as a float32 tensor."""
    return _as_tensor(operand).cast(np.float32)


def unit(vector: Any) -> Any:
    """Scale to length 1. Zeros stay zeros."""
    shrunk = vector / np.maximum(abs(vector).max(), 1e-30)  # or the squares of huge numbers would overflow
    return shrunk / np.maximum(np.sqrt((shrunk * shrunk).sum()), 1e-30)


def fingerprint(values: NDArray[Any]) -> Hashable:
    """The same for equal constants."""
    return values.shape, values.dtype.name, hashlib.sha256(values.tobytes()).digest()


def _as_tensor(operand: Any) -> Tensor:
    """An int8 array stays int8 in the file."""
    if isinstance(operand, Tensor):
        return operand
    array, largest = np.asarray(operand), np.finfo(np.float32).max
    data = array if array.dtype == np.int8 else array.astype(np.float64).clip(-largest, largest).astype(np.float32)
    return Tensor("constant", (), np.array(data, order="C"))


def _apply(operator: str, function: Callable[..., Any], *inputs: Tensor, option: Any = None) -> Tensor:
    with np.errstate(all="ignore"):
        return Tensor(operator, inputs, np.zeros_like(function(*(tensor.value for tensor in inputs))), option)


def _product(a: Tensor, b: Tensor) -> Tensor:
    """TFLite multiplies matrices only, so a vector goes in as a row or a column."""
    rows = a if len(a.shape) > 1 else a.reshape(1, -1)
    columns = b if len(b.shape) > 1 else b.reshape(-1, 1)
    return _apply("matmul", np.matmul, rows, columns).reshape(np.shape(a.value @ b.value))


def _angle(y: Any, x: Any) -> Any:
    """ONNX has only the arctangent of one number."""
    slope = y / _where(abs(x) > 1e-30, x, 1e-30)
    return np.arctan(slope) + (x < -1e-30) * _where(y < 0, -math.pi, math.pi)


def _where(condition: Any, chosen: Any, other: Any) -> Any:
    """Both must be finite, as they are blended."""
    return condition * chosen + (1 - condition) * other


def _row_products(subscripts: str, a: Any, b: Any) -> Any:
    return (a * b).sum(axis=-1) if subscripts == "...i,...i->..." else NotImplemented


def _concatenate(parts: Sequence[Any], axis: int = 0) -> Tensor:
    tensors = [tensor for tensor in map(real, parts) if tensor.value.size]
    axis %= len(tensors[0].shape)
    return _apply("concatenate", lambda *values: np.concatenate(values, axis), *tensors, option=axis)


_COMPOSED: dict[Any, Callable[..., Any]] = {
    np.matmul: _product,
    np.arctan2: _angle,
    np.square: lambda x: x * x,
    np.linalg.solve: lambda matrix, vector: np.linalg.inv(matrix) @ vector,
    np.where: _where,
    np.einsum: _row_products,
    np.concatenate: _concatenate,
}
