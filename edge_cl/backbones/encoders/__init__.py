"""Internal: what surrounds a model, for each kind of sample: preprocessing before it and pooling after it."""

from abc import ABC, abstractmethod
from typing import Any

from numpy.typing import NDArray

from edge_cl.backbones.folder import Folder, Graph
from edge_cl.backbones.runtimes.base import Model
from edge_cl.types import Sample, Vector


class Encoder(ABC):
    def __init__(self, model: Model, folder: Folder, graph: Graph) -> None:
        self.model = model
        self._channels_first = graph.layout == "nchw"

    @abstractmethod
    def encode(self, sample: Sample) -> Vector:
        """Check the sample and return its embedding, at any length."""

    @abstractmethod
    def run(self, prepared: NDArray[Any]) -> NDArray[Any]:
        """Run the model on what a folder's reference input is: pixels, a spectrogram or token numbers."""

    def _run_map(self, values: NDArray[Any]) -> NDArray[Any]:
        """Run the model on an array of shape (height, width, channels)."""
        return self.model((values.transpose(2, 0, 1) if self._channels_first else values)[None])
