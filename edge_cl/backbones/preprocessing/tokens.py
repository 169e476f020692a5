"""What the tokenizers share: a text longer than the model's window is read window by window."""

from abc import abstractmethod

import numpy as np

from edge_cl.backbones.folder import Folder, Graph, TextSettings
from edge_cl.backbones.preprocessing import Piece, Preprocessing
from edge_cl.errors import BlankSampleError, quote
from edge_cl.kinds.text import read_text
from edge_cl.types import Sample


class Tokens(Preprocessing):
    meaningless: set[int]
    """The tokens that stand for no word."""

    def __init__(self, folder: Folder, graph: Graph) -> None:
        super().__init__(folder, graph)
        self._settings = TextSettings.model_validate(folder.identity["preprocessing"])

    @abstractmethod
    def tokenize(self, text: str) -> list[int]:
        """With the start and the end token."""

    def read(self, sample: Sample) -> str:
        return read_text(sample)

    def pieces(self, decoded: str) -> list[Piece]:
        start, *tokens, end = self.tokenize(decoded)
        if self.meaningless.issuperset(tokens):
            raise BlankSampleError(
                f"The model can read nothing in {quote(decoded)}. It knows none of these characters."
            )
        room = self._settings.window - 2
        windows = [tokens[at : at + room] for at in range(0, len(tokens), room)[: self._settings.windows]]
        # Each window counts by its words, without the two tokens that were added.
        return [Piece(np.array([start, *w, end]), np.full(len(w) + 2, len(w) / (len(w) + 2))) for w in windows]
