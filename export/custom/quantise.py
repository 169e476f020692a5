"""Float → int8, by the route that keeps each kind of model both accurate and fast."""

import logging
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from edge_cl_export.custom.source import Array, ExportError, need


def require_calibration(weights: Iterable[tuple[int, int]], pictures: Sequence[Array]) -> bool:
    """Say whether an ONNX model with weights of these ranks and sizes needs pictures, and refuse if it has none.

    Dynamic int8 convolutions are slow and inexact in onnxruntime, while static int8 ruins transformers.
    """
    convolutional = sum(size if rank == 4 else -size for rank, size in weights) > 0
    if convolutional and not pictures:
        raise ExportError(
            "A convolutional model needs photos to become int8 in ONNX. "
            "Add --calibrate FOLDER, with 20 to 100 photos like those that it will see."
        )
    return convolutional


def quantise_onnx(model: Any, tensors: Sequence[Array]) -> Any:
    """Quantise convolutional models statically, on `tensors`, and the matrix products of others dynamically."""
    import onnx
    from onnxruntime import quantization as ort

    class Pictures(ort.CalibrationDataReader):  # type: ignore[misc]
        feeds = ({model.graph.input[0].name: tensor} for tensor in tensors)

        def get_next(self) -> dict[str, Array] | None:
            return next(self.feeds, None)

    weights = [(len(weight.dims), int(np.prod(weight.dims))) for weight in model.graph.initializer]
    static = require_calibration(weights, tensors)
    # Scales per channel need opset 13. The exporter's notes on shapes do not survive the quantiser's own rewriting.
    if next(opset.version for opset in model.opset_import if opset.domain in ("", "ai.onnx")) < 13:
        model = onnx.version_converter.convert_version(model, 13)
    model.graph.ClearField("value_info")
    logging.getLogger().addHandler(logging.NullHandler())  # or the quantiser's advice goes to the terminal
    with tempfile.TemporaryDirectory() as scratch:
        before, after = Path(scratch, "float.onnx"), Path(scratch, "int8.onnx")
        onnx.save(model, before)
        if static:
            ort.quantize_static(before, after, Pictures(), per_channel=True, activation_type=ort.QuantType.QUInt8)
        else:
            ort.quantize_dynamic(before, after, op_types_to_quantize=["MatMul"], per_channel=True)
        return onnx.load(after)


def quantise_tflite(model: bytes) -> bytes:
    """Store the weights as int8. Activations are quantised as they come, so this needs no pictures."""
    tools = need("ai_edge_quantizer", "export-tflite")
    quantiser = tools.quantizer.Quantizer(bytearray(model))
    quantiser.load_quantization_recipe(need("ai_edge_quantizer.recipe", "export-tflite").dynamic_wi8_afp32())
    return bytes(quantiser.quantize().quantized_model)
