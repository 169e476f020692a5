"""Puts a learner's backbone and head together as the content of one file, and has that checked."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Any, TypeAlias, cast

import numpy as np

from edge_cl.backbones.base import Backbone
from edge_cl.backbones.encoder import Encoder
from edge_cl.backbones.folder import PictureSettings
from edge_cl.backbones.model import ModelBackbone
from edge_cl.errors import BackboneError, StateError
from edge_cl.freezing import MARK, frigate
from edge_cl.freezing.answering import Outputs, answer
from edge_cl.freezing.checking import check, expected_outputs
from edge_cl.freezing.pictures import embed_pixels
from edge_cl.freezing.tensors import Tensor, placeholder, unit
from edge_cl.freezing.trials import flattened, trial_embeddings, unflattened
from edge_cl.kinds import kind_named
from edge_cl.state import State
from edge_cl.types import Views
from edge_cl_export.folder import reference_picture

Metadata: TypeAlias = dict[str, Any]
_Write: TypeAlias = Callable[[Mapping[str, Tensor], Metadata, Path | None], bytes]

_PACKAGES = {"onnx": "onnx and onnxruntime", "tflite": "ai-edge-litert"}
_DRAWN_PICTURES = 3
_TRY_THE_OTHER = "Try the other format."


def build(state: State, backbone: Backbone, form: str) -> tuple[bytes, Metadata]:
    """The checked file, and the metadata that it holds."""
    if state.head is None or not state.lessons:
        raise StateError("Nothing has been taught yet, so there is nothing to freeze. Teach it first.")
    if form == "frigate" and (backbone.kind, state.settings.task) != ("picture", "classify"):
        raise StateError("Frigate gives labels to pictures, which this learner does not. Freeze it as a .tflite file.")
    runtime = "onnx" if form == "onnx" else "tflite"
    write, metadata = _writer(runtime), _metadata(state, backbone, form, runtime)
    if not (isinstance(backbone, ModelBackbone) and backbone.kind == "picture"):
        if not backbone.joins_views:
            state = copy.copy(state)
            state.head = state.head and state.head.vector_alone()
        scales = backbone.kind == "vector" or backbone.joins_views
        return _head_alone(state, _views_given(state, backbone), runtime, write, metadata, scales), metadata

    encoder, with_grid = backbone.encoder_on(runtime), backbone.has_views
    settings = PictureSettings.model_validate(backbone.identity["preprocessing"])
    drawn = [reference_picture(settings.height, settings.width, seed) for seed in range(_DRAWN_PICTURES)]
    embeddings = [encoder.embed_decoded(pixels, with_grid) for pixels in drawn]
    # A learner has no pictures like its lessons to try, so its head is also written alone, and tried on embeddings.
    _head_alone(state, embeddings[0] if isinstance(embeddings[0], Views) else Views(embeddings[0]), runtime, write, {})

    fed = placeholder((1, *drawn[0].shape), np.uint8)
    outputs = answer(state, embed_pixels(encoder, fed.astype(np.float32)[0], with_grid))
    content = write(_named(outputs, runtime), metadata, encoder.file)
    expected = [expected_outputs(state, embedding) for embedding in embeddings]
    check(content, runtime, zip(drawn, expected, strict=True), _TRY_THE_OTHER)
    if form == "frigate":
        content = _for_frigate(state, encoder, with_grid, settings, write, metadata)
    return content, metadata


def _views_given(state: State, backbone: Backbone) -> Views:
    """Like those that `Learner.embed` gives."""
    if backbone.joins_views:
        return cast(Views, backbone.embed(kind_named(backbone.kind).example(0)))
    return Views(np.zeros(state.dimension))


def _head_alone(
    state: State, example: Views, runtime: str, write: _Write, metadata: Metadata, scales: bool = False
) -> bytes:
    """A file that takes the views of `example` end to end. One that `scales` brings each to unit length."""
    assert state.head is not None
    fed = placeholder((1, len(flattened(example))))
    views = unflattened(fed[0], example)
    outputs = answer(state, Views(unit(views.vector), tuple(map(unit, views.others))) if scales else views)
    content = write(_named(outputs, runtime), metadata, None)
    trials = [(flattened(each), expected_outputs(state, each)) for each in trial_embeddings(state.head, example)]
    too_large = "Its inputs must fit 32-bit numbers: take large offsets off them."
    check(content, runtime, trials, too_large if state.head.shape.table else _TRY_THE_OTHER)
    return content


def _for_frigate(
    state: State, encoder: Encoder, with_grid: bool, settings: PictureSettings, write: _Write, metadata: Metadata
) -> bytes:
    labels, drawn = state.labels.names, reference_picture(frigate.SIDE, frigate.SIDE)
    fed = placeholder((1, *drawn.shape), np.uint8)
    pixels = frigate.resized(fed.astype(np.float32)[0], settings)
    scores = frigate.scores(*answer(state, embed_pixels(encoder, pixels, with_grid)), labels)
    content = write({"scores": scores[None]}, metadata, encoder.file)

    expected = expected_outputs(state, encoder.embed_decoded(frigate.resized(drawn, settings), with_grid))
    trial = drawn, expected._replace(scores=frigate.scores(*expected, labels))
    check(content, "tflite", [trial], "Teach it with the default backbone.")
    return content


def _named(outputs: Outputs, runtime: str) -> dict[str, Tensor]:
    """LiteRT.js refuses a file with a `bool` output."""
    known = outputs.known.reshape(1)
    return {"scores": outputs.scores[None], "known": known.cast(bool) if runtime == "onnx" else known}


def _writer(runtime: str) -> _Write:
    try:
        return import_module(f"edge_cl.freezing.{runtime}_file").write
    except ImportError as error:
        raise BackboneError(
            f"Writing a .{runtime} file needs {_PACKAGES[runtime]}. "
            "Install that, or freeze a backup on a 64-bit computer."
        ) from error


def _metadata(state: State, backbone: Backbone, form: str, runtime: str) -> Metadata:
    settings, names = state.settings, list(state.labels.names)
    labels = {"classify": names, "rank": [False, True], "regress": []}[settings.task]
    return {
        "labels": frigate.labelmap(names) if form == "frigate" else labels,
        "input": _describe_input(state, backbone, form),
        "notes": _notes(state, backbone, runtime) + ([frigate.NOTE] if form == "frigate" else []),
        "backbone": backbone.identity,
        MARK: 1,
    } | {key: value for key, value in asdict(settings).items() if key in ("task", "crop", "regions")}


def _describe_input(state: State, backbone: Backbone, form: str) -> str:
    if backbone.kind != "picture":
        what = "the vector" if backbone.kind == "vector" else "what `embed` gives for a sample"
        return f"float32 of shape (1, {len(flattened(_views_given(state, backbone)))}): {what}"
    if form == "frigate":
        return f"uint8 RGB of shape (1, {frigate.SIDE}, {frigate.SIDE}, 3): the picture, stretched to that size"
    settings = PictureSettings.model_validate(backbone.identity["preprocessing"])
    part = f"{settings.crop:g} of the largest centred box" if settings.crop else "the picture"
    shape = 1, settings.height, settings.width, 3
    return f"uint8 RGB of shape {shape}: {part}, stretched to that size ({settings.resample})"


def _notes(state: State, backbone: Backbone, runtime: str) -> list[str]:
    settings, notes = state.settings, []
    if backbone.kind not in ("picture", "vector"):
        notes.append("It holds the head alone, without the backbone: it takes an embedding, not a sample.")
    if settings.crop or settings.regions:
        notes.append("Cut the crop or a region out of the frame first. The metadata has their boxes.")
    if settings.sequential:
        notes.append("It always takes the last lesson's label as the previous one.")
    if not isinstance(backbone, ModelBackbone):
        return notes
    if backbone.kind != "picture":
        if backbone.has_views and not backbone.joins_views:
            notes.append("An embedding is one of the two views that the learner reads, so some answers differ.")
    elif backbone.runtime != runtime and backbone.encoder().graph.precision == "int8":
        notes.append(f"The learner runs on {backbone.runtime}, which rounds differently, so close calls may differ.")
    return notes
