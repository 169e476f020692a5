"""Runs .tflite files on LiteRT, or on its predecessor, which is all there is for 32-bit ARM."""

import ctypes
import mmap
import os
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_cl.backbones.runtimes.base import Model, Quantisation


class TfliteModel(Model):
    def __init__(self, path: Path, threads: int, outputs: Sequence[str | None]) -> None:
        super().__init__(at_once=1)  # An interpreter is not thread-safe.
        package = "ai_edge_litert" if find_spec("ai_edge_litert") else "tflite_runtime"
        self._interpreter = import_module(f"{package}.interpreter").Interpreter(str(path), num_threads=threads)
        self._interpreter.allocate_tensors()
        _release_pages(path)
        first, offered = self._interpreter.get_input_details()[0], self._interpreter.get_output_details()
        self._input, self._shape, self._indices = first["index"], tuple(first["shape"]), []
        self.outputs = []
        self.input_type, self.input_quantisation = np.dtype(first["dtype"]), _quantisation(first)
        for number, name in enumerate(outputs):
            tensor = next((tensor for tensor in offered if name in (None, tensor["name"])), None)
            if tensor is None:
                raise ValueError(f"it has no output called {name}")
            self._indices.append(tensor["index"])
            self.outputs.append(tensor["name"])
            if quantisation := _quantisation(tensor):
                self.output_quantisations[number] = quantisation
        self.build = f"{package} {import_module(package).__version__}"

    def _run(self, *inputs: NDArray[Any]) -> list[NDArray[Any]]:
        (values,) = inputs
        if values.shape != self._shape:
            self._shape = ()  # so that a failure here is not taken for a finished resize
            self._interpreter.resize_tensor_input(self._input, values.shape)
            self._interpreter.allocate_tensors()
            self._shape = values.shape
        self._interpreter.set_tensor(self._input, values)
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index) for index in self._indices]


def _release_pages(path: Path) -> None:
    """The interpreter maps the file and then repacks its weights, so they are resident twice.

    Linux reads a released page of a read-only mapping back in if it is wanted after all.
    """
    with suppress(OSError):
        name = b" " + os.fsencode(path.resolve())
        for line in Path("/proc/self/maps").read_bytes().splitlines():
            addresses, permissions, *_ = line.split()
            if permissions.startswith(b"r--") and line.endswith(name):
                start, end = (int(address, 16) for address in addresses.split(b"-"))
                ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)


def _quantisation(tensor: dict[str, Any]) -> Quantisation | None:
    scale, zero = tensor["quantization"]
    return (scale, zero) if scale and np.dtype(tensor["dtype"]).kind in "iu" else None
