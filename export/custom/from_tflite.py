"""An existing .tflite file as a source: its graph is cut off before the classifier."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from edge_cl_export.custom.quantise import quantise_tflite
from edge_cl_export.custom.source import OWN_OUTPUT, Array, ExportError, Request, Source, need
from edge_cl_export.custom.wrapping import Step, as_input, before_classifier, digest, picture_input
from edge_cl_export.folder import Graph

_CLASSIFIERS = {"FULLY_CONNECTED", "CONV_2D"}
_AFTER_CLASSIFIER = {"SOFTMAX", "LOG_SOFTMAX", "LOGISTIC", "ARG_MAX", "QUANTIZE", "DEQUANTIZE", "RESHAPE", "SQUEEZE"}


class TfliteFile(Source):
    def __init__(self, request: Request) -> None:
        litert = need("ai_edge_litert.interpreter", "tflite")
        self._schema = need("ai_edge_litert.schema_py_generated", "tflite")
        self._files = need("ai_edge_litert.tools.flatbuffer_utils", "tflite")
        self._request = request
        self.weights = digest(request)
        # Without the delegate, which would fuse away the inner tensors.
        self._interpreter = litert.Interpreter(
            request.model,
            experimental_op_resolver_type=litert.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
            experimental_preserve_all_tensors=True,
        )
        self._interpreter.allocate_tensors()
        self._model = self._files.read_model(request.model)

        inputs = self._interpreter.get_input_details()
        if len(inputs) != 1:
            raise ExportError(f"{request.model} has {len(inputs)} inputs. A backbone takes one picture.")
        self._input, self._dtype = inputs[0]["index"], np.dtype(inputs[0]["dtype"])
        shape, quantisation = inputs[0]["shape"].tolist(), self._quantisation(self._input)
        self.preprocessing, self._layout = picture_input(request, shape, self._dtype, quantisation)

        self._tapped = self._choose_layer()
        self.layer = self._name(self._tapped)

    def embed(self, picture: Array) -> Array:
        self._interpreter.set_tensor(self._input, self._feed(picture))
        self._interpreter.invoke()
        scale, zero_point = self._quantisation(self._tapped) or (1.0, 0)
        features = (self._interpreter.get_tensor(self._tapped).astype(np.float32) - zero_point) * scale
        return features.reshape(-1, features.shape[-1]).mean(axis=0)

    def graphs(self, pictures: Sequence[Array]) -> list[tuple[Graph, bytes]]:
        graph = self._model.subgraphs[0]
        needed = {self._tapped}
        operators: list[Any] = []
        for operator in reversed(graph.operators):
            if needed.intersection(operator.outputs):
                operators.insert(0, operator)
                needed.update(operator.inputs)
        graph.operators = operators
        graph.outputs = [self._averaged(self._tapped)]
        self._model.signatureDefs = None  # they name the old outputs
        data = bytes(self._files.convert_object_to_bytearray(self._model))

        quantised = any(self._quantisation(index) for index in needed if index >= 0)
        if self._request.int8 and not quantised:
            data = quantise_tflite(data, [self._feed(picture) for picture in pictures])
        built = Graph("tflite", "model.tflite", "int8" if quantised or self._request.int8 else "float", self._layout)
        return [(built, data)]

    def _choose_layer(self) -> int:
        graph, wanted = self._model.subgraphs[0], self._request.layer
        makers = {int(index): operator for operator in graph.operators for index in operator.outputs}
        names = {self._name(index): index for index in makers}
        if wanted in names:
            return names[wanted]
        if wanted == OWN_OUTPUT:
            return int(graph.outputs[0])
        if wanted is not None:
            raise ExportError(f"The model has no tensor {wanted!r}. Its last ones are {', '.join(list(names)[-8:])}.")

        def maker(index: int) -> Step | None:
            if (operator := makers.get(index)) is None:
                return None
            kind = self._files.opcode_to_name(self._model, operator.opcodeIndex)
            return Step(kind in _CLASSIFIERS, kind in _AFTER_CLASSIFIER, [int(operator.inputs[0])])

        return before_classifier(int(graph.outputs[0]), maker)

    def _averaged(self, index: int) -> int:
        """If a tensor still has places, add an operator that averages over them."""
        schema, model, graph = self._schema, self._model, self._model.subgraphs[0]
        *places, depth = graph.tensors[index].shape
        if np.prod(places) == 1:
            return index
        mean = deepcopy(graph.tensors[index])
        mean.name, mean.shape, mean.shapeSignature, mean.buffer = "embedding", [depth], None, 0
        model.buffers.append(_part(schema.BufferT, data=np.arange(len(places), dtype="<i4").view(np.uint8)))
        axes = _part(schema.TensorT, shape=[len(places)], type=schema.TensorType.INT32, buffer=len(model.buffers) - 1)
        graph.tensors += [axes, mean]
        code = schema.BuiltinOperator.MEAN
        model.operatorCodes.append(_part(schema.OperatorCodeT, builtinCode=code, deprecatedBuiltinCode=code))
        operator = _part(
            schema.OperatorT,
            opcodeIndex=len(model.operatorCodes) - 1,
            inputs=[index, len(graph.tensors) - 2],
            outputs=[len(graph.tensors) - 1],
            builtinOptionsType=schema.BuiltinOptions.ReducerOptions,
            builtinOptions=schema.ReducerOptionsT(),
        )
        graph.operators.append(operator)
        return len(graph.tensors) - 1

    def _feed(self, picture: Array) -> Array:
        return as_input(self.preprocessing.tensor(picture, self._layout), self._dtype, self._quantisation(self._input))

    def _quantisation(self, index: int) -> tuple[float, int] | None:
        stated = self._model.subgraphs[0].tensors[index].quantization
        if stated is None or stated.scale is None or not len(stated.scale):
            return None
        return float(stated.scale[0]), 0 if stated.zeroPoint is None else int(stated.zeroPoint[0])

    def _name(self, index: int) -> str:
        return (self._model.subgraphs[0].tensors[index].name or b"").decode(errors="replace") or f"tensor {index}"


def _part(kind: Any, **values: Any) -> Any:
    """Older schemas' classes take no arguments."""
    part = kind()
    vars(part).update(values)
    return part
