"""What every runtime offers."""

import threading
from abc import ABC, abstractmethod
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_cl.errors import BackboneError

Quantisation: TypeAlias = tuple[float, int]
"""An integer tensor's scale and zero point."""


class Model(ABC):
    """A loaded model file. It takes and gives real numbers, whatever it uses inside."""

    build: str
    """The runtime's package and version."""
    input_type: np.dtype[Any]
    outputs: list[str]
    """The names of those that it was opened for."""

    def __init__(self, at_once: int = 1) -> None:
        """It runs up to `at_once` samples side by side, so that memory does not grow with the clients."""
        self.input_quantisation: Quantisation | None = None
        self.output_quantisations: dict[int, Quantisation] = {}
        self._turns = threading.Semaphore(at_once)

    def __call__(self, first: NDArray[Any], *others: NDArray[Any]) -> list[NDArray[np.float32]]:
        """Give the outputs that it was opened for."""
        if first.dtype.kind == "f" and self.input_type.kind in "iu":
            scale, zero = self.input_quantisation or (1, 0)
            bounds = np.iinfo(self.input_type)
            first = np.rint(first / scale + zero).clip(bounds.min, bounds.max)
        try:
            with self._turns:
                given = self._run(np.ascontiguousarray(first, self.input_type), *others)
        except Exception as error:  # onnxruntime's errors have no common base
            raise BackboneError(f"{self.build} failed to run the model ({error}). Export the model again.") from error
        outputs = [output.astype(np.float32, copy=False) for output in given]
        for index, (scale, zero) in self.output_quantisations.items():
            outputs[index] = (outputs[index] - zero) * np.float32(scale)
        return outputs

    @abstractmethod
    def _run(self, *inputs: NDArray[Any]) -> list[NDArray[Any]]: ...
