"""Internal: a sample becomes a model's input. A manifest names one of the modules here, whose `STEP` does that."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from numpy.typing import NDArray

from edge_cl.backbones.folder import Folder, Graph
from edge_cl.types import Sample, Vector


class Piece(NamedTuple):
    """As much of a sample as a model reads at once."""

    values: NDArray[Any]
    """What a folder's reference input is: pixels, a spectrogram or token numbers."""
    weights: Vector | None = None
    """How much each of the model's states for this piece counts, if they are pooled."""


class Preprocessing(ABC):
    def __init__(self, folder: Folder, graph: Graph) -> None:
        self.channels_first = graph.layout == "nchw"

    @abstractmethod
    def read(self, sample: Sample) -> Any:
        """Check and decode a sample, or raise `InputError`."""

    @abstractmethod
    def pieces(self, decoded: Any) -> list[Piece]:
        """Divide what `read` gave."""

    @abstractmethod
    def inputs(self, values: NDArray[Any]) -> list[NDArray[Any]]:
        """The tensors that the model is fed for a piece."""

    def knows_word(self, word: str) -> bool:
        """Whether a text model has a token of its own for this word. One that reads any language needs none."""
        return True

    def _as_map(self, values: NDArray[Any]) -> list[NDArray[Any]]:
        """An array of shape (height, width, channels), as a batch of one in the model's layout."""
        return [(values.transpose(2, 0, 1) if self.channels_first else values)[None]]
