"""A PyTorch model as a source, converted to either runtime."""

import io
import logging
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edge_cl_export.custom.quantise import quantise_onnx, quantise_tflite, require_calibration
from edge_cl_export.custom.source import Array, ExportError, Preprocessing, Request, Source, need
from edge_cl_export.folder import Graph


def open_torch(request: Request) -> Source:
    """Load `FILE.py:NAME`, a folder saved by transformers or timm, or a Hugging Face repository."""
    if Path(request.model).is_file() and not request.model.endswith(".py"):
        raise ExportError(
            f"{request.model} is not a model that can be read by itself. Give a .onnx or .tflite file, "
            "or FILE.py:NAME, where NAME builds your torch module and loads its weights."
        )
    need("torch", "export-tflite" if "tflite" in request.runtimes else "export")
    from edge_cl_export.custom.torch_models import load_own, load_published

    is_own = request.model.endswith(".py") or ".py:" in request.model
    return TorchModel(request, *(load_own if is_own else load_published)(request))


@dataclass
class TorchModel(Source):
    """`module` maps a batch of one picture, channels first, to its embedding."""

    request: Request
    module: Any
    preprocessing: Preprocessing
    weights: str
    layer: str
    licence: str | None

    def embed(self, picture: Array) -> Array:
        import torch

        with torch.no_grad():
            return self.module(torch.from_numpy(self.preprocessing.tensor(picture))).numpy()

    def graphs(self, pictures: Sequence[Array]) -> list[tuple[Graph, bytes]]:
        import torch

        depth = len(self.preprocessing.mean)
        example = torch.zeros(1, depth, self.preprocessing.height, self.preprocessing.width)
        runtimes = dict.fromkeys(self.request.runtimes or ["onnx"])
        with _quiet():
            return [self._onnx(example, pictures) if name == "onnx" else self._tflite(example) for name in runtimes]

    def _onnx(self, example: Any, pictures: Sequence[Array]) -> tuple[Graph, bytes]:
        import torch

        need("onnxscript", "export")
        if self.request.int8:  # before the slow part
            sizes = [(weight.ndim, weight.numel()) for weight in self.module.parameters()]
            require_calibration(sizes, pictures)
        program = torch.onnx.export(
            self.module, (example,), input_names=["picture"], output_names=["embedding"], dynamo=True, verbose=False
        )
        model = program.model_proto
        # The exporter notes each node's stack trace, with the paths of this computer.
        for part in (model.graph, *model.graph.node, *model.graph.value_info):
            part.ClearField("metadata_props")
        if self.request.int8:
            model = quantise_onnx(model, [self.preprocessing.tensor(picture) for picture in pictures])
        return Graph("onnx", "model.onnx", "int8" if self.request.int8 else "float"), model.SerializeToString()

    def _tflite(self, example: Any) -> tuple[Graph, bytes]:
        litert_torch = need("litert_torch", "export-tflite")
        channels_last = litert_torch.to_channel_last_io(self.module, args=[0]).eval()
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "model.tflite")
            litert_torch.convert(channels_last, (example.permute(0, 2, 3, 1).contiguous(),)).export(str(path))
            data = quantise_tflite(path.read_bytes()) if self.request.int8 else path.read_bytes()
        return Graph("tflite", "model.tflite", "int8" if self.request.int8 else "float", "nhwc"), data


@contextmanager
def _quiet() -> Iterator[None]:
    """The converters print pages of advice meant for their own developers, some of it on standard output."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(logging.NOTSET)
