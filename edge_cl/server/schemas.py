"""What each route takes.

Most types here only describe themselves to OpenAPI. The learner checks their values, so that Python and HTTP refuse
the same things in the same words.
"""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, get_args

from pydantic import BaseModel, ConfigDict, Field, StrictBool, WithJsonSchema

from edge_cl import limits
from edge_cl.types import OnDrift, Task

_STRING: dict[str, Any] = {"type": "string"}
_BINARY: dict[str, Any] = {"type": "string", "format": "binary"}
_LABEL: dict[str, Any] = {"type": ["string", "boolean", "number"]}
_VECTOR: dict[str, Any] = {"type": "array", "items": {"type": "number"}, "minItems": 1, "maxItems": limits.DIMENSIONS}
_CELL: dict[str, Any] = {"type": ["number", "string", "boolean", "null"]}
_ROW: dict[str, Any] = {"anyOf": [{"type": "object", "additionalProperties": _CELL}, {"type": "array", "items": _CELL}]}
_SAMPLE: dict[str, Any] = {"text": _STRING, "vector": _VECTOR, "row": _ROW}
_CARRIERS = {*_SAMPLE, "sample", "samples", "lessons"}
_LESSON = {
    "type": "object",
    "properties": _SAMPLE | {"label": _LABEL},
    "required": ["label"],
    "oneOf": [{"required": [name]} for name in _SAMPLE],
    "additionalProperties": False,
}

TEXT = "text"
"""Marks an argument that is text even where it looks like a number. In a form or query, the others are JSON."""

Text = Annotated[Any, TEXT, WithJsonSchema(_STRING)]
Label = Annotated[Any, TEXT, WithJsonSchema(_LABEL), Field(description="Text; true or false to rank; or a number.")]
Files = Annotated[list[bytes], WithJsonSchema({"type": "array", "items": _BINARY})]


class Arguments(BaseModel):
    """A route's arguments, from a JSON object, a form or the query string."""

    model_config = ConfigDict(extra="forbid")

    example: ClassVar[dict[str, Any] | None] = None
    bare: ClassVar[str | None] = None
    """The argument that a JSON body is taken for, if it is not an object."""

    @classmethod
    def openapi(cls, in_query: bool = False) -> dict[str, Any]:
        """Describe the arguments, as a route's `openapi_extra`."""
        schema = cls.model_json_schema()
        for described in schema["properties"].values():
            described.pop("title", None)
            if described.get("default") in (None, []):
                described.pop("default", None)
        if in_query:
            return {"parameters": [_query(name, described) for name, described in schema["properties"].items()]}
        files = schema["properties"].pop("file", None)
        content = {"application/json": {"schema": schema} | ({"example": cls.example} if cls.example else {})}
        required = "required" in schema or bool(files)
        operation: dict[str, Any] = {"requestBody": {"required": required, "content": content}}
        if files:
            schema["oneOf"] = [{"required": [name]} for name in schema["properties"] if name in _CARRIERS]
            others = {name: schema["properties"][name] for name in schema["properties"] if name not in _CARRIERS}
            form = {"type": "object", "properties": {"file": _BINARY if cls.bare == "sample" else files} | others}
            content["multipart/form-data"] = {"schema": form | {"required": ["file"]}}
            if cls.bare == "sample":
                content["application/octet-stream"] = {"schema": _BINARY}
                operation["parameters"] = [_query(name, described) for name, described in others.items()]
        return operation


def _query(name: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"name": name, "in": "query", "required": False, "schema": schema}


@dataclass(frozen=True, slots=True)
class Done:
    """The answer of a verb that has no result."""


class Nothing(Arguments):
    """No arguments."""


class Settings(Arguments):
    """A setting that is left out keeps its stored value, else the default. The first four are fixed at creation."""

    backbone: Text = Field(None, description="A name from /v1/backbones.", examples=["embedding"])
    task: Annotated[Text, WithJsonSchema({"enum": list(get_args(Task))})] = None
    head: Text = Field(None, examples=["fade-memory"])
    head_options: Annotated[Any, WithJsonSchema({"type": "object"})] = None
    max_decay: Annotated[Any, WithJsonSchema({"type": "number", "minimum": 0, "maximum": 1})] = None
    sequential: Annotated[Any, WithJsonSchema({"type": "boolean"})] = None
    unknown_threshold: Annotated[Any, WithJsonSchema({"anyOf": [{"type": "number"}, {"const": "auto"}]})] = None
    on_drift: Annotated[Text, WithJsonSchema({"enum": list(get_args(OnDrift))})] = None
    undo_depth: Annotated[Any, WithJsonSchema({"type": "integer", "minimum": 0, "maximum": limits.UNDO_DEPTH})] = None
    device: Text = Field(None, description="auto, or the name of a built-in profile.", examples=["auto"])


class OneSample(Arguments):
    """One sample, under the name of its kind."""

    example: ClassVar = {"vector": [0.6, 0.8]}
    bare = "sample"
    text: Text = None
    vector: Annotated[Any, WithJsonSchema(_VECTOR)] = None
    row: Annotated[Any, WithJsonSchema(_ROW)] = None
    sample: Annotated[Text, WithJsonSchema({"anyOf": list(_SAMPLE.values())})] = Field(
        None, description="Any of the three, as the learner's kind needs it."
    )
    file: Files = []


class Learn(OneSample):
    """One sample, under the name of its kind, and its label."""

    example: ClassVar = {"vector": [0.6, 0.8], "label": "a"}
    label: Label
    id: Text = Field(None, description="Makes a retry harmless: a lesson with a known id is not learned again.")


class Predict(OneSample):
    """One sample, under the name of its kind."""

    remember: StrictBool = Field(True, description="Whether the answer gets an id for feedback.")


class Samples(Arguments):
    """Several samples."""

    example: ClassVar = {"samples": [[0.6, 0.8], [1, 0]]}
    bare = "samples"
    samples: Annotated[Any, WithJsonSchema({"type": "array", "items": {"anyOf": list(_SAMPLE.values())}})] = None
    file: Files = []


class Unlearn(Samples):
    """The samples that are no longer to get the label."""

    example: ClassVar = {"samples": [[0.6, 0.8]], "label": "a"}
    label: Label


class LearnMany(Arguments):
    """Lessons; or files, with one label for all or one each."""

    example: ClassVar = {"lessons": [{"vector": [0.6, 0.8], "label": "a"}]}
    bare = "lessons"
    lessons: Annotated[Any, WithJsonSchema({"type": "array", "items": _LESSON})] = None
    file: Files = []
    label: Label = None
    snapshot: StrictBool = Field(True, description="Whether to leave a snapshot first.")


class Feedback(Arguments):
    """The id of an answer, and its right label."""

    id: Text
    label: Label


class History(Arguments):
    """How many of the latest events to give; all by default."""

    limit: Annotated[Any, WithJsonSchema({"type": "integer", "minimum": 0})] = None


class Undo(Arguments):
    """How many changes to take back."""

    steps: Annotated[Any, WithJsonSchema({"type": "integer", "minimum": 1, "maximum": limits.UNDO_DEPTH})] = 1


class Retract(Arguments):
    """The id of a lesson."""

    id: Text


class NewSnapshot(Arguments):
    """A name for the snapshot; one is made up by default."""

    name: Text = None


class SnapshotName(Arguments):
    """The name of a snapshot."""

    name: Text


class Rename(Arguments):
    """A label, and its new name."""

    old: Text
    new: Text


class OneLabel(Arguments):
    """A label."""

    label: Label


class Restore(Arguments):
    """Whether a learner of that name may be overwritten."""

    replace: StrictBool = False
