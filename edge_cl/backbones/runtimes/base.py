"""What every runtime offers."""

import threading
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_cl.errors import BackboneError


class Model(ABC):
    """A loaded model file. It takes and gives real numbers, whatever it uses inside."""

    build: str
    """The runtime's package and version."""
    input_type: np.dtype[Any]
    input_quantisation: tuple[float, int] | None = None
    output_quantisation: tuple[float, int] | None = None

    def __init__(self) -> None:
        # One sample at a time: a TFLite interpreter is not thread-safe, and memory must not grow with the clients.
        self._lock = threading.Lock()

    def __call__(self, first: NDArray[Any], *others: NDArray[Any]) -> NDArray[np.float32]:
        if first.dtype.kind == "f" and self.input_type.kind in "iu":
            scale, zero = self.input_quantisation or (1, 0)
            bounds = np.iinfo(self.input_type)
            first = np.rint(first / scale + zero).clip(bounds.min, bounds.max)
        try:
            with self._lock:
                output = self._run(np.ascontiguousarray(first, self.input_type), *others).astype(np.float32)
        except Exception as error:  # onnxruntime's errors have no common base
            raise BackboneError(f"{self.build} failed to run the model ({error}). Export the model again.") from error
        if self.output_quantisation:
            scale, zero = self.output_quantisation
            output = (output - zero) * np.float32(scale)
        return output

    @abstractmethod
    def _run(self, *inputs: NDArray[Any]) -> NDArray[Any]: ...
