"""An existing .onnx file as a source: its graph is cut off before the classifier."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from edge_cl_export.custom.grid import Operation, Places, between_blocks, first_with_places
from edge_cl_export.custom.quantise import quantise_onnx
from edge_cl_export.custom.source import OWN_OUTPUT, Array, ExportError, Request, Source, need
from edge_cl_export.custom.wrapping import Step, as_input, before_classifier, digest, picture_input
from edge_cl_export.folder import Graph, GridLayer, Precision

_CLASSIFIERS = {"Gemm", "MatMul", "Conv", "QGemm", "QLinearMatMul", "QLinearConv", "MatMulInteger", "ConvInteger"}
_AFTER_CLASSIFIER = {
    *("Softmax", "LogSoftmax", "Sigmoid", "ArgMax", "QLinearSoftmax", "QLinearAdd", "QuantizeLinear"),
    *("DequantizeLinear", "Cast", "Identity", "Dropout", "Reshape", "Flatten", "Squeeze", "Unsqueeze"),
}
_QUANTISED = {"DequantizeLinear", "DynamicQuantizeLinear", "QuantizeLinear"}


class OnnxFile(Source):
    def __init__(self, request: Request) -> None:
        onnx = need("onnx", "export")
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

        self._computed = {self._input.name}
        for node in graph.node:
            if node.op_type != "Shape" and self._computed.intersection(node.input):
                self._computed.update(node.output)
        self.layer = self._choose_layer()
        tap = self._choose_grid()
        self._tapped = self._as_float(self.layer, "features")
        self._outputs = [self._tapped]
        if tap:
            self.grid = GridLayer(tap[0], *tap[1][:3])
            self._outputs.append(self._as_tokens(*tap))
        self._session = self._open(self._outputs)

    def outputs(self, picture: Array) -> list[Array]:
        features, *tokens = self._run(self._session, picture)
        return [features.mean(axis=self._places(features.ndim)), *tokens]

    def graphs(self, pictures: Sequence[Array]) -> list[tuple[Graph, bytes]]:
        model = self._cut()
        quantised = any(
            node.op_type in _QUANTISED or node.op_type in ("QGemm", "QLinearConv") for node in model.graph.node
        )
        precision: Precision = "int8" if quantised or self._request.int8 else "float"
        built = Graph("onnx", "model.onnx", precision, self._layout, *(output.name for output in model.graph.output))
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

        def maker(tensor: str) -> Step | None:
            if (node := makers.get(tensor)) is None:
                return None
            inputs = [name for name in node.input if name in self._computed]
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

    def _choose_grid(self) -> tuple[str, Places] | None:
        makers, padded = dict[str, Operation](), set()
        for node in self._model.graph.node:
            inputs = [name for name in node.input if name in self._computed]
            # Attention also multiplies matrices, but has no weights.
            is_layer = node.op_type in _CLASSIFIERS and not self._computed.issuperset(node.input[:2])
            makers |= dict.fromkeys(node.output, Operation(inputs, is_layer))
            if node.op_type == "Pad":
                padded.update(node.output)
        names = [name for name in between_blocks(self.layer, makers) if name not in padded]
        tensors = self._run(self._open(names)) if names else []
        shapes = zip(names, (tensor.shape for tensor in tensors), strict=True)
        return first_with_places(shapes, self.preprocessing, channels_first=True)

    def _as_float(self, tensor: str, name: str) -> str:
        """Add the nodes that make real numbers of a tensor. If it is quantised, its reader knows the scale."""
        from onnx import TensorProto, helper

        nodes = self._model.graph.node
        for node in nodes:
            if node.input[:1] == [tensor] and node.op_type.startswith(("QLinear", "QGemm", "DequantizeLinear")):
                tensor = self._own(f"dequantised_{name}")
                nodes.append(helper.make_node("DequantizeLinear", node.input[:3], [tensor]))
                break
        nodes.append(helper.make_node("Cast", [tensor], [self._own(name)], to=TensorProto.FLOAT))
        return self._own(name)

    def _as_tokens(self, tensor: str, places: Places) -> str:
        from onnx import helper

        tensor = self._as_float(tensor, "map")
        if places.channels_first:
            self._model.graph.node.append(
                helper.make_node("Transpose", [tensor], [self._own("moved")], perm=[0, 2, 3, 1])
            )
            tensor = self._own("moved")
        self._model.graph.node.append(helper.make_node("Flatten", [tensor], [self._own("grid")], axis=0))
        return self._own("grid")

    def _cut(self) -> Any:
        """Keep the nodes and weights that the embedding needs, and average over places if any are left."""
        from onnx import ModelProto, TensorProto, helper, numpy_helper

        model = ModelProto()
        model.CopyFrom(self._model)
        graph = model.graph
        needed = set(self._outputs)
        nodes: list[Any] = []
        for node in reversed(graph.node):
            if needed.intersection(node.output):
                nodes.insert(0, node)
                needed.update(node.input)
        weights = [weight for weight in graph.initializer if weight.name in needed]

        rank = self._run(self._session)[0].ndim
        places = self._places(rank)
        if max(opset.version for opset in model.opset_import if opset.domain in ("", "ai.onnx")) >= 18:
            weights.append(numpy_helper.from_array(np.array(places, np.int64), self._own("places")))
            nodes.append(helper.make_node("ReduceMean", [self._tapped, self._own("places")], [self._own("embedding")]))
        else:
            nodes.append(helper.make_node("ReduceMean", [self._tapped], [self._own("embedding")], axes=places))
        outputs = [helper.make_tensor_value_info(self._own("embedding"), TensorProto.FLOAT, [None] * rank)]
        outputs += [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, None]) for name in self._outputs[1:]]
        graph.CopyFrom(helper.make_graph(nodes, graph.name, [self._input], outputs, weights))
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

    def _open(self, outputs: Sequence[str]) -> Any:
        runtime, graph = need("onnxruntime", "export"), self._model.graph
        del graph.output[:]
        for name in outputs:
            graph.output.add(name=name)
        options = runtime.SessionOptions()
        options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = 4
        return runtime.InferenceSession(self._model.SerializeToString(), options, ["CPUExecutionProvider"])

    def _run(self, session: Any, picture: Array | None = None) -> list[Array]:
        """Without a picture, on a black one."""
        black = np.zeros((self.preprocessing.height, self.preprocessing.width, 3), np.uint8)
        return session.run(None, {self._input.name: self._feed(black if picture is None else picture)})
