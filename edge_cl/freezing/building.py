"""Puts a learner's backbone and head together as the content of one file."""

from dataclasses import asdict
from importlib import import_module
from typing import Any

from edge_cl.backbones.base import Backbone
from edge_cl.backbones.model import ModelBackbone
from edge_cl.errors import BackboneError, StateError
from edge_cl.freezing import MARK, checking
from edge_cl.freezing.heads import answer
from edge_cl.freezing.pictures import embed_picture
from edge_cl.freezing.tensors import placeholder, unit
from edge_cl.state import State

_PACKAGES = {"onnx": "onnx and onnxruntime", "tflite": "ai-edge-litert"}


def build(state: State, backbone: Backbone, form: str) -> tuple[bytes, dict[str, Any]]:
    """The checked file, and the metadata that it holds."""
    if state.head is None or not state.lessons:
        raise StateError("Nothing has been taught yet, so there is nothing to freeze. Teach it first.")
    write = _writer(form)

    encoder = backbone.encoder_on(form) if isinstance(backbone, ModelBackbone) and backbone.kind == "picture" else None
    with_grid = "grid" in backbone.identity
    if encoder:
        fed, vector, grid = embed_picture(encoder, with_grid)
    else:
        fed = placeholder((1, state.dimension))
        vector, grid = unit(fed.reshape(-1)) if backbone.kind == "vector" else fed.reshape(-1), None
    labels = {"classify": list(state.labels.names), "rank": [False, True], "regress": []}[state.settings.task]
    takes = _describe_input(backbone, fed.shape)
    notes = _notes(state, backbone, form)
    metadata = {"labels": labels, "input": takes, "notes": notes, "backbone": backbone.identity, MARK: 1}
    metadata |= {key: value for key, value in asdict(state.settings).items() if key in ("task", "crop", "regions")}
    content = write(answer(state, vector, grid), metadata, encoder.file if encoder else None)

    if encoder:
        checking.check_head(state, write, form)
    checking.check_file(state, content, form, encoder, with_grid)
    return content, metadata


def _writer(form: str) -> checking.Writer:
    try:
        return import_module(f"edge_cl.freezing.{form}_file").write
    except ImportError as error:
        raise BackboneError(
            f"Writing a .{form} file needs {_PACKAGES[form]}. Install that, or freeze a backup on a 64-bit computer."
        ) from error


def _describe_input(backbone: Backbone, shape: tuple[int, ...]) -> str:
    if backbone.kind == "picture":
        settings: dict[str, Any] = backbone.identity["preprocessing"]
        part = f"{settings['crop']:g} of the largest centred box" if settings.get("crop") else "the picture"
        return f"uint8 RGB of shape {shape}: {part}, stretched to that size ({settings.get('resample', 'bicubic')})"
    return f"float32 of shape {shape}: " + (
        "the vector" if backbone.kind == "vector" else "what `embed` gives for a sample"
    )


def _notes(state: State, backbone: Backbone, form: str) -> list[str]:
    settings, notes = state.settings, []
    if backbone.kind not in ("picture", "vector"):
        notes.append("It holds the head alone, without the backbone: it takes an embedding, not a sample.")
    if settings.crop or settings.regions:
        notes.append("Cut the crop or a region out of the frame first. The metadata has their boxes.")
    if settings.sequential:
        notes.append("It always takes the last lesson's label as the previous one.")
    if isinstance(backbone, ModelBackbone) and backbone.kind == "picture" and backbone.runtime != form:
        notes.append(f"The learner runs on {backbone.runtime}, which rounds differently, so close calls may differ.")
    return notes
