"""The built-in models' operations, on each runtime, against NumPy."""

import numpy as np
import pytest

from edge_cl.backbones.runtimes import open_model
from export.builtin.eager import Eager
from export.builtin.network import quantise_weights
from export.builtin.onnx_writer import OnnxWriter
from export.builtin.tflite_writer import TfliteWriter


def every_operation(net, example):
    random = np.random.default_rng(0)

    def layer(*shape):
        weight = random.normal(size=shape) / np.sqrt(np.prod(shape[1:]))
        return weight.astype(np.float32), random.normal(0, 0.1, shape[0]).astype(np.float32)

    x = net.quantised(net.input(example, any_width=True), "input")
    x = net.max_pool(net.quantised(net.convolve(x, *layer(8, 3, 5, 3), (1, 2), (2, 1), relu=True), "strided"))
    y = net.quantised(net.convolve(x, *layer(8, 8, 3, 3), (1, 1), (1, 1)), "same")
    x = net.tokens(net.quantised(net.add(x, y, relu=True), "sum"))
    x = net.add(x, net.head(net.constant(layer(99, 8)[0]), x))
    x = net.layer_norm(net.concatenate(net.mean(x), x), *layer(8), 1e-5)
    x = net.reshape(net.gelu(net.linear_by_token(x, *layer(16, 8))), [1, -1, 16])
    x = net.matmul(net.softmax(net.matmul(x, net.transpose(x, [0, 2, 1]))), x)
    return net.linear(net.reshape(x, [-1, 16]), *layer(4, 16), exact=True)


@pytest.mark.parametrize("int8", [False, True])
@pytest.mark.parametrize(("runtime", "writer"), [("onnx", OnnxWriter), ("tflite", TfliteWriter)])
def test_a_written_graph_computes_what_numpy_does_at_any_width(tmp_path, runtime, writer, int8):
    example, eager = np.random.default_rng(1).normal(size=(6, 20, 3)).astype(np.float32), Eager()
    every_operation(eager, example)
    net = writer(int8, eager.ranges)
    (tmp_path / "model").write_bytes(net.finish({"output": every_operation(net, example)}))
    model = open_model(runtime, tmp_path / "model", threads=1)
    for values in example, example[:, :13]:
        expected = every_operation(Eager(), values)
        (actual,) = model((values.transpose(2, 0, 1) if runtime == "onnx" else values)[None])
        assert np.linalg.norm(actual - expected) / np.linalg.norm(expected) < (0.1 if int8 else 0.002)


def inverted_residual(net, example):
    random = np.random.default_rng(0)

    def layer(*shape):
        return random.normal(size=shape).astype(np.float32), random.normal(size=shape[0]).astype(np.float32)

    x = net.hard_swish(net.convolve_depthwise(net.input(example, any_width=True), *layer(3, 1, 5, 5), stride=2))
    x = net.convolve_depthwise(x, *layer(3, 1, 3, 3), stride=1, relu=True)
    gate = net.convolve(net.average_pool(x), *(part / 4 for part in layer(3, 3, 1, 1)), (1, 1), (0, 0))
    return net.tokens(net.multiply(x, net.hard_sigmoid(gate)))


@pytest.mark.parametrize(("runtime", "writer"), [("onnx", OnnxWriter), ("tflite", TfliteWriter)])
def test_so_do_mobilenets_operations(tmp_path, runtime, writer):
    example, net = np.random.default_rng(1).normal(size=(8, 20, 3)).astype(np.float32), writer(False, {})
    (tmp_path / "model").write_bytes(net.finish({"output": inverted_residual(net, example)}))
    model = open_model(runtime, tmp_path / "model", threads=1)
    for values in example, example[:, :13]:
        (actual,) = model((values.transpose(2, 0, 1) if runtime == "onnx" else values)[None])
        np.testing.assert_allclose(actual, inverted_residual(Eager(), values), atol=1e-4)


def test_the_largest_int8_products_do_not_overflow(tmp_path):
    example, weight = np.ones((1, 8, 64), np.float32), np.ones((16, 64), np.float32)
    net = OnnxWriter(True, {})
    product = net.linear(net.tokens(net.input(example)), weight, np.zeros(16, np.float32))
    (tmp_path / "model").write_bytes(net.finish({"output": product}))
    (output,) = open_model("onnx", tmp_path / "model", threads=1)(example.transpose(2, 0, 1)[None])
    np.testing.assert_allclose(output, 64, rtol=1e-5)


def test_a_kernels_rounding_errors_cancel():
    weight = np.random.default_rng(0).normal(size=(8, 16, 3, 3)).astype(np.float32)
    rounded, scales = quantise_weights(weight)
    errors = weight / scales[:, None, None, None] - rounded
    assert np.abs(errors).max() < 1
    assert np.abs(errors.sum(axis=(2, 3))).max() <= 0.501
