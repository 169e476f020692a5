"""Preprocessing, a model and pooling, put together as a folder's manifest says."""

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
from edge_cl.types import GridEmbedding, Matrix, Sample, Vector, Views
from edge_cl.views import picture_views


class Encoder:
    def __init__(self, folder: Folder, runtime: str, threads: int) -> None:
        manifest = folder.manifest
        self.folder = folder
        self.graph = graph = next(graph for graph in manifest.graphs if graph.runtime == runtime)
        self.file = folder.path / graph.file
        self.preprocessing = preprocessing_named(manifest.steps.preprocessing)(folder, graph)
        outputs = [graph.output, graph.grid_output] if manifest.grid else [graph.output]
        self.model = open_model(runtime, self.file, threads, outputs, one_size=manifest.kind == "picture")
        self.model.input_quantisation = graph.input_quantisation or self.model.input_quantisation
        if graph.output_quantisation:
            self.model.output_quantisations[0] = graph.output_quantisation
        self._pool = POOLINGS[manifest.steps.pooling]
        # Most of a sound's vector is the same for every sound. Left in, it would give any two a cosine of 0.97.
        self._centre = np.load(folder.path / CENTRE, allow_pickle=False) if CENTRE in manifest.checksums else 0
        layer = manifest.grid
        self.grid = layer and GridPooling(layer.height, layer.width, layer.channels, layer.cells)

    def embed(self, sample: Sample, with_views: bool) -> Vector | Views | GridEmbedding:
        """Check the sample. Give its unit vector, alone or with the further views."""
        pieces = self.preprocessing.pieces(sample)
        outputs = [self.run(piece.values) for piece in pieces]
        pooled = self._pool((output[0], piece.weights) for output, piece in zip(outputs, pieces, strict=True))
        try:
            vector = read_vector(pooled - self._centre)
        except InputError:
            raise InputError("The model gives only zeros or NaN for this sample. Try another.") from None
        if not with_views:
            return vector
        if self.grid is None:
            return Views(vector, (spelling(sample),))
        with np.errstate(all="ignore"):
            cells = self.grid(outputs[0][1])
        cells[~np.isfinite(cells)] = 0
        if not self.folder.manifest.grid.cells:  # type: ignore[union-attr]
            return GridEmbedding(vector, cells.astype(np.int8))
        return picture_views(vector, cells)

    def run(self, values: NDArray[Any]) -> list[Matrix]:
        """The model's outputs for one piece of a sample."""
        return self.model(*self.preprocessing.inputs(values))


def preprocessing_named(name: str) -> type[Preprocessing]:
    """Import it, and so the packages that it needs."""
    try:
        return import_module(f"edge_cl.backbones.preprocessing.{name}").STEP
    except (ImportError, OSError) as error:
        raise BackboneError(f"This backbone needs a package that is missing ({error}). Install it.") from error
