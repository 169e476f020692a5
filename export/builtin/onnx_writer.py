"""Writes a model as an ONNX graph."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from .network import Array, Network, Pair, Ranges, quantise_bias, quantise_range, quantise_weights


class OnnxWriter(Network[str]):
    """Tensors are names, and feature maps are (1, channels, height, width).

    Only standard operators are used; onnxruntime fuses the quantised patterns into its integer kernels.
    """

    def __init__(self, int8: bool, ranges: Ranges) -> None:
        self._int8, self._ranges = int8, ranges
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._quantisation: dict[str, tuple[np.float32, int]] = {}

    def finish(self, outputs: Mapping[str, str]) -> bytes:
        """Return the model file, with these outputs by name."""
        self._nodes += [helper.make_node("Identity", [tensor], [name]) for name, tensor in outputs.items()]
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, None]) for name in outputs]
        graph = helper.make_graph(self._nodes, "edge-cl", [self._input], results, self._constants)
        # Versions that every supported onnxruntime reads, whichever onnx is installed.
        return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString()

    def input(self, example: Array, any_width: bool = False) -> str:
        height, width, channels = example.shape
        shape = [1, channels, height, "width" if any_width else width]
        self._input = helper.make_tensor_value_info("input", TensorProto.FLOAT, shape)
        return "input"

    def constant(self, values: Any) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(values), f"constant{len(self._constants)}"))
        return self._constants[-1].name

    def quantised(self, x: str, name: str) -> str:
        return self._rounded(x, *quantise_range(*self._ranges[name])) if self._int8 else x

    def convolve(self, x: str, weight: Array, bias: Array, stride: Pair, padding: Pair, relu: bool = False) -> str:
        parameters: list[Any] = [weight, bias]
        if x in self._quantisation:
            rounded, scales = quantise_weights(weight)
            bias_scales = scales * self._quantisation[x][0]
            parameters = [
                self._node("DequantizeLinear", rounded, scales, np.zeros(len(bias), np.int8), axis=0),
                self._node("DequantizeLinear", quantise_bias(bias, bias_scales), bias_scales, axis=0),
            ]
        y = self._node("Conv", x, *parameters, strides=stride, pads=padding * 2)
        return self._relu(y, relu and x not in self._quantisation)

    def convolve_depthwise(self, x: str, weight: Array, bias: Array, stride: int, relu: bool = False) -> str:
        padding = weight.shape[-1] // 2
        y = self._node("Conv", x, weight, bias, strides=[stride] * 2, pads=[padding] * 4, group=len(weight))
        return self._relu(y, relu)

    def hard_sigmoid(self, x: str) -> str:
        return self._node("HardSigmoid", x, alpha=1 / 6, beta=0.5)

    def multiply(self, x: str, factors: str) -> str:
        return self._node("Mul", x, factors)

    def average_pool(self, x: str) -> str:
        return self._node("GlobalAveragePool", x)

    def max_pool(self, x: str) -> str:
        y = self._node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        return self._rounded(y, *self._quantisation[x]) if x in self._quantisation else y

    def tokens(self, x: str) -> str:
        return self._node("Flatten", self.transpose(x, [0, 2, 3, 1]), axis=3)

    def linear(self, x: str, weight: Array, bias: Array, exact: bool = False) -> str:
        if exact or not self._int8:
            return self._node("Add", self._node("MatMul", x, weight.T), bias)
        rounded, scales = quantise_weights(weight)
        values, scale, zero = (f"{part}{len(self._nodes)}" for part in ("values", "scale", "zero"))
        self._nodes.append(helper.make_node("DynamicQuantizeLinear", [x], [values, scale, zero]))
        product = self._node("MatMulInteger", values, rounded.T, zero, np.zeros(len(bias), np.int8))
        scaled = self._node("Mul", self._node("Cast", product, to=TensorProto.FLOAT), self._node("Mul", scale, scales))
        return self._node("Add", scaled, bias)

    def linear_by_token(self, x: str, weight: Array, bias: Array) -> str:
        """TFLite does this by itself, but ONNX measures one range for a whole tensor."""
        peaks = self._node("Add", self._node("ReduceMax", self._node("Abs", x), axes=[1]), np.float32(1e-6))
        product = self.linear(self._node("Div", x, peaks), weight, np.zeros_like(bias))
        return self._node("Add", self._node("Mul", product, peaks), bias)

    def layer_norm(self, x: str, weight: Array, bias: Array, epsilon: float) -> str:
        return self._node("LayerNormalization", x, weight, bias, epsilon=epsilon)

    def gelu(self, x: str) -> str:
        erf = self._node("Erf", self._node("Div", x, np.float32(np.sqrt(2))))
        return self._node("Mul", self._node("Mul", x, self._node("Add", erf, np.float32(1))), np.float32(0.5))

    def softmax(self, x: str) -> str:
        return self._node("Softmax", x)

    def add(self, a: str, b: str, relu: bool = False) -> str:
        return self._relu(self._node("Add", a, b), relu and a not in self._quantisation)

    def matmul(self, a: str, b: str) -> str:
        return self._node("MatMul", a, b)

    def reshape(self, x: str, shape: Sequence[int]) -> str:
        return self._node("Reshape", x, np.array(shape, np.int64))

    def transpose(self, x: str, axes: Sequence[int]) -> str:
        return self._node("Transpose", x, perm=axes)

    def concatenate(self, a: str, b: str) -> str:
        return self._node("Concat", a, b, axis=0)

    def head(self, x: str, like: str) -> str:
        return self._node("Slice", x, np.zeros(2, np.int64), self._node("Shape", like))

    def mean(self, x: str) -> str:
        return self._node("ReduceMean", x, axes=[0])

    def _relu(self, x: str, needed: bool) -> str:
        """A quantised map needs none: its range starts at zero, and rounding clips to it."""
        return self._node("Relu", x) if needed else x

    def _rounded(self, x: str, scale: np.float32, zero: int) -> str:
        y = self._node(
            "DequantizeLinear", self._node("QuantizeLinear", x, scale, np.uint8(zero)), scale, np.uint8(zero)
        )
        self._quantisation[y] = scale, zero
        return y

    def _node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        output = f"{operator}{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output
