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
from edge_cl.errors import BackboneError
from edge_cl.types import Grid, Matrix, Sample, Vector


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
        self.grid = manifest.grid and GridPooling(manifest.grid.height, manifest.grid.width, manifest.grid.channels)

    def encode(self, sample: Sample) -> tuple[Vector, Grid | None]:
        """Check the sample. Give its vector, at any length, and its grid if the model has one."""
        pieces = self.preprocessing.pieces(sample)
        outputs = [self.run(piece.values) for piece in pieces]
        vector = self._pool((output[0], piece.weights) for output, piece in zip(outputs, pieces, strict=True))
        return vector - self._centre, self.grid(outputs[0][1]) if self.grid else None

    def run(self, values: NDArray[Any]) -> list[Matrix]:
        """The model's outputs for one piece of a sample."""
        return self.model(*self.preprocessing.inputs(values))


def preprocessing_named(name: str) -> type[Preprocessing]:
    """Import it, and so the packages that it needs."""
    try:
        return import_module(f"edge_cl.backbones.preprocessing.{name}").STEP
    except (ImportError, OSError) as error:
        raise BackboneError(f"This backbone needs a package that is missing ({error}). Install it.") from error
