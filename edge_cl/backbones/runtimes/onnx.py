"""Runs .onnx files on onnxruntime."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_cl.backbones.runtimes.base import Model

# onnxruntime sends telemetry unless this is set when it is first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

onnxruntime.disable_telemetry_events()

_TYPES = {"float": "float32", "double": "float64"}
_FATAL = 4
# The ONNX model y = MatMulInteger(a: uint8, b: int8), spelled out because importing `onnx` costs tens of megabytes.
_PRODUCT = (
    b'\x08\x08:>\n\x18\n\x01a\n\x01b\x12\x01y"\rMatMulInteger\x12\x01gZ\t\n\x01a\x12\x04\n\x02\x08\x02'
    b"Z\t\n\x01b\x12\x04\n\x02\x08\x03b\t\n\x01y\x12\x04\n\x02\x08\x06B\x04\n\x00\x10\x11"
)


class OnnxModel(Model):
    def __init__(self, path: Path, threads: int, outputs: Sequence[str | None], one_size: bool, at_once: int) -> None:
        super().__init__(at_once)
        try:
            self._session = _open_session(str(path), threads, one_size, unsigned=_products_overflow())
        except Exception:  # a graph with signed activations has no unsigned kernels
            self._session = _open_session(str(path), threads, one_size, unsigned=False)
        self._inputs = [tensor.name for tensor in self._session.get_inputs()]
        self.outputs = [name or self._session.get_outputs()[0].name for name in outputs]
        element = self._session.get_inputs()[0].type.removeprefix("tensor(").removesuffix(")")
        self.input_type = np.dtype(_TYPES.get(element, element))
        self.build = f"onnxruntime {onnxruntime.__version__}"

    def _run(self, *inputs: NDArray[Any]) -> list[NDArray[Any]]:
        return self._session.run(self.outputs, dict(zip(self._inputs, inputs, strict=True)))


@cache
def _products_overflow() -> bool:
    """Whether this processor's int8 kernel sums pairs of products in 16 bits, as x86 with AVX2 but no VNNI does."""
    largest = {"a": np.full((8, 64), 255, np.uint8), "b": np.full((64, 16), 127, np.int8)}
    return bool((_open_session(_PRODUCT, 1, arena=False, unsigned=False).run(None, largest)[0] != 64 * 255 * 127).any())


def _open_session(model: str | bytes, threads: int, arena: bool, unsigned: bool) -> onnxruntime.InferenceSession:
    """`unsigned` shifts int8 weights to a kernel that cannot overflow, and takes up to 2.4 times as long."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = _FATAL  # errors are raised as well
    options.enable_cpu_mem_arena = arena  # it would keep the memory of the longest text or sound for ever
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.x64quantprecision", str(int(unsigned)))
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
