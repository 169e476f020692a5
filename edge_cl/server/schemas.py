"""What routes take: typed models, which for a verb are made from its signature.

A model checks names and types. The learner checks values, so that Python and HTTP refuse them in the same words.
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, SkipValidation, WithJsonSchema, create_model

from edge_cl import settings
from edge_cl.errors import InputError
from edge_cl.kinds import KIND_NAMES, kind_named
from edge_cl.types import Label

SAMPLE_FIELDS: dict[str, Any] = {name: schema for name in KIND_NAMES if (schema := kind_named(name).schema)}
"""The schema of each kind that can travel as JSON, by its field's name."""

_BINARY = {"type": "string", "format": "binary"}
FILE_CONTENT = {"application/octet-stream": {"schema": _BINARY}}
TAKES_FILE: dict[str, Any] = {"requestBody": {"required": True, "content": FILE_CONTENT}}
_ANY_SAMPLE = {"anyOf": list(SAMPLE_FIELDS.values())}
_CARRIERS = {*SAMPLE_FIELDS, "sample", "samples", "lessons"}
_LESSON = {
    "type": "object",
    "properties": SAMPLE_FIELDS | {"label": {"type": ["string", "boolean", "number"]}, "origin": {"type": "string"}},
    "required": ["label"],
    "oneOf": [{"required": [name]} for name in SAMPLE_FIELDS],
    "additionalProperties": False,
}
_EXAMPLES = {
    "vector": [0.6, 0.8],
    "samples": [[0.6, 0.8], [1, 0]],
    "lessons": [{"vector": [0.6, 0.8], "label": "a"}],
    "label": "a",
}

Files = Annotated[list[bytes], WithJsonSchema({"type": "array", "items": _BINARY}), Field(default_factory=list)]


class Arguments(BaseModel):
    """A route's arguments, from a JSON object, a form or the query string."""

    model_config = ConfigDict(extra="forbid", strict=True)

    bare: ClassVar[str | None] = None
    """The argument that a JSON body is taken for, if it is not an object."""

    def given(self) -> dict[str, Any]:
        """The arguments that were sent."""
        return {name: value for name, value in self if name in self.model_fields_set}

    @classmethod
    def has(cls, name: str) -> bool:
        return name in cls.model_fields or cls.model_config["extra"] == "allow"

    @classmethod
    def takes_text(cls, name: str) -> bool:
        """Such an argument is text even where it looks like a number. In a form or query, the others are JSON."""
        return str in cls._options(name)

    @classmethod
    def takes_list(cls, name: str) -> bool:
        return not {list, Sequence}.isdisjoint(map(get_origin, cls._options(name)))

    @classmethod
    def _options(cls, name: str) -> tuple[Any, ...]:
        return _options(cls.model_fields[name].annotation) if name in cls.model_fields else ()

    @classmethod
    def openapi(cls, in_query: bool = False) -> dict[str, Any]:
        """Describe the arguments, as a route's `openapi_extra`."""
        schema = cls.model_json_schema()
        schema = _inlined(schema, schema.pop("$defs", {}))
        fields, required = schema["properties"], schema.get("required", [])
        for described in fields.values():
            described.pop("title", None)
            if described.get("default") is None:
                described.pop("default", None)
        files = fields.pop("file", None)
        others = {name: described for name, described in fields.items() if name not in _CARRIERS}
        query = [
            {"name": name, "in": "query", "required": in_query and name in required, "schema": described}
            for name, described in others.items()
        ]
        if in_query:
            return {"parameters": query}
        content: dict[str, Any] = {"application/json": {"schema": schema}}
        operation: dict[str, Any] = {"requestBody": {"required": bool(required or files), "content": content}}
        if files:
            schema["oneOf"] = [{"required": [name]} for name in fields if name in _CARRIERS]
            shown = fields.keys() & _CARRIERS | set(required)
            content["application/json"]["example"] = {name: _EXAMPLES[name] for name in _EXAMPLES if name in shown}
            form = {"type": "object", "properties": {"file": _BINARY if cls.bare == "sample" else files} | others}
            content["multipart/form-data"] = {"schema": form | {"required": ["file"]}}
            if cls.bare == "sample":
                content |= FILE_CONTENT
                operation["parameters"] = query
        return operation


