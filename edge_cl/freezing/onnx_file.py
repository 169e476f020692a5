"""Writes tensors as an ONNX file, around the backbone's graph if they use one."""

import json
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from edge_cl.freezing.tensors import Tensor, fingerprint

_OPERATORS = {
    "absolute": "Abs",
    "add": "Add",
    "arctan": "Atan",
    "divide": "Div",
    "exp": "Exp",
    "greater": "Greater",
    "greater_equal": "GreaterOrEqual",
    "less": "Less",
    "less_equal": "LessOrEqual",
    "log": "Log",
    "matmul": "MatMul",
    "maximum": "Max",
    "minimum": "Min",
    "multiply": "Mul",
    "negative": "Neg",
    "power": "Pow",
    "rint": "Round",
    "sqrt": "Sqrt",
    "subtract": "Sub",
    "take": "Gather",
}
_OLDEST_OPSET = 13
# For each integer operator: where its weights are, their zero point, and that of its activations.
_WEIGHTS = {"DequantizeLinear": (0, 2, None), "MatMulInteger": (1, 3, 2), "QLinearConv": (3, 5, 2)}
_WEIGHTS |= {"QLinearMatMul": (3, 5, 2), "QGemm": (3, 5, 2)}


def write(outputs: Mapping[str, Tensor], metadata: Mapping[str, Any], backbone: Path | None) -> bytes:
    """The outputs have these names and this order. Each value of `metadata` is stored as JSON."""
    if backbone:
        model = onnx.load(backbone)
        if _opset(model) < _OLDEST_OPSET:
            model = onnx.version_converter.convert_version(model, _OLDEST_OPSET)
        _make_weights_unsigned(model.graph)
        onnx.compose.add_prefix(model, "backbone/", inplace=True)
    else:
        empty = helper.make_graph([], "edge-cl", [], [])
        model = helper.make_model(empty, ir_version=7, opset_imports=[helper.make_opsetid("", _OLDEST_OPSET)])
    writer = _Writer(model)
    for name, tensor in outputs.items():
        model.graph.node.append(helper.make_node("Identity", [writer.name(tensor)], [name]))
        model.graph.output.append(_declared(name, tensor))
    model.ir_version, model.producer_name = max(model.ir_version, 7), "edge-cl"
    helper.set_model_props(model, {key: json.dumps(value, ensure_ascii=False) for key, value in metadata.items()})
    return model.SerializeToString()


class _Writer:
    def __init__(self, model: onnx.ModelProto) -> None:
        self._graph, self._opset = model.graph, _opset(model)
        self._names: dict[Tensor, str] = {}
        self._constants: dict[Hashable, str] = {}
        # Nodes must stand in running order, so the backbone's are put back once its input has been computed.
        self._backbone_nodes, self._backbone_inputs = list(model.graph.node), list(model.graph.input)
        for field in "node", "input", "output":
            model.graph.ClearField(field)

    def name(self, tensor: Tensor) -> str:
        """Write the tensor, and all that it needs, unless that is done."""
        if tensor not in self._names:
            self._names[tensor] = self._write(tensor, *map(self.name, tensor.inputs))
        return self._names[tensor]

    def _write(self, tensor: Tensor, *inputs: str) -> str:
        match tensor.operator:
            case "input":
                self._graph.input.append(_declared("input", tensor))
                return "input"
            case "constant":
                return self._constant(tensor.value.reshape(tensor.stored_shape))
            case "backbone":
                self._splice_backbone(*inputs)
                return self._node("Cast", f"backbone/{tensor.option}", to=TensorProto.FLOAT)
            case "cast":
                return self._node("Cast", *inputs, to=helper.np_dtype_to_tensor_dtype(tensor.value.dtype))
            case "reshape":
                return self._node("Reshape", *inputs, self._integers(tensor.stored_shape))
            case "transpose":
                return self._node("Transpose", *inputs, perm=tensor.option)
            case "concatenate":
                return self._node("Concat", *inputs, axis=tensor.option)
            case "slice":
                return self._node("Slice", *inputs, *map(self._integers, tensor.option))
            case "sum":
                return self._node("ReduceSum", *inputs, self._integers(tensor.option))
            case "max" if self._opset >= 18:
                return self._node("ReduceMax", *inputs, self._integers(tensor.option))
            case "max":
                return self._node("ReduceMax", *inputs, axes=tensor.option)
            case "places_of_largest":
                places = self._node("TopK", *inputs, self._integers([tensor.option]))
                self._graph.node[-1].output.insert(0, f"{places}_values")
                return places
        return self._node(_OPERATORS[tensor.operator], *inputs)

    def _splice_backbone(self, fed: str) -> None:
        if self._backbone_nodes:
            weights = {weight.name for weight in self._graph.initializer}  # old exporters list them among the inputs
            picture = next(value for value in self._backbone_inputs if value.name not in weights)
            cast = helper.make_node("Cast", [fed], [picture.name], to=picture.type.tensor_type.elem_type)
            self._graph.node.extend([cast, *self._backbone_nodes])
            self._backbone_nodes = []

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{operator}{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def _integers(self, values: Sequence[int]) -> str:
        return self._constant(np.array(values, np.int64))

    def _constant(self, values: Any) -> str:
        """A head reads its large arrays in several places, and they are stored once."""
        key = fingerprint(values)
        if key not in self._constants:
            self._constants[key] = f"constant{len(self._graph.initializer)}"
            self._graph.initializer.append(numpy_helper.from_array(values, self._constants[key]))
        return self._constants[key]


def _make_weights_unsigned(graph: onnx.GraphProto) -> None:
    """Add 128 to int8 weights and their zero points, which changes no result.

    At its default settings, onnxruntime lets products with signed weights overflow on x86 processors without VNNI.
    A learner has a setting against that; whoever runs a frozen file should need none.
    """
    signed = {weight.name: weight for weight in graph.initializer if weight.data_type == TensorProto.INT8}
    shifted = set()
    for node in graph.node:
        if node.op_type in _WEIGHTS:
            names = dict(enumerate(node.input))
            weights, zero, activation_zero = (names.get(place, "") for place in _WEIGHTS[node.op_type])  # type: ignore[arg-type]
            if weights in signed and zero in signed and activation_zero not in signed:
                for place in _WEIGHTS[node.op_type][:2]:
                    shifted.add(node.input[place])
                    node.input[place] += "_unsigned"
    # A tensor may have other readers, which need it as it was.
    still_read = {name for node in graph.node for name in node.input}
    for name in sorted(shifted):
        values = (numpy_helper.to_array(signed[name]).astype(np.int16) + 128).astype(np.uint8)
        target = graph.initializer.add() if name in still_read else signed[name]
        target.CopyFrom(numpy_helper.from_array(values, f"{name}_unsigned"))


def _declared(name: str, tensor: Tensor) -> onnx.ValueInfoProto:
    element = helper.np_dtype_to_tensor_dtype(tensor.value.dtype)
    return helper.make_tensor_value_info(name, element, tensor.stored_shape)


def _opset(model: onnx.ModelProto) -> int:
    return max(opset.version for opset in model.opset_import if opset.domain in ("", "ai.onnx"))
