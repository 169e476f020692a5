"""Float → int8, by the route that keeps each kind of model both accurate and fast."""

import re
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from edge_cl_export.custom.source import Array, ExportError, Request, need, unit_rows

# Half of the error that the final check allows, as other photos will be worse than the worst of these few.
_WANTED_COSINE = 0.99
_TRIAL_PICTURES = 24
_FLOAT_SHARES_OF_LAYERS = (0, 0.1, 0.2, 0.3)
_FLOAT_SHARE_OF_WEIGHTS = 0.1


def is_static(weights: Iterable[tuple[int, int]], request: Request) -> bool:
    """Say whether an ONNX model with weights of these ranks and sizes needs photos, and refuse if it has none.

    Dynamic int8 convolutions are slow and inexact in onnxruntime, while static int8 ruins transformers.
    """
    convolutional = sum(size if rank == 4 else -size for rank, size in weights) > 0
    if convolutional and not request.photos:
        raise ExportError(
            "A convolutional model needs photos to become int8 in ONNX. "
            "Add --calibrate FOLDER, with 20 to 100 photos like those that it will see."
        )
    return convolutional


def sparing_first_layers(
    source: bytes, sizes: Sequence[int], build: Callable[[int], bytes], run: Callable[[bytes], Sequence[Array]]
) -> bytes:
    """Leave as few of the first layers in float as keep every trial picture's embedding close to the source's.

    They are the most sensitive, as a plain background is rounded the same way at every place, and they hold few
    weights. `sizes` counts those for each layer; `build` quantises all but that many layers; `run` embeds the pictures.
    """
    expected, tried = unit_rows(run(source)), []
    for count in sorted({round(share * len(sizes)) for share in _FLOAT_SHARES_OF_LAYERS}):
        if sum(sizes[:count]) > _FLOAT_SHARE_OF_WEIGHTS * sum(sizes):
            break
        model = build(count)
        tried.append((np.nan_to_num(unit_rows(run(model)) * expected).sum(axis=1).min(), model))
        if tried[-1][0] >= _WANTED_COSINE:
            break
    return max(tried, key=lambda trial: trial[0])[1]


def quantise_onnx(model: Any, tensors: Sequence[Array], request: Request) -> bytes:
    """Quantise convolutional models statically, on `tensors`, and the matrix products of others dynamically."""
    import onnx
    import onnxruntime
    from onnxruntime import quantization as ort

    # Scales per channel need opset 13. The exporter's notes on shapes do not survive the quantiser's own rewriting.
    if next(opset.version for opset in model.opset_import if opset.domain in ("", "ai.onnx")) < 13:
        model = onnx.version_converter.convert_version(model, 13)
    model.graph.ClearField("value_info")

    weights = {weight.name: (len(weight.dims), int(np.prod(weight.dims))) for weight in model.graph.initializer}
    static, nodes = is_static(weights.values(), request), model.graph.node
    sizes = {}
    for number, node in enumerate(nodes):
        node.name = f"{node.op_type}_{number}"  # the quantiser goes by names, which a file need not have
        if node.op_type in ("Conv", "Gemm", "MatMul") and node.input[1] in weights:
            sizes[number] = weights[node.input[1]][1]
    feeds = [{model.graph.input[0].name: tensor} for tensor in tensors]

    class Pictures(ort.CalibrationDataReader):  # type: ignore[misc]
        def __init__(self) -> None:
            self._left = iter(feeds)

        def get_next(self) -> dict[str, Array] | None:
            return next(self._left, None)

    def build(spared: int) -> bytes:
        end = list(sizes)[spared] if spared else 0
        options = {"per_channel": True, "nodes_to_exclude": [node.name for node in nodes[:end]]}
        with tempfile.TemporaryDirectory() as scratch:
            before, after = Path(scratch, "float.onnx"), Path(scratch, "int8.onnx")
            onnx.save(model, before)
            if static:
                ort.quantize_static(before, after, Pictures(), activation_type=ort.QuantType.QUInt8, **options)
            else:
                ort.quantize_dynamic(before, after, op_types_to_quantize=["MatMul"], **options)
            return after.read_bytes()

    def run(data: bytes) -> list[Array]:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.add_session_config_entry("session.x64quantprecision", "1")  # as a learner runs it
        session = onnxruntime.InferenceSession(data, options, ["CPUExecutionProvider"])
        return [session.run(None, feed)[0] for feed in feeds[:_TRIAL_PICTURES]]

    return sparing_first_layers(model.SerializeToString(), list(sizes.values()), build, run)


def quantise_tflite(model: bytes, tensors: Sequence[Array], embedding: str | None = None) -> bytes:
    """Store the weights as int8. Activations are quantised as they come, so `tensors` serve only for trials.

    `embedding` names that output, if it is not the first.
    """
    tools = need("ai_edge_quantizer", "export-tflite")
    recipe = need("ai_edge_quantizer.recipe", "export-tflite").dynamic_wi8_afp32()
    files = need("ai_edge_litert.tools.flatbuffer_utils", "tflite")
    parsed = files.read_model_from_bytearray(bytearray(model))
    graph = parsed.subgraphs[0]
    layers = [
        (graph.tensors[step.outputs[0]].name or b"", int(np.prod(graph.tensors[step.inputs[1]].shape)))
        for step in graph.operators
        if files.opcode_to_name(parsed, step.opcodeIndex) in ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED")
    ]

    def build(spared: int) -> bytes:
        quantiser = tools.quantizer.Quantizer(bytearray(model))
        quantiser.load_quantization_recipe(recipe)
        for name, _ in layers[:spared]:
            quantiser.update_quantization_recipe(f"^{re.escape(name.decode())};?$", "*", algorithm_key="no_quantize")
        return bytes(quantiser.quantize().quantized_model)

    def run(data: bytes) -> list[Array]:
        interpreter = need("ai_edge_litert.interpreter", "tflite").Interpreter(model_content=data)
        interpreter.allocate_tensors()
        output = next(tensor for tensor in interpreter.get_output_details() if embedding in (None, tensor["name"]))
        embeddings = []
        for tensor in tensors[:_TRIAL_PICTURES]:
            interpreter.set_tensor(interpreter.get_input_details()[0]["index"], tensor)
            interpreter.invoke()
            embeddings.append(interpreter.get_tensor(output["index"]))
        return embeddings

    return sparing_first_layers(model, [size for _, size in layers], build, run)