def _options(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


def _inlined(schema: Any, definitions: dict[str, Any]) -> Any:
    """Inside an operation, a reference to the model's own definitions would lead nowhere."""
    if isinstance(schema, list):
        return [_inlined(item, definitions) for item in schema]
    if isinstance(schema, dict):
        found = definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
        return {key: _inlined(value, definitions) for key, value in found.items()}
    return schema


def _unchecked(annotation: Any, schema: Any = None) -> tuple[Any, None]:
    """An optional field that is described, but left to the learner to check."""
    unchecked: Any = Annotated[annotation, SkipValidation]
    return unchecked if schema is None else Annotated[unchecked, WithJsonSchema(schema)], None


@dataclass(frozen=True, slots=True)
class Done:
    """The answer of a verb that has no result."""


class _OneSample(Arguments):
    bare = "sample"
    sample: Annotated[str, SkipValidation, WithJsonSchema(_ANY_SAMPLE)] = Field(
        "", description="A sample of the learner's kind, in place of the field that is named after it."
    )
    file: Files


class Samples(Arguments):
    bare = "samples"
    samples: Annotated[Any, WithJsonSchema({"type": "array", "items": _ANY_SAMPLE})] = None
    file: Files


class Lessons(Arguments):
    bare = "lessons"
    lessons: Annotated[Any, WithJsonSchema({"type": "array", "items": _LESSON})] = None
    file: Files
    label: SkipValidation[Label | list[Label] | None] = Field(None, description="One for all files, or one each.")
    origins: list[Any] | None = Field(None, description="An origin for each file.")


class _LabelOrUnknown(Arguments):
    # A form cannot spell a label of None.
    label: SkipValidation[Label | None] = None
    unknown: bool = Field(False, description="In place of `label`: it is none of the labels.")

    def given(self) -> dict[str, Any]:
        given = super().given()
        if self.unknown and self.label is not None:
            raise InputError("Got both a label and unknown=true. Send one of them.")
        if not given.pop("unknown", False) and "label" not in given:
            raise InputError("'label' is missing. Send it, or unknown=true if this is none of the labels.")
        return given | {"label": self.label}


class _Settings(Arguments):
    model_config = ConfigDict(extra="allow")  # the learner refuses these, and names its settings


def _setting_fields() -> dict[str, Any]:
    """Where a learner stores None for a number, users say "auto"."""
    hints = get_type_hints(settings.Settings)
    return {name: _unchecked(float | Literal["auto"] if hint == float | None else hint) for name, hint in hints.items()}


def _sample_fields() -> dict[str, Any]:
    return {name: _unchecked(str if one == {"type": "string"} else Any, one) for name, one in SAMPLE_FIELDS.items()}


OneSample = create_model("OneSample", __base__=_OneSample, **_sample_fields())
Settings = create_model("Settings", __base__=_Settings, **_setting_fields())
_BASES: dict[str, type[Arguments]] = {
    "sample": OneSample,
    "samples": Samples,
    "lessons": Lessons,
    "settings": Settings,
}


def arguments_of(verb: Callable[..., Any]) -> type[Arguments]:
    """Make the model of a verb's parameters."""
    _, *parameters = inspect.signature(verb).parameters.values()
    base: type[Arguments] = Arguments
    fields: dict[str, Any] = {}
    for parameter in parameters:
        name, hint, required = parameter.name, parameter.annotation, parameter.default is parameter.empty
        if name in _BASES:
            base = _BASES[name]
        elif name == "label" and required and NoneType in _options(hint):
            base = _LabelOrUnknown
        else:
            fields[name] = _unchecked(hint)[0] if name == "label" else hint, ... if required else parameter.default
    return create_model(verb.__name__, __base__=base, **fields)
