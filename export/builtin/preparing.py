"""For each preprocessing, the files that it needs beside the graph, and a reference input."""

import json
from collections.abc import Mapping
from importlib import resources
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib import format as npy
from safetensors import safe_open

from ..folder import reference_picture
from .network import Array, quantise_weights

SENTENCE = "The garage door has been open since the rain began."

_WORDS = "embeddings.word_embeddings.weight"
_WORDS_AT_ONCE = 10_000


class Prepared(NamedTuple):
    """The reference input as the folder stores it and as the network takes it, and files by name."""

    reference: Array
    example: Array
    files: dict[str, bytes | memoryview]


def measured(name: str) -> dict[str, Any]:
    """What cannot be worked out from the weights; `python -m benchmarks.calibrate` measures it."""
    return json.loads((resources.files(__package__) / "measured.json").read_text()).get(name, {})


def _pixels(recipe: Mapping[str, Any], sources: Mapping[str, Path], int8: bool) -> Prepared:
    settings = recipe["identity"]["preprocessing"]
    pixels = reference_picture(settings["height"], settings["width"])
    return Prepared(pixels, ((pixels / 255 - settings["mean"]) / settings["std"]).astype(np.float32), {})


def _log_mel(recipe: Mapping[str, Any], sources: Mapping[str, Path], int8: bool) -> Prepared:
    spectrogram = (reference_picture(100, 80)[:, :, 0] / 128 - 1).astype(np.float32)
    np.save(centre := BytesIO(), np.array(measured("whisper-tiny")["centre"], np.float32))
    return Prepared(spectrogram, spectrogram[None], {"centre.npy": centre.getvalue()})


def _sound_picture(recipe: Mapping[str, Any], sources: Mapping[str, Path], int8: bool) -> Prepared:
    settings = recipe["identity"]["preprocessing"]
    shades = (reference_picture(settings["bands"], 100)[:, :, 0] / 255).astype(np.float32)
    return Prepared(shades, ((shades[:, :, None] - settings["mean"]) / settings["std"]).astype(np.float32), {})


def _wordpiece(recipe: Mapping[str, Any], sources: Mapping[str, Path], int8: bool) -> Prepared:
    tokens = np.array(measured(recipe["name"])["tokens"])
    return Prepared(tokens, tokens, {"tokenizer.json": sources["tokenizer.json"].read_bytes()})


def _sentencepiece(recipe: Mapping[str, Any], sources: Mapping[str, Path], int8: bool) -> Prepared:
    from sentencepiece import SentencePieceProcessor

    vocabulary, weights = sources["sentencepiece.bpe.model"].read_bytes(), sources["model.safetensors"]
    tokenizer = SentencePieceProcessor(model_proto=vocabulary)
    tokens = np.array(tokenizer.encode(SENTENCE, add_bos=True, add_eos=True))
    # SentencePiece's first tokens are unknown, start and end. XLM-R's are start, padding, end and unknown.
    rows = np.r_[3, 0, 2, 4 : tokenizer.get_piece_size() + 1]
    del tokenizer
    example = np.concatenate([_word_vectors(weights, rows[[token]]) for token in tokens])

    record = np.dtype([("scale", "<f4"), ("steps", "i1" if int8 else "<f4", example.shape[1])])
    table = BytesIO()
    npy.write_array_header_1_0(table, {"descr": record.descr, "fortran_order": False, "shape": rows.shape})
    for start in range(0, len(rows), _WORDS_AT_ONCE):
        vectors = _word_vectors(weights, rows[start : start + _WORDS_AT_ONCE])
        part = np.empty(len(vectors), record)
        part["steps"], part["scale"] = quantise_weights(vectors) if int8 else (vectors, 1)
        table.write(part.tobytes())
    return Prepared(tokens, example[None], {"sentencepiece.model": vocabulary, "words.npy": table.getbuffer()})


def _word_vectors(weights: Path, rows: Array) -> Array:
    """The file is opened anew for each part, as all that was read of it stays in memory until it is closed."""
    with safe_open(weights, framework="numpy") as file:
        return file.get_slice(_WORDS)[int(rows.min()) : int(rows.max()) + 1][rows - rows.min()]


PREPARE = {
    "pixels": _pixels,
    "log_mel": _log_mel,
    "log_mel_windows": _log_mel,
    "sound_picture": _sound_picture,
    "wordpiece": _wordpiece,
    "sentencepiece": _sentencepiece,
}
