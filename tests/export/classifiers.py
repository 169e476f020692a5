"""One tiny picture classifier, as NumPy, ONNX and TFLite: 1×1 convolution, ReLU, mean, linear layer, softmax."""

import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils
from onnx import helper, numpy_helper

HEIGHT, WIDTH, FEATURES, CLASSES = 16, 24, 12, 5
_random = np.random.default_rng(0)
KERNEL = _random.normal(size=(FEATURES, 3)).astype(np.float32)
LINEAR = _random.normal(size=(CLASSES, FEATURES)).astype(np.float32)


def features(scaled_pixels):
    """What lies before the classifier, at unit length."""
    mean = np.maximum(scaled_pixels @ KERNEL.T, 0).mean(axis=(0, 1))
    return mean / np.linalg.norm(mean)


ONNX_ENDINGS = {
    "gemm": ["GlobalAveragePool", "Flatten", "Gemm linear bias", "Softmax"],
    "matmul": ["GlobalAveragePool", "Flatten", "MatMul linear", "Add bias", "LogSoftmax"],
    "convolution": ["Conv linear_kernel bias", "Softmax"],
    "channels last": ["Transpose", "MatMul linear"],
    "none": ["GlobalAveragePool", "Flatten"],
}


def write_onnx(path, ending="gemm", opset=17, shape=("batch", 3, HEIGHT, WIDTH), channels_last=False):
    nodes, tensor = [], "picture"
    for step in ["Transpose"] * channels_last + ["Conv kernel", "Relu", *ONNX_ENDINGS[ending]]:
        kind, *constants = step.split()
        options = {"perm": [0, 2, 3, 1] if nodes else [0, 3, 1, 2]} if kind == "Transpose" else {}
        nodes.append(helper.make_node(kind, [tensor, *constants], [tensor := f"{kind}{len(nodes)}"], **options))
    weights = {
        "kernel": KERNEL[..., None, None],
        "linear": LINEAR.T,
        "linear_kernel": LINEAR[..., None, None],
        "bias": np.ones(CLASSES, np.float32),
    }
    graph = helper.make_graph(
        nodes,
        "classifier",
        [helper.make_tensor_value_info("picture", onnx.TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(tensor, onnx.TensorProto.FLOAT, None)],
        [numpy_helper.from_array(value, name) for name, value in weights.items()],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8), path)
    return path


def write_tflite(path, dtype=np.float32, pooled=True):
    """With an 8-bit `dtype` it is integer from end to end, and takes pixels from -1 to 1."""
    graph = schema.SubGraphT(tensors=[], operators=[])
    model = schema.ModelT(version=3, subgraphs=[graph], buffers=[schema.BufferT()], operatorCodes=[])
    integer, middle = dtype != np.float32, 128 if dtype == np.uint8 else 0

    def tensor(name, shape, scale, values=None, kind=dtype, zero=middle):
        quantised = integer and scale
        made = schema.TensorT(name=name, shape=shape, type=getattr(schema.TensorType, np.dtype(kind).name.upper()))
        if quantised:
            made.quantization = schema.QuantizationParametersT(scale=[scale], zeroPoint=[zero])
        if values is not None:
            stored = np.asarray(np.rint(values / scale + zero) if quantised else values).astype(kind)
            model.buffers.append(schema.BufferT(data=np.frombuffer(stored.tobytes(), np.uint8)))
            made.buffer = len(model.buffers) - 1
        graph.tensors.append(made)
        return len(graph.tensors) - 1

    def run(name, inputs, output, options):
        code = getattr(schema.BuiltinOperator, name)
        model.operatorCodes.append(schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code))
        kind = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
        graph.operators.append(schema.OperatorT(len(graph.operators), inputs, [output], kind, options))
        return output

    def convolve(name, source, scale, weights, size, activation):
        depth = len(weights)
        kernel = tensor(f"{name} kernel", [depth, 1, 1, weights.shape[1]], 1 / 32, weights)
        bias = tensor(f"{name} bias", [depth], scale / 32, np.zeros(depth), np.int32 if integer else np.float32, zero=0)
        options = schema.Conv2DOptionsT(strideW=1, strideH=1, fusedActivationFunction=activation)
        return run("CONV_2D", [source, kernel, bias], tensor(name, [1, *size, depth], 1 / 32), options)

    size = HEIGHT, WIDTH
    graph.inputs = [tensor("picture", [1, *size, 3], 1 / 128)]
    last = convolve("relu", graph.inputs[0], 1 / 128, KERNEL, size, schema.ActivationFunctionType.RELU)
    if pooled:
        options = schema.Pool2DOptionsT(schema.Padding.VALID, 1, 1, WIDTH, HEIGHT)
        last, size = run("AVERAGE_POOL_2D", [last], tensor("pooled", [1, 1, 1, FEATURES], 1 / 32), options), (1, 1)
    logits = convolve("logits", last, 1 / 32, LINEAR, size, schema.ActivationFunctionType.NONE)
    chances = tensor("chances", [1, *size, CLASSES], 1 / 256, zero=middle - 128)
    graph.outputs = [run("SOFTMAX", [logits], chances, schema.SoftmaxOptionsT(beta=1))]
    flatbuffer_utils.write_model(model, str(path))
    return path


def write_per_channel_tflite(path):
    """A linear layer with real inputs, and int8 weights that have a scale for each output."""
    scales = np.abs(KERNEL).max(axis=1) / 127
    weights = np.rint(KERNEL / scales[:, None]).astype(np.int8)
    quantisation = schema.QuantizationParametersT(scale=scales, zeroPoint=[0] * FEATURES)
    tensors = [
        schema.TensorT(name="picture", shape=[1, HEIGHT, WIDTH, 3]),
        schema.TensorT(shape=weights.shape, type=schema.TensorType.INT8, buffer=1, quantization=quantisation),
        schema.TensorT(name="features", shape=[HEIGHT * WIDTH, FEATURES]),
    ]
    options = schema.BuiltinOptions.FullyConnectedOptions, schema.FullyConnectedOptionsT()
    graph = schema.SubGraphT(tensors, [0], [2], [schema.OperatorT(0, [0, 1, -1], [2], *options)])
    code = schema.BuiltinOperator.FULLY_CONNECTED
    buffers = [schema.BufferT(), schema.BufferT(data=weights.view(np.uint8).ravel())]
    codes = [schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code)]
    flatbuffer_utils.write_model(schema.ModelT(3, codes, [graph], buffers=buffers), str(path))
    return path
