"""Runs .onnx files on onnxruntime."""

import os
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


class OnnxModel(Model):
    def __init__(self, path: Path, threads: int, output: str | None) -> None:
        super().__init__()
        try:
            self._session = _open_session(path, threads, unsigned=True)
        except Exception:  # a graph with signed activations has no unsigned kernels
            self._session = _open_session(path, threads, unsigned=False)
        self._inputs = [tensor.name for tensor in self._session.get_inputs()]
        self._output = output or self._session.get_outputs()[0].name
        element = self._session.get_inputs()[0].type.removeprefix("tensor(").removesuffix(")")
        self.input_type = np.dtype(_TYPES.get(element, element))
        self.build = f"onnxruntime {onnxruntime.__version__}"

    def _run(self, *inputs: NDArray[Any]) -> NDArray[Any]:
        return self._session.run([self._output], dict(zip(self._inputs, inputs, strict=True)))[0]


def _open_session(path: Path, threads: int, unsigned: bool) -> onnxruntime.InferenceSession:
    """`unsigned` shifts int8 weights on x86 processors with AVX2 but no VNNI, where their products would overflow."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = _FATAL  # errors are raised as well
    options.enable_cpu_mem_arena = False  # an arena would keep the memory of the longest text or sound for ever
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.x64quantprecision", str(int(unsigned)))
    return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
