"""Refuses a model that a runtime computes wrongly, as tflite-runtime does some, without a word."""

import hashlib
import platform
import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from edge_cl import limits
from edge_cl.backbones.cache import models_folder
from edge_cl.backbones.encoder import Encoder
from edge_cl.backbones.folder import REFERENCE
from edge_cl.errors import BackboneError
from edge_cl.types import Matrix

_LEAST_COSINE = {"float": 0.99, "int8": 0.95}


def check_reference(encoder: Encoder) -> None:
    """Compare the model's output with its source's, once for each build of a runtime and each kind of processor."""
    if encoder.further:
        check_reference(encoder.further)
    folder, graph = encoder.folder, encoder.graph
    key = "\n".join([folder.digest, graph.file, encoder.model.build, _processor()])
    passed = models_folder() / ".checked" / hashlib.sha256(key.encode()).hexdigest()
    with suppress(OSError):
        if passed.exists():
            return
    with np.load(folder.path / REFERENCE, allow_pickle=False) as reference:
        expected = [reference[name] for name in ("output", "grid")[: 2 if folder.manifest.grid else 1]]
        actual = encoder.run(reference["input"])
    if folder.manifest.steps.pooling == "mean":  # its reference is stored pooled
        actual[0] = actual[0].reshape(-1, actual[0].shape[-1]).mean(axis=0)
    if folder.manifest.kind == "picture" and actual[0].size > limits.DIMENSIONS:
        raise BackboneError(
            f"The model in {folder.path} gives {actual[0].size:,} numbers; the limit is {limits.DIMENSIONS:,}. "
            "Export a pooled layer.",
            path=folder.path,
        )
    cosine = np.min(list(map(_cosine, actual, expected)))
    if not cosine >= _LEAST_COSINE[graph.precision]:
        raise BackboneError(
            f"{encoder.model.build} computes the model in {folder.path} wrongly: the cosine to its reference output is "
            f"{cosine:.3f}, and must be {_LEAST_COSINE[graph.precision]}. Use another runtime, or export it in float.",
            path=folder.path,
        )
    with suppress(OSError):  # on a read-only disk the check is simply repeated
        passed.parent.mkdir(parents=True, exist_ok=True)
        passed.touch()


def _cosine(actual: Matrix, expected: Matrix) -> float:
    a, b = actual.ravel().astype(float), expected.ravel().astype(float)
    with np.errstate(all="ignore"):
        return a @ b / (np.linalg.norm(a) * np.linalg.norm(b)) if a.shape == b.shape else 0


def _processor() -> str:
    """Runtimes pick their kernels by the processor's features, and an SD card may move to another board."""
    with suppress(OSError):
        if features := re.search(r"^(Features|flags)\s*:.*", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            return f"{platform.machine()} {features[0]}"
    return platform.machine()
