"""A vector from the user's own encoder."""

import json
import math
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_cl import limits
from edge_cl.errors import InputError, quote
from edge_cl.kinds.base import SampleKind, Wire
from edge_cl.types import Sample, Vector


def read_vector(sample: Sample) -> Vector:
    """Return the sample as a new float32 vector of unit length.

    >>> read_vector([3e39, 4e39]).tolist() == read_vector([3, 4]).tolist()
    True
    """
    values = sample if type(sample) is np.ndarray and sample.dtype.kind in "fiub" else _numbers(sample)
    if values.ndim == 2 and len(values) == 1:  # encoders answer with a batch of one
        values = values[0]
    if values.ndim != 1:
        raise InputError(
            f"Expected one vector, but got an array of shape {values.shape}. Send one flat list at a time."
        )
    _check_length(len(values))
    values = values.astype(np.float64)
    squares = float(np.vdot(values, values))  # unlike dot, vdot does not warn of overflow
    if not 1e-200 < squares < 1e200:
        values = _rescaled(values)
        squares = float(np.vdot(values, values))
    values /= math.sqrt(squares)
    return values.astype(np.float32)


def _numbers(sample: Sample) -> NDArray[Any]:
    if isinstance(sample, list | tuple | range):
        _check_length(len(sample))
    if not isinstance(sample, str | bytes | bytearray):
        try:
            values = np.asarray(sample)
            if values.dtype.kind in "fiub":
                return values
            if values.dtype.kind == "O" and all(isinstance(value, Real) for value in values.flat):
                return values.astype(np.float64)
        except (ValueError, TypeError, OverflowError, RuntimeError):
            pass
    raise InputError(
        f"This learner takes a vector, a flat list of numbers, but got {quote(sample)}. "
        "For text, pictures, sounds or table rows, create a learner with a backbone of that kind."
    )


def _check_length(length: int) -> None:
    if not 0 < length <= limits.DIMENSIONS:
        raise InputError(f"The vector has {length:,} numbers. It must have from 1 to {limits.DIMENSIONS:,}.")


def _rescaled(values: Vector) -> Vector:
    """Bring values whose squares overflow or vanish near to 1, or say why they have no direction."""
    finite = np.isfinite(values)
    if not finite.all():
        index = int(finite.argmin())
        raise InputError(f"The vector holds {values[index]} at position {index}. Every number must be finite.")
    largest = np.abs(values).max()
    if largest == 0:
        raise InputError("The vector is all zeros, so it has no direction. Check the encoder that made it.")
    return values / largest


class OwnVector(SampleKind):
    name, noun, plural = "vector", "a vector", "vectors"
    sent_as = 'as {"vector": [0.1, 0.2, …]}'
    schema = {"type": "array", "items": {"type": "number"}, "minItems": 1, "maxItems": limits.DIMENSIONS}  # noqa: RUF012
    backbone = "embedding"

    def to_wire(self, sample: Sample) -> Wire:
        read_vector(sample)  # its result is not sent, as scaling twice changes the last bits
        return {"vector": np.asarray(sample).astype(np.float64).ravel().tolist()}

    def from_option(self, text: str) -> Sample:
        try:
            return (
                json.loads(text) if text.lstrip().startswith("[") else list(map(float, text.replace(",", " ").split()))
            )
        except (ValueError, RecursionError):
            raise InputError(f"--vector is {quote(text)}. Give JSON, or a list such as 0.1,0.9.") from None

    def example(self, seed: int) -> Sample:
        return np.random.default_rng(seed).normal(size=384).tolist()


KIND = OwnVector()
