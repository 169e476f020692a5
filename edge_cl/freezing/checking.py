"""Runs what was written, as its user will, and refuses it unless it answers as the learner does."""

import math
from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_cl.backbones.encoder import Encoder
from edge_cl.errors import BackboneError, StateError
from edge_cl.freezing.heads import answer
from edge_cl.freezing.tensors import Tensor, placeholder
from edge_cl.freezing.trials import trial_embeddings
from edge_cl.kinds.vector import read_vector
from edge_cl.state import State, reading
from edge_cl.types import Embedding, Features, GridEmbedding
from edge_cl_export.folder import reference_picture

Writer: TypeAlias = Callable[[Mapping[str, Tensor], Mapping[str, Any], Path | None], bytes]
Trial: TypeAlias = tuple[NDArray[Any], Embedding]
"""What the file is fed, and what the learner is asked."""

_PICTURES = 3
_LARGEST_ERROR = 0.01
_CLOSE_CALLS = 0.02  # the share of trials whose "not sure" may fall on the other side of a threshold


def check_head(state: State, write: Writer, form: str) -> None:
    """A picture learner has no pictures to try, so its head is also written alone and tried on embeddings."""
    embeddings = trial_embeddings(state)
    flat = [np.concatenate([np.ravel(part) for part in _parts(embedding)]) for embedding in embeddings]
    fed = placeholder((1, len(flat[0])))
    vector, *grid = _parts(embeddings[0])
    cells = fed.reshape(-1)[len(vector) :].reshape(math.prod(grid[0].shape[:2]), -1) if grid else None
    content = write(answer(state, fed.reshape(-1)[: len(vector)], cells), {}, None)
    _compare(state, content, form, zip((values.astype(np.float32) for values in flat), embeddings, strict=True))


def check_file(state: State, content: bytes, form: str, encoder: Encoder | None, with_grid: bool) -> None:
    if encoder is None:
        embeddings = trial_embeddings(state)
        _compare(state, content, form, ((_parts(each)[0].astype(np.float32), each) for each in embeddings))
        return
    size, trials = encoder.folder.identity["preprocessing"], []
    for seed in range(_PICTURES):
        pixels = reference_picture(size["height"], size["width"], seed)
        output, *tokens = encoder.run(pixels)
        vector = read_vector(output.ravel())
        grid = encoder.grid(*tokens).astype(np.int8) if encoder.grid and with_grid else None
        trials.append((pixels, GridEmbedding(vector, grid) if grid is not None else vector))
    _compare(state, content, form, trials)


def _parts(embedding: Embedding) -> tuple[NDArray[Any], ...]:
    return tuple(embedding) if isinstance(embedding, GridEmbedding | Features) else (np.asarray(embedding),)


def _compare(state: State, content: bytes, form: str, trials: Iterable[Trial]) -> None:
    errors, differs = [], []
    run = _open(content, form)
    for fed, embedding in trials:
        scores, known = run(fed[None])
        said = reading.answer(state, embedding, None)
        if state.settings.task == "regress":
            expected, sure = np.array([said.value], float), True
        else:
            labels = [False, True] if state.settings.task == "rank" else state.labels.names
            expected, sure = np.array([said.scores.get(label, 0.0) for label in labels]), said.label is not None
        errors.append(np.abs(scores[0] - expected).max() / max(1, np.abs(expected).max()))
        differs.append(bool(known[0]) != sure)
    if not np.max(errors) <= _LARGEST_ERROR or np.mean(differs) > _CLOSE_CALLS:
        scaled = state.head is not None and state.head.shape.table
        raise StateError(
            f"The .{form} file would not answer as the learner does, so it was not written: its scores are off by up "
            f'to {np.max(errors):.3f}, and "not sure" differs in {sum(differs)} of {len(differs)} trials. '
            + (
                "Its inputs must fit 32-bit numbers: take large offsets off them."
                if scaled
                else "Try the other format."
            )
        )


def _open(content: bytes, form: str) -> Callable[[NDArray[Any]], list[NDArray[Any]]]:
    """With the runtime's own defaults, but on one thread."""
    try:
        if form == "onnx":
            runtime = import_module("edge_cl.backbones.runtimes.onnx").onnxruntime  # which has its telemetry off
            options = runtime.SessionOptions()
            options.intra_op_num_threads, options.log_severity_level = 1, 4
            session = runtime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
            return lambda fed: session.run(None, {"input": fed})
        interpreter = import_module("ai_edge_litert.interpreter").Interpreter(model_content=content, num_threads=1)
        runner = interpreter.get_signature_runner()
    except Exception as error:  # onnxruntime's errors have no common base
        raise BackboneError(f"The {form} runtime cannot load the frozen learner ({error}). Try the other.") from error
    return lambda fed: list(map(runner(input=fed).get, ("scores", "known")))
