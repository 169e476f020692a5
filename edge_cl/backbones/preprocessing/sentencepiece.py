"""Text, as the vectors of its tokens.

For a quarter of a million tokens, `tokenizers` takes 350 MiB, and a runtime holds a graph's word table several times
while it loads. So SentencePiece splits the text, and the table is mapped from its own file: only the rows that are
read take up memory.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sentencepiece import SentencePieceProcessor

from edge_cl.backbones.folder import Folder, Graph
from edge_cl.backbones.preprocessing.tokens import Tokens


class SentencePiece(Tokens):
    def __init__(self, folder: Folder, graph: Graph) -> None:
        super().__init__(folder, graph)
        self._tokenizer = SentencePieceProcessor(model_proto=(folder.path / "sentencepiece.model").read_bytes())
        self._words = np.load(folder.path / "words.npy", mmap_mode="r", allow_pickle=False)
        self.meaningless = {self._tokenizer.unk_id(), self._tokenizer.piece_to_id("▁")}

    def tokenize(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_bos=True, add_eos=True)

    def inputs(self, values: NDArray[Any]) -> list[NDArray[Any]]:
        words = self._words[values]
        return self._as_map((words["steps"] * words["scale"][:, None])[None])


STEP = SentencePiece
