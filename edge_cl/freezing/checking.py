"""Runs what was written, as its user will, and refuses it unless it answers as the learner does."""

from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_cl.errors import BackboneError, StateError
from edge_cl.freezing.answering import Outputs, fixed_scene
from edge_cl.state import State, reading
from edge_cl.types import Embedding, Views

_LARGEST_ERROR = 0.01
_CLOSE_CALLS = 0.02  # the share of trials whose "not sure" may fall on the other side of a threshold


def expected_outputs(state: State, embedding: Embedding) -> Outputs:
    """From the learner's public answer."""
    said, task = reading.answer(state, embedding, None), state.settings.task
    labels = [False, True] if task == "rank" else state.labels.names
    scores = [said.value] if task == "regress" else [said.scores.get(label, 0.0) for label in labels]
    grid, scene = embedding.grid if isinstance(embedding, Views) else None, fixed_scene(state)
    is_blocked = scene is not None and grid is not None and scene.lacks(grid)
    return Outputs(np.array(scores, float), said.doubt is None and not is_blocked)


def check(content: bytes, runtime: str, trials: Iterable[tuple[NDArray[Any], Outputs]], remedy: str) -> None:
    """Each trial is what the file is fed, and what it should give. A file for Frigate gives no `known`."""
    errors, differs = [], []
    run = _open(content, runtime)
    for fed, expected in trials:
        scores, *known = run(fed[None])
        errors.append(np.abs(scores[0] - expected.scores).max() / max(1, np.abs(expected.scores).max()))
        differs.append(bool(known and bool(known[0][0]) != expected.known))
    if not np.max(errors) <= _LARGEST_ERROR or np.mean(differs) > _CLOSE_CALLS:
        raise StateError(
            f"The .{runtime} file would not answer as the learner does, so it was not written: its scores are off by "
            f'up to {np.max(errors):.3f}, and "not sure" differs in {sum(differs)} of {len(differs)} trials. {remedy}'
        )


def _open(content: bytes, runtime: str) -> Callable[[NDArray[Any]], list[NDArray[Any]]]:
    """With the runtime's own defaults, but on one thread."""
    try:
        if runtime == "onnx":
            onnxruntime = import_module("edge_cl.backbones.runtimes.onnx").onnxruntime  # which has its telemetry off
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads, options.log_severity_level = 1, 4
            session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
            return lambda fed: session.run(None, {"input": fed})
        interpreter = import_module("ai_edge_litert.interpreter").Interpreter(model_content=content, num_threads=1)
        runner = interpreter.get_signature_runner()
    except Exception as error:  # onnxruntime's errors have no common base
        raise BackboneError(
            f"The {runtime} runtime cannot load the frozen learner ({error}). Try the other."
        ) from error
    names = [name for name in Outputs._fields if name in runner.get_output_details()]
    return lambda fed: list(map(runner(input=fed).get, names))
