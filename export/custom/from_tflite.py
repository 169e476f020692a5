"""An existing .tflite file as a source: its graph is cut off before the classifier."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from edge_cl_export.custom.grid import Operation, Places, between_blocks, first_with_places
from edge_cl_export.custom.quantise import quantise_tflite
from edge_cl_export.custom.source import OWN_OUTPUT, Array, ExportError, Request, Source, need
from edge_cl_export.custom.wrapping import Step, as_input, before_classifier, digest, picture_input
from edge_cl_export.folder import Graph, GridLayer, Precision

_CLASSIFIERS = {"FULLY_CONNECTED", "CONV_2D"}
_LAYERS = {*_CLASSIFIERS, "DEPTHWISE_CONV_2D"}
_AFTER_CLASSIFIER = {"SOFTMAX", "LOG_SOFTMAX", "LOGISTIC", "ARG_MAX", "QUANTIZE", "DEQUANTIZE", "RESHAPE", "SQUEEZE"}


class TfliteFile(Source):
    def __init__(self, request: Request) -> None:
        litert = need("ai_edge_litert.interpreter", "tflite")
        self._schema = need("ai_edge_litert.schema_py_generated", "tflite")
        self._files = need("ai_edge_litert.tools.flatbuffer_utils", "tflite")
        self._request = request
        self.weights = digest(request)
        self._model = self._files.read_model(request.model)
        _refuse_foreign_operators(self._model, request.model)
        # Without the delegate, which would fuse away the inner tensors.
        self._interpreter = litert.Interpreter(
            request.model,
            experimental_op_resolver_type=litert.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
            experimental_preserve_all_tensors=True,
        )
        self._interpreter.allocate_tensors()

        inputs = self._interpreter.get_input_details()
        if len(inputs) != 1:
            raise ExportError(f"{request.model} has {len(inputs)} inputs. A backbone takes one picture.")
        self._input, self._dtype = inputs[0]["index"], np.dtype(inputs[0]["dtype"])
        shape, quantisation = inputs[0]["shape"].tolist(), self._quantisation(self._input)
        self.preprocessing, self._layout = picture_input(request, shape, self._dtype, quantisation)

        self._tapped = self._choose_layer()
        self.layer = self._name(self._tapped)
        self._grid_tap = self._choose_grid()
        if self._grid_tap:
            self.grid = GridLayer(self._name(self._grid_tap[0]), *self._grid_tap[1][:3])

    def outputs(self, picture: Array) -> list[Array]:
        self._interpreter.set_tensor(self._input, self._feed(picture))
        self._interpreter.invoke()
        features = self._values(self._tapped)
        embedding = features.reshape(-1, features.shape[-1]).mean(axis=0)
        return [embedding, self._values(self._grid_tap[0])] if self._grid_tap else [embedding]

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
        grid_output = None
        if self._grid_tap:
            graph.outputs.append(self._grid_tap[0])
            graph.tensors[self._grid_tap[0]].name = grid_output = f"grid_{self.weights[-8:]}"  # names may repeat
        self._model.signatureDefs = None  # they name the old outputs
        data = bytes(self._files.convert_object_to_bytearray(self._model))

        quantised = any(self._quantisation(index) for index in needed if index >= 0)
        if self._request.int8 and not quantised:
            data = quantise_tflite(data, [self._feed(picture) for picture in pictures])
        precision: Precision = "int8" if quantised or self._request.int8 else "float"
        return [(Graph("tflite", "model.tflite", precision, self._layout, grid_output=grid_output), data)]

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

    def _choose_grid(self) -> tuple[int, Places] | None:
        graph, makers, padded = self._model.subgraphs[0], dict[int, Operation](), set()
        for operator in graph.operators:
            kind = self._files.opcode_to_name(self._model, operator.opcodeIndex)
            inputs = [int(index) for index in operator.inputs if index in makers or index == self._input]
            if inputs and kind != "SHAPE":
                makers |= dict.fromkeys(map(int, operator.outputs), Operation(inputs, kind in _LAYERS))
            if kind.startswith("PAD"):
                padded.update(operator.outputs)
        self._interpreter.invoke()  # which settles the shapes that are computed
        shapes = [(index, self._values(index).shape) for index in between_blocks(self._tapped, makers)]
        # TFLite's layers work with the channels last, so a tensor that has them first is only on its way there.
        found = (first_with_places([shape], self.preprocessing, channels_first=False) for shape in shapes)
        return next((tap for tap in found if tap and tap[0] not in padded and not tap[1].channels_first), None)

    def _values(self, index: int) -> Array:
        scale, zero_point = self._quantisation(index) or (1.0, 0)
        return (self._interpreter.get_tensor(index).astype(np.float32) - zero_point) * scale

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


def _refuse_foreign_operators(model: Any, name: str) -> None:
    custom = [code.customCode.decode(errors="replace") for code in model.operatorCodes or () if code.customCode]
    if "edgetpu-custom-op" in custom:
        raise ExportError(
            f"{name} is compiled for a Coral Edge TPU, which edge-cl does not use. "
            "Give the plain .tflite file that it was compiled from."
        )
    if flex := [operator for operator in custom if operator.startswith("Flex")]:
        raise ExportError(
            f"{name} needs TensorFlow itself, for the op {', '.join(flex[:5])}. "
            "Convert the model again with built-in ops only (TFLITE_BUILTINS, without SELECT_TF_OPS)."
        )


def _part(kind: Any, **values: Any) -> Any:
    """Older schemas' classes take no arguments."""
    part = kind()
    vars(part).update(values)
    return part
