"""Preprocessing, a model and pooling, put together as a folder's manifest says."""

import threading
from contextlib import nullcontext
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_cl.backbones.folder import CENTRE, Folder
from edge_cl.backbones.grid import GridPooling
from edge_cl.backbones.pooling import POOLINGS
from edge_cl.backbones.preprocessing import Preprocessing
from edge_cl.backbones.runtimes import open_model
from edge_cl.backbones.spelling import spelling
from edge_cl.errors import BackboneError, InputError
from edge_cl.kinds.vector import read_vector
from edge_cl.types import Matrix, Sample, Vector, Views
from edge_cl.views import picture_views


class Encoder:
    def __init__(self, folder: Folder, runtime: str, threads: int) -> None:
        manifest = folder.manifest
        self.folder = folder
        self.graph = graph = next(graph for graph in manifest.graphs if graph.runtime == runtime)
        self.file = folder.path / graph.file
        self.preprocessing = preprocessing_named(manifest.steps.preprocessing)(folder, graph)
        outputs = [graph.output, graph.grid_output] if manifest.grid else [graph.output]
        if manifest.kind == "text":  # Waking threads costs a sentence more than they save, so each reads its own.
            self.model = open_model(runtime, self.file, 1, outputs, at_once=threads)
        else:
            self.model = open_model(runtime, self.file, threads, outputs, one_size=manifest.kind == "picture")
        self.model.input_quantisation = graph.input_quantisation or self.model.input_quantisation
        if graph.output_quantisation:
            self.model.output_quantisations[0] = graph.output_quantisation
        self._pool = POOLINGS[manifest.steps.pooling]
        # Most of a sound's vector is the same for every sound. Left in, it would give any two a cosine of 0.97.
        self._centre = np.load(folder.path / CENTRE, allow_pickle=False) if CENTRE in manifest.checksums else 0
        layer = manifest.grid
        self.grid = GridPooling(layer.height, layer.width, layer.channels, layer.cells) if layer else None
        self.further = Encoder(folder.further, runtime, threads) if folder.further else None
        # Minutes of sound take tens of megabytes, and many clients at once must not multiply that.
        self._turn = threading.Lock() if manifest.kind == "sound" else nullcontext()

    def embed(self, sample: Sample, with_views: bool) -> Vector | Views:
        """Check the sample. Give its unit vector, alone or with the further views."""
        with self._turn:
            return self.embed_decoded(self.preprocessing.read(sample), with_views)

    def embed_decoded(self, decoded: Any, with_views: bool) -> Vector | Views:
        """The same, for what the preprocessing has read."""
        if not with_views:
            return self._vector(decoded)
        if self.grid is None:
            vector = self._vector(decoded)
            further = self.further._vector(decoded) if self.further else spelling(decoded)
            # It is the longer view, and thousands of answers may wait with it in memory.
            return Views(vector, (further.astype(np.float16),))
        output, tokens = self.run(decoded)
        with np.errstate(all="ignore"):
            cells = self.grid(tokens)
        cells[~np.isfinite(cells)] = 0
        return picture_views(_unit(output.ravel()), cells)

    def _vector(self, decoded: Any) -> Vector:
        pieces = self.preprocessing.pieces(decoded)
        return _unit(self._pool((self.run(piece.values)[0], piece.weights) for piece in pieces) - self._centre)

    def run(self, values: NDArray[Any]) -> list[Matrix]:
        """The model's outputs for one piece of a sample."""
        return self.model(*self.preprocessing.inputs(values))


def _unit(output: Vector) -> Vector:
    try:
        return read_vector(output)
    except InputError:
        raise InputError("The model gives only zeros or NaN for this sample. Try another.") from None


def preprocessing_named(name: str) -> type[Preprocessing]:
    """Import it, and so the packages that it needs."""
    try:
        return import_module(f"edge_cl.backbones.preprocessing.{name}").STEP
    except (ImportError, OSError) as error:
        raise BackboneError(f"This backbone needs a package that is missing ({error}). Install it.") from error
