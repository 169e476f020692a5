"""Writes tensors as a TFLite file, around the backbone's graph if they use one."""

import json
from collections.abc import Hashable, Mapping, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZipFile, ZipInfo

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils

from edge_cl.freezing.tensors import Tensor, fingerprint

_OPERATORS = {
    "absolute": "ABS",
    "add": "ADD",
    "cast": "CAST",
    "divide": "DIV",
    "exp": "EXP",
    "greater": "GREATER",
    "greater_equal": "GREATER_EQUAL",
    "less": "LESS",
    "less_equal": "LESS_EQUAL",
    "log": "LOG",
    "matmul": "BATCH_MATMUL",
    "maximum": "MAXIMUM",
    "minimum": "MINIMUM",
    "multiply": "MUL",
    "negative": "NEG",
    "power": "POW",
    "rint": "ROUND",
    "sqrt": "SQRT",
    "subtract": "SUB",
    "take": "GATHER",
}
_OPTIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "ADD": ("AddOptions", {}),
    "BATCH_MATMUL": ("BatchMatMulOptions", {}),
    "CONCATENATION": ("ConcatenationOptions", {}),
    "DIV": ("DivOptions", {}),
    "GATHER": ("GatherOptions", {}),
    "MUL": ("MulOptions", {}),
    "REDUCE_MAX": ("ReducerOptions", {"keepDims": True}),
    "SUB": ("SubOptions", {}),
    "SUM": ("ReducerOptions", {"keepDims": True}),
}


def write(outputs: Mapping[str, Tensor], metadata: Mapping[str, Any], backbone: Path | None) -> bytes:
    """The outputs have these names and this order. As is TFLite's custom, the file is also a zip, with `metadata`."""
    if backbone:
        model = flatbuffer_utils.read_model(str(backbone))
    else:
        empty = _part("SubGraph", tensors=[], operators=[], inputs=[], outputs=[])
        model = _part("Model", version=3, subgraphs=[empty], buffers=[_part("Buffer")], operatorCodes=[])
    writer, graph = _Writer(model), model.subgraphs[0]
    graph.outputs = list(map(writer.index, outputs.values()))
    for name, index in zip(outputs, graph.outputs, strict=True):
        graph.tensors[index].name = name
    ends = [
        [_part("TensorMap", name=graph.tensors[index].name, tensorIndex=index) for index in indices]
        for indices in (graph.inputs, graph.outputs)
    ]
    model.signatureDefs = [_part("SignatureDef", inputs=ends[0], outputs=ends[1], signatureKey="serving_default")]
    model.description = "edge-cl"

    file = BytesIO(flatbuffer_utils.convert_object_to_bytearray(model))
    with ZipFile(file, "a") as archive:
        archive.writestr(ZipInfo("metadata.json"), json.dumps(metadata, ensure_ascii=False))
    return file.getvalue()


class _Writer:
    def __init__(self, model: Any) -> None:
        self._model, self._graph = model, model.subgraphs[0]
        self._indices: dict[Tensor, int] = {}
        self._constants: dict[Hashable, int] = {}
        # Operators must stand in running order, so the backbone's are put back once its input has been computed.
        self._backbone_operators, self._graph.operators = self._graph.operators, []
        self._backbone_inputs = list(self._graph.inputs)
        tensors = self._graph.tensors
        self._backbone_outputs = {(tensors[index].name or b"").decode(): index for index in self._graph.outputs}

    def index(self, tensor: Tensor) -> int:
        """Write the tensor, and all that it needs, unless that is done."""
        if tensor not in self._indices:
            self._indices[tensor] = self._write(tensor, list(map(self.index, tensor.inputs)))
        return self._indices[tensor]

    def _write(self, tensor: Tensor, inputs: list[int]) -> int:
        like = tensor.value.reshape(tensor.stored_shape)
        if tensor.operator == "constant":
            return self._constant(like)
        result = self._tensor(like)
        match tensor.operator:
            case "input":
                self._graph.inputs, self._graph.tensors[result].name = [result], "input"
            case "backbone":
                if self._backbone_operators:
                    self._run("CAST", inputs, self._backbone_inputs)
                    self._graph.operators += self._backbone_operators
                    self._backbone_operators = []
                self._run("CAST", [self._backbone_outputs[tensor.option]], [result])
            case "reshape":
                self._run("RESHAPE", [*inputs, self._integers(like.shape)], [result])
            case "transpose":
                self._run("TRANSPOSE", [*inputs, self._integers(tensor.option)], [result])
            case "slice":
                self._run("SLICE", [*inputs, self._integers(tensor.option[0]), self._integers(like.shape)], [result])
            case "concatenate":
                self._run("CONCATENATION", inputs, [result], axis=tensor.option)
            case "arctan":
                self._run("ATAN2", [*inputs, self._constant(np.ones_like(like))], [result])
            case "sum" | "max":
                operator = "SUM" if tensor.operator == "sum" else "REDUCE_MAX"
                self._run(operator, [*inputs, self._integers(tensor.option)], [result])
            case "places_of_largest":
                values = self._tensor(tensor.value.astype(np.float32))
                self._run("TOPK_V2", [*inputs, self._integers(tensor.option)], [values, result])
            case other:
                self._run(_OPERATORS[other], inputs, [result])
        return result

    def _run(self, name: str, inputs: list[int], outputs: list[int], **options: Any) -> None:
        codes, code = self._model.operatorCodes, getattr(schema.BuiltinOperator, name)
        known = [(each.builtinCode, each.version) for each in codes]
        if (code, 1) not in known:
            codes.append(_part("OperatorCode", builtinCode=code, deprecatedBuiltinCode=min(code, 127), version=1))
            known.append((code, 1))
        operator = _part("Operator", opcodeIndex=known.index((code, 1)), inputs=inputs, outputs=outputs)
        if name in _OPTIONS:
            kind, fields = _OPTIONS[name]
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
            operator.builtinOptions = _part(kind, **fields, **options)
        self._graph.operators.append(operator)

    def _integers(self, values: int | Sequence[int]) -> int:
        return self._constant(np.array(values, np.int32))

    def _constant(self, values: Any) -> int:
        """A head reads its large arrays in several places, and they are stored once."""
        key = fingerprint(values)
        if key not in self._constants:
            self._model.buffers.append(_part("Buffer", data=np.frombuffer(values.tobytes(), np.uint8)))
            self._constants[key] = self._tensor(values, buffer=len(self._model.buffers) - 1)
        return self._constants[key]

    def _tensor(self, like: Any, buffer: int = 0) -> int:
        index, kind = len(self._graph.tensors), getattr(schema.TensorType, like.dtype.name.upper())
        self._graph.tensors.append(
            _part("Tensor", name=f"frozen{index}", shape=list(like.shape), type=kind, buffer=buffer)
        )
        return index


def _part(table: str, **fields: Any) -> Any:
    """Older schemas' classes take no arguments."""
    part = getattr(schema, f"{table}T")()
    vars(part).update(fields)
    return part
