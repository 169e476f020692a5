"""An existing .onnx file as a source: its graph is cut off before the classifier."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from edge_cl_export.custom.quantise import quantise_onnx
from edge_cl_export.custom.source import OWN_OUTPUT, Array, ExportError, Request, Source, need
from edge_cl_export.custom.wrapping import Step, as_input, before_classifier, digest, picture_input
from edge_cl_export.folder import Graph

_CLASSIFIERS = {"Gemm", "MatMul", "Conv", "QGemm", "QLinearMatMul", "QLinearConv", "MatMulInteger", "ConvInteger"}
_AFTER_CLASSIFIER = {
    *("Softmax", "LogSoftmax", "Sigmoid", "ArgMax", "QLinearSoftmax", "QLinearAdd", "QuantizeLinear"),
    *("DequantizeLinear", "Cast", "Identity", "Dropout", "Reshape", "Flatten", "Squeeze", "Unsqueeze"),
}
_QUANTISED = {"DequantizeLinear", "DynamicQuantizeLinear", "QuantizeLinear"}


class OnnxFile(Source):
    def __init__(self, request: Request) -> None:
        onnx, runtime = need("onnx", "export"), need("onnxruntime", "export")
        self._request = request
        self.weights = digest(request)
        self._model = onnx.load(request.model)
        graph = self._model.graph

        # Old exporters list the weights among the inputs.
        constants = {weight.name for weight in graph.initializer}
        inputs = [value for value in graph.input if value.name not in constants]
        if len(inputs) != 1:
            raise ExportError(f"{request.model} has {len(inputs)} inputs. A backbone takes one picture.")
        self._input, kind = inputs[0], inputs[0].type.tensor_type
        self._dtype = np.dtype(onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type))
        shape = [size.dim_value for size in kind.shape.dim]
        self.preprocessing, self._layout = picture_input(request, shape, self._dtype)

        self.layer = self._choose_layer()
        self._tapped = self._as_float(self.layer)
        del graph.output[:]
        graph.output.add(name=self._tapped)
        options = runtime.SessionOptions()
        options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = 4
        self._session = runtime.InferenceSession(self._model.SerializeToString(), options, ["CPUExecutionProvider"])

    def embed(self, picture: Array) -> Array:
        features = self._features(picture)
        return features.mean(axis=self._places(features.ndim))

    def graphs(self, pictures: Sequence[Array]) -> list[tuple[Graph, bytes]]:
        model = self._cut()
        quantised = any(
            node.op_type in _QUANTISED or node.op_type in ("QGemm", "QLinearConv") for node in model.graph.node
        )
        built = Graph("onnx", "model.onnx", "int8" if quantised or self._request.int8 else "float", self._layout)
        if self._request.int8 and not quantised:
            return [(built, quantise_onnx(model, [self._feed(picture) for picture in pictures], self._request))]
        return [(built, model.SerializeToString())]

    def _choose_layer(self) -> str:
        graph, wanted = self._model.graph, self._request.layer
        makers = {name: node for node in graph.node for name in node.output}
        if wanted and wanted in makers:
            return wanted
        if wanted == OWN_OUTPUT:
            return graph.output[0].name
        if wanted is not None:
            raise ExportError(f"The model has no tensor {wanted!r}. Its last ones are {', '.join(list(makers)[-8:])}.")

        computed = {self._input.name}
        for node in graph.node:
            if node.op_type != "Shape" and computed.intersection(node.input):
                computed.update(node.output)

        def maker(tensor: str) -> Step | None:
            if (node := makers.get(tensor)) is None:
                return None
            inputs = [name for name in node.input if name in computed]
            # A sum of two computed tensors is a residual block. Dynamic int8 casts a product, then scales it.
            is_bias = node.op_type == "Add" and len(inputs) == 1
            is_scale = (
                node.op_type == "Mul" and bool(inputs) and getattr(makers.get(inputs[0]), "op_type", "") == "Cast"
            )
            return Step(node.op_type in _CLASSIFIERS, node.op_type in _AFTER_CLASSIFIER or is_bias or is_scale, inputs)

        layer = before_classifier(graph.output[0].name, maker)
        if layer in makers and makers[layer].op_type == "DynamicQuantizeLinear":
            return makers[layer].input[0]
        return layer

    def _as_float(self, tensor: str) -> str:
        """Add the nodes that make real numbers of a tensor. If it is quantised, its reader knows the scale."""
        from onnx import TensorProto, helper

        nodes = self._model.graph.node
        for node in nodes:
            if node.input[:1] == [tensor] and node.op_type.startswith(("QLinear", "QGemm", "DequantizeLinear")):
                nodes.append(helper.make_node("DequantizeLinear", node.input[:3], [self._own("dequantised")]))
                tensor = self._own("dequantised")
                break
        nodes.append(helper.make_node("Cast", [tensor], [self._own("features")], to=TensorProto.FLOAT))
        return self._own("features")

    def _cut(self) -> Any:
        """Keep the nodes and weights that the embedding needs, and average over places if any are left."""
        from onnx import ModelProto, TensorProto, helper, numpy_helper

        model = ModelProto()
        model.CopyFrom(self._model)
        graph = model.graph
        needed = {self._tapped}
        nodes: list[Any] = []
        for node in reversed(graph.node):
            if needed.intersection(node.output):
                nodes.insert(0, node)
                needed.update(node.input)
        weights = [weight for weight in graph.initializer if weight.name in needed]

        blank = np.zeros((self.preprocessing.height, self.preprocessing.width, 3), np.uint8)
        rank = self._features(blank).ndim
        places = self._places(rank)
        if max(opset.version for opset in model.opset_import if opset.domain in ("", "ai.onnx")) >= 18:
            weights.append(numpy_helper.from_array(np.array(places, np.int64), self._own("places")))
            nodes.append(helper.make_node("ReduceMean", [self._tapped, self._own("places")], [self._own("embedding")]))
        else:
            nodes.append(helper.make_node("ReduceMean", [self._tapped], [self._own("embedding")], axes=places))
        output = helper.make_tensor_value_info(self._own("embedding"), TensorProto.FLOAT, [None] * rank)
        graph.CopyFrom(helper.make_graph(nodes, graph.name, [self._input], [output], weights))
        model.ir_version = max(model.ir_version, 4)  # from which on weights need not be inputs
        return model

    def _own(self, name: str) -> str:
        """Name an added tensor. The file may be an earlier export, which has such tensors already."""
        return f"{name}_{self.weights[-8:]}"

    def _places(self, rank: int) -> tuple[int, ...]:
        """The axes to average over: the batch, and the tokens or the rows and columns."""
        channels = 1 if rank == 4 and self._channels_come_first() else rank - 1
        return tuple(axis for axis in range(rank) if axis != channels)

    def _channels_come_first(self) -> bool:
        """They do after a convolution, unless they have been moved since."""
        tensor = self._tapped
        for node in reversed(self._model.graph.node):
            if tensor in node.output:
                if node.op_type == "Transpose":
                    return not any(attribute.ints[-1:] == [1] for attribute in node.attribute)
                if "Conv" in node.op_type or "MatMul" in node.op_type:
                    return "Conv" in node.op_type
                tensor = node.input[0] if node.input else ""
        return self._layout == "nchw"

    def _feed(self, picture: Array) -> Array:
        return as_input(self.preprocessing.tensor(picture, self._layout), self._dtype)

    def _features(self, picture: Array) -> Array:
        return self._session.run(None, {self._input.name: self._feed(picture)})[0]
