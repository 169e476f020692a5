"""Internal: one module for each runtime. None is imported until a model needs it."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from edge_cl.backbones.runtimes.base import Model
from edge_cl.errors import BackboneError

_MODULES = {"onnx": ("onnxruntime",), "tflite": ("ai_edge_litert", "tflite_runtime")}
_PACKAGES = {"onnx": "onnxruntime (64-bit systems only)", "tflite": "ai-edge-litert (tflite-runtime on 32-bit ARM)"}


def installed_runtimes() -> list[str]:
    """Those of `onnx` and `tflite` that are installed."""
    return [runtime for runtime, modules in _MODULES.items() if any(find_spec(module) for module in modules)]


def choose_runtime(name: str, offered: Sequence[str], preferred: str) -> str:
    """The preferred runtime if the model has a build for it and it is installed, else the other."""
    usable = [runtime for runtime in installed_runtimes() if runtime in offered]
    if not usable:
        packages = " or ".join(_PACKAGES.get(runtime, runtime) for runtime in offered)
        raise BackboneError(f"No installed runtime can run {name}. Install {packages}.", path=Path(name))
    return preferred if preferred in usable else usable[0]


def open_model(
    runtime: str,
    path: Path,
    threads: int,
    outputs: Sequence[str | None] = (None,),
    one_size: bool = False,
    at_once: int = 1,
) -> Model:
    """Load a model file for the named outputs, where None is its first, or raise `BackboneError`.

    With `one_size`, all inputs are equally large, so working memory is kept between runs. ONNX runs up to `at_once`
    samples side by side.
    """
    try:
        if runtime == "onnx":
            from edge_cl.backbones.runtimes.onnx import OnnxModel

            return OnnxModel(path, threads, outputs, one_size, at_once)
        from edge_cl.backbones.runtimes.tflite import TfliteModel

        return TfliteModel(path, threads, outputs)
    except ImportError as error:
        raise BackboneError(
            f"The {runtime} runtime does not start ({error}). Install {_PACKAGES[runtime]}.",
            path=error.path and Path(error.path),
        ) from error
    except Exception as error:  # onnxruntime's errors have no common base
        raise BackboneError(
            f"The {runtime} runtime cannot load {path} ({error}). Export the model again.", path=path.parent
        ) from error
