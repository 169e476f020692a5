"""Writes a model as a TFLite file, using only what tflite-runtime 2.14 computes rightly."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np

from .flatbuffer import pack
from .network import Array, Network, Pair, Ranges, quantise_bias, quantise_range, quantise_weights

_TYPES = {"float32": np.int8(0), "int32": np.int8(2), "int8": np.int8(9)}
_SAME, _VALID = np.int8(0), np.int8(1)
_CHANNELS_LAST = 0, 2, 3, 1


class _Operator(Enum):
    """Each one's number in the schema's `BuiltinOperator`, and that of its options in `BuiltinOptions`."""

    ADD = 0, 11
    CONCATENATION = 2, 10
    CONV_2D = 3, 1
    DEPTHWISE_CONV_2D = 4, 2
    DEQUANTIZE = 6, 0
    FULLY_CONNECTED = 9, 8
    MAX_POOL_2D = 17, 5
    MUL = 18, 21
    RELU6 = 21, 0
    RESHAPE = 22, 0
    SOFTMAX = 25, 9
    PAD = 34, 0
    TRANSPOSE = 39, 0
    MEAN = 40, 27
    SUB = 41, 28
    SLICE = 65, 0
    RSQRT = 76, 0
    SHAPE = 77, 55
    QUANTIZE = 114, 0
    HARD_SWISH = 117, 0
    BATCH_MATMUL = 126, 101
    GELU = 150, 116


@dataclass
class _Tensor:
    index: int
    shape: tuple[int, ...]
    type: str = "float32"
    data: Array | None = None
    scales: Array | None = None
    zero: int = 0
    any_length: bool = False


class TfliteWriter(Network[_Tensor]):
    """Feature maps are (1, height, width, channels). Options are listed in the order of the schema's tables."""

    def __init__(self, int8: bool, ranges: Ranges) -> None:
        self._int8, self._ranges = int8, ranges
        self._tensors: list[_Tensor] = []
        self._operators: list[tuple[Any, ...]] = []
        self._codes: list[int] = []
        self._any_width = False

    def finish(self, outputs: Mapping[str, _Tensor]) -> bytes:
        """Return the model file, with these outputs by name."""
        names = {tensor.index: name for name, tensor in outputs.items()}
        buffers: list[tuple[Array, ...]] = [()]
        tensors = []
        for tensor in self._tensors:
            buffer, quantisation = 0, None
            if tensor.data is not None:
                buffer = len(buffers)
                buffers.append((tensor.data.ravel().view(np.uint8),))
            if tensor.scales is not None:
                quantisation = None, None, tensor.scales, np.full(len(tensor.scales), tensor.zero, np.int64)
            name = names.get(tensor.index, f"tensor{tensor.index}")
            fields = _ints(tensor.shape), _TYPES[tensor.type], np.uint32(buffer), name, quantisation
            tensors.append((*fields, None, None, _ints([-1, *tensor.shape[1:]]) if tensor.any_length else None))
        codes = [(np.int8(min(code, 127)), None, None, np.int32(code)) for code in self._codes]
        graph = tensors, _ints([self._input.index]), _ints(list(names)), self._operators
        return pack((np.uint32(3), codes, [graph], "edge-cl", buffers), b"TFL3")

    def input(self, example: Array, any_width: bool = False) -> _Tensor:
        self._input, self._any_width = self._tensor((1, *example.shape)), any_width
        return self._input

    def constant(self, values: Array, scales: Array | None = None) -> _Tensor:
        return self._tensor(values.shape, type=values.dtype.name, data=values, scales=scales)

    def quantised(self, x: _Tensor, name: str) -> _Tensor:
        if self._int8:
            if x.type != "int8":
                x = self._apply(_Operator.QUANTIZE, [x], x.shape)
            scale, zero = quantise_range(*self._ranges[name])
            x.type, x.scales, x.zero = "int8", np.array([scale]), zero - 128
        return x

    def convolve(
        self, x: _Tensor, weight: Array, bias: Array, stride: Pair, padding: Pair, relu: bool = False
    ) -> _Tensor:
        shape = (1, *_slid(x, weight.shape[2:], stride, padding), len(weight))
        if x.scales is None:
            parameters = [self.constant(weight.transpose(_CHANNELS_LAST)), self.constant(bias)]
        else:
            rounded, scales = quantise_weights(weight)
            bias_scales = scales * x.scales
            parameters = [
                self.constant(rounded.transpose(_CHANNELS_LAST), scales),
                self.constant(quantise_bias(bias, bias_scales), bias_scales),
            ]
        x, mode = self._pad_to_convolve(x, stride, padding)
        return self._apply(_Operator.CONV_2D, [x, *parameters], shape, mode, *_ints(stride[::-1]), np.int8(relu))

    def convolve_depthwise(self, x: _Tensor, weight: Array, bias: Array, stride: int, relu: bool = False) -> _Tensor:
        strides, padding = (stride, stride), (weight.shape[-1] // 2,) * 2
        shape = (1, *_slid(x, weight.shape[2:], strides, padding), len(weight))
        x, mode = self._pad_to_convolve(x, strides, padding)
        inputs, outputs_a_channel = [x, weight.transpose(1, 2, 3, 0), bias], np.int32(1)
        options = mode, *_ints(strides), outputs_a_channel, np.int8(relu)
        return self._apply(_Operator.DEPTHWISE_CONV_2D, inputs, shape, *options)

    def hard_sigmoid(self, x: _Tensor) -> _Tensor:
        clipped = self._apply(_Operator.RELU6, [self.add(x, self.constant(np.array([3], np.float32)))], x.shape)
        return self.multiply(clipped, self.constant(np.array([1 / 6], np.float32)))

    def hard_swish(self, x: _Tensor) -> _Tensor:
        return self._apply(_Operator.HARD_SWISH, [x], x.shape)

    def multiply(self, x: _Tensor, factors: _Tensor) -> _Tensor:
        return self._apply(_Operator.MUL, [x, factors], x.shape)

    def average_pool(self, x: _Tensor) -> _Tensor:
        return self._apply(_Operator.MEAN, [x, _ints([1, 2])], (1, 1, 1, x.shape[-1]), np.True_)

    def max_pool(self, x: _Tensor) -> _Tensor:
        shape = (1, *_slid(x, (3, 3), (2, 2), (1, 1)), x.shape[-1])
        return self._apply(_Operator.MAX_POOL_2D, [self._pad(x, (1, 1))], shape, _VALID, *_ints([2, 2, 3, 3]))

    def tokens(self, x: _Tensor) -> _Tensor:
        if x.type == "int8":
            x = self._apply(_Operator.DEQUANTIZE, [x], x.shape)
            x.type, x.scales = "float32", None
        return self.reshape(x, [-1, x.shape[-1]])

    def linear(self, x: _Tensor, weight: Array, bias: Array, exact: bool = False) -> _Tensor:
        shape = x.shape[0], len(weight)
        if exact or not self._int8:
            return self._apply(_Operator.FULLY_CONNECTED, [x, weight, bias], shape)
        # tflite-runtime 2.14 silently ignores a scale for each channel here, so a multiplication applies them.
        rounded, scales = quantise_weights(weight)
        inputs = [x, self.constant(rounded, np.ones(1, np.float32)), np.zeros_like(bias)]
        product = self._apply(_Operator.FULLY_CONNECTED, inputs, shape, None, None, None, np.True_)
        return self._affine(product, scales, bias)

    def layer_norm(self, x: _Tensor, weight: Array, bias: Array, epsilon: float) -> _Tensor:
        centred = self._apply(_Operator.SUB, [x, self.mean(x, axis=1)], x.shape)
        variance = self.mean(self._apply(_Operator.MUL, [centred, centred], x.shape), axis=1)
        variance = self.add(variance, self.constant(np.array([epsilon], np.float32)))
        scale = self._apply(_Operator.RSQRT, [variance], variance.shape)
        return self._affine(self._apply(_Operator.MUL, [centred, scale], x.shape), weight, bias)

    def gelu(self, x: _Tensor) -> _Tensor:
        return self._apply(_Operator.GELU, [x], x.shape)

    def softmax(self, x: _Tensor) -> _Tensor:
        return self._apply(_Operator.SOFTMAX, [x], x.shape, np.float32(1))

    def add(self, a: _Tensor, b: _Tensor, relu: bool = False) -> _Tensor:
        return self._apply(_Operator.ADD, [a, b], a.shape, np.int8(relu))

    def matmul(self, a: _Tensor, b: _Tensor) -> _Tensor:
        return self._apply(_Operator.BATCH_MATMUL, [a, b], (*a.shape[:-1], b.shape[-1]))

    def reshape(self, x: _Tensor, shape: Sequence[int]) -> _Tensor:
        rest = math.prod(x.shape) // abs(math.prod(shape))
        return self._apply(_Operator.RESHAPE, [x, _ints(shape)], [rest if side < 0 else side for side in shape])

    def transpose(self, x: _Tensor, axes: Sequence[int]) -> _Tensor:
        return self._apply(_Operator.TRANSPOSE, [x, _ints(axes)], [x.shape[axis] for axis in axes])

    def concatenate(self, a: _Tensor, b: _Tensor) -> _Tensor:
        return self._apply(_Operator.CONCATENATION, [a, b], (a.shape[0] + b.shape[0], a.shape[1]))

    def head(self, x: _Tensor, like: _Tensor) -> _Tensor:
        if self._any_width:
            size = self._apply(_Operator.SHAPE, [like], [2], _TYPES["int32"])
            size.type = "int32"
        else:
            size = self.constant(_ints(like.shape))
        result = self._apply(_Operator.SLICE, [x, _ints([0, 0]), size], like.shape)
        result.any_length = self._any_width
        return result

    def mean(self, x: _Tensor, axis: int = 0) -> _Tensor:
        shape = [1 if index == axis else side for index, side in enumerate(x.shape)]
        return self._apply(_Operator.MEAN, [x, _ints([axis])], shape, np.True_)

    def _affine(self, x: _Tensor, weight: Array, bias: Array) -> _Tensor:
        return self.add(self._apply(_Operator.MUL, [x, weight], x.shape), self.constant(bias))

    def _pad_to_convolve(self, x: _Tensor, stride: Pair, padding: Pair) -> tuple[_Tensor, np.int8]:
        """With a stride, TFLite's own padding falls on other sides than PyTorch's."""
        return (x, _SAME) if stride == (1, 1) and any(padding) else (self._pad(x, padding), _VALID)

    def _pad(self, x: _Tensor, padding: Pair) -> _Tensor:
        if not any(padding):
            return x
        sides = _ints([0, *padding, 0])
        return self._apply(_Operator.PAD, [x, np.stack([sides, sides], axis=1)], (x.shape + 2 * sides).tolist())

    def _apply(self, operator: _Operator, inputs: Sequence[Any], shape: Sequence[int], *options: Any) -> _Tensor:
        """The result starts with the type and quantisation of the first input."""
        tensors = [value if isinstance(value, _Tensor) else self.constant(value) for value in inputs]
        result = self._tensor(shape, type=tensors[0].type, scales=tensors[0].scales, zero=tensors[0].zero)
        code, options_type = operator.value
        if code not in self._codes:
            self._codes.append(code)
        wiring = _ints([tensor.index for tensor in tensors]), _ints([result.index])
        settings = (np.uint8(options_type), options) if options_type else ()
        self._operators.append((np.uint32(self._codes.index(code)), *wiring, *settings))
        return result

    def _tensor(self, shape: Sequence[int], **fields: Any) -> _Tensor:
        self._tensors.append(_Tensor(len(self._tensors), tuple(shape), **fields))
        return self._tensors[-1]


def _ints(values: Sequence[int]) -> Array:
    return np.array(values, np.int32)


def _slid(x: _Tensor, size: Sequence[int], stride: Pair, padding: Pair) -> list[int]:
    """The height and width that are left after sliding a window over a map."""
    return [(x.shape[1 + axis] + 2 * padding[axis] - size[axis]) // stride[axis] + 1 for axis in (0, 1)]
