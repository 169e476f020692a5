"""Refuses a model that a runtime computes wrongly, as tflite-runtime does some, without a word."""

import hashlib
import platform
import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from edge_cl import limits
from edge_cl.backbones.cache import models_folder
from edge_cl.backbones.encoders import Encoder
from edge_cl.backbones.folder import REFERENCE, Folder, Graph
from edge_cl.errors import BackboneError

_LEAST_COSINE = {"float": 0.99, "int8": 0.95}


def check_reference(encoder: Encoder, folder: Folder, graph: Graph) -> None:
    """Compare the model's output with its source's, once for each build of a runtime and each kind of processor."""
    key = "\n".join([folder.digest, graph.file, encoder.model.build, _processor()])
    passed = models_folder() / ".checked" / hashlib.sha256(key.encode()).hexdigest()
    with suppress(OSError):
        if passed.exists():
            return
    with np.load(folder.path / REFERENCE, allow_pickle=False) as reference:
        expected, actual = reference["output"].astype(float), encoder.run(reference["input"]).ravel().astype(float)
    if folder.manifest.kind == "picture" and len(actual) > limits.DIMENSIONS:
        raise BackboneError(
            f"The model in {folder.path} gives {len(actual):,} numbers; the limit is {limits.DIMENSIONS:,}. "
            "Export a pooled layer."
        )
    with np.errstate(all="ignore"):
        same_shape = actual.shape == expected.shape
        cosine = actual @ expected / (np.linalg.norm(actual) * np.linalg.norm(expected)) if same_shape else 0
    if not cosine >= _LEAST_COSINE[graph.precision]:
        raise BackboneError(
            f"{encoder.model.build} computes the model in {folder.path} wrongly: the cosine to its reference output is "
            f"{cosine:.3f}, and must be {_LEAST_COSINE[graph.precision]}. Use another runtime, or export it in float."
        )
    with suppress(OSError):  # on a read-only disk the check is simply repeated
        passed.parent.mkdir(parents=True, exist_ok=True)
        passed.touch()


def _processor() -> str:
    """Runtimes pick their kernels by the processor's features, and an SD card may move to another board."""
    with suppress(OSError):
        if features := re.search(r"^(Features|flags)\s*:.*", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            return f"{platform.machine()} {features[0]}"
    return platform.machine()
