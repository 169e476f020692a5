"""A PyTorch model as a source, converted to either runtime."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edge_cl_export.custom.quantise import is_static, quantise_onnx, quantise_tflite
from edge_cl_export.custom.rounding import round_module
from edge_cl_export.custom.source import Array, ExportError, Preprocessing, Request, Source, need
from edge_cl_export.folder import Graph, GridLayer


def open_torch(request: Request) -> Source:
    """Load `FILE.py:NAME`, a folder saved by transformers or timm, or a Hugging Face repository."""
    if Path(request.model).is_file() and not request.model.endswith(".py"):
        raise ExportError(
            f"{request.model} is not a model that can be read by itself. Give a .onnx or .tflite file, "
            "or FILE.py:NAME, where NAME builds your torch module and loads its weights."
        )
    need("torch", "export-tflite" if "tflite" in request.runtimes else "export")
    from edge_cl_export.custom.torch_grid import with_grid
    from edge_cl_export.custom.torch_models import load_own, load_published

    is_own = request.model.endswith(".py") or ".py:" in request.model
    module, preprocessing, weights, layer, licence = (load_own if is_own else load_published)(request)
    module, grid = with_grid(module, preprocessing)
    return TorchModel(request, module, preprocessing, weights, layer, grid, licence)


@dataclass
class TorchModel(Source):
    """`module` maps a batch of one picture, channels first, to its outputs."""

    request: Request
    module: Any
    preprocessing: Preprocessing
    weights: str
    layer: str
    grid: GridLayer | None
    licence: str | None

    def outputs(self, picture: Array) -> list[Array]:
        import torch

        with torch.no_grad():
            return [output.numpy() for output in self.module(torch.from_numpy(self.preprocessing.tensor(picture)))]

    def graphs(self, pictures: Sequence[Array]) -> list[tuple[Graph, bytes]]:
        import torch

        depth = len(self.preprocessing.mean)
        example = torch.zeros(1, depth, self.preprocessing.height, self.preprocessing.width)
        runtimes = dict.fromkeys(self.request.runtimes or ["onnx"])
        if self.request.int8:
            if "onnx" in runtimes:  # which refuses before the slow part
                is_static([(weight.ndim, weight.numel()) for weight in self.module.parameters()], self.request)
            round_module(self.module, [self.preprocessing.tensor(picture) for picture in pictures])
        return [(self._onnx if name == "onnx" else self._tflite)(example, pictures) for name in runtimes]

    def _onnx(self, example: Any, pictures: Sequence[Array]) -> tuple[Graph, bytes]:
        import torch

        need("onnxscript", "export")
        names = ["embedding", "grid"] if self.grid else ["embedding"]
        program = torch.onnx.export(
            self.module, (example,), input_names=["picture"], output_names=names, dynamo=True, verbose=False
        )
        model = program.model_proto
        # The exporter notes each node's stack trace, with the paths of this computer.
        for part in (model.graph, *model.graph.node, *model.graph.value_info):
            part.ClearField("metadata_props")
        graph = Graph("onnx", "model.onnx", "int8" if self.request.int8 else "float", "nchw", *names)
        if not self.request.int8:
            return graph, model.SerializeToString()
        return graph, quantise_onnx(model, [self.preprocessing.tensor(picture) for picture in pictures], self.request)

    def _tflite(self, example: Any, pictures: Sequence[Array]) -> tuple[Graph, bytes]:
        litert_torch = need("litert_torch", "export-tflite")
        channels_last = litert_torch.to_channel_last_io(self.module, args=[0]).eval()
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "model.tflite")
            litert_torch.convert(channels_last, (example.permute(0, 2, 3, 1).contiguous(),)).export(str(path))
            data = path.read_bytes()
        # The converter names and orders the outputs as it likes. The grid's tokens have more axes than the embedding.
        outputs = need("ai_edge_litert.interpreter", "tflite").Interpreter(model_content=data).get_output_details()
        names = [output["name"] for output in sorted(outputs, key=lambda output: len(output["shape"]))]
        if self.request.int8:
            data = quantise_tflite(data, [self.preprocessing.tensor(picture, "nhwc") for picture in pictures], names[0])
        return Graph("tflite", "model.tflite", "int8" if self.request.int8 else "float", "nhwc", *names), data
