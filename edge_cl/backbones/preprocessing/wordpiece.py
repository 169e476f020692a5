"""Text, as the token numbers of the folder's tokenizer.json."""

import json
import re
import unicodedata
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from edge_cl.backbones.folder import Folder, Graph
from edge_cl.backbones.preprocessing.tokens import Tokens

_NOT_ASCII = re.compile(r"[^\0-\x7f]")


class WordPiece(Tokens):
    def __init__(self, folder: Folder, graph: Graph) -> None:
        super().__init__(folder, graph)
        description = json.loads((folder.path / "tokenizer.json").read_bytes())
        tokenizer: Any = Tokenizer.from_str(json.dumps(description | {"padding": None, "truncation": None}))
        self._tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # from tokenizers 1.0
        self.meaningless = {self._tokenizer.token_to_id(description["model"]["unk_token"])}

    def tokenize(self, text: str) -> list[int]:
        return self._tokenizer.encode(_NOT_ASCII.sub(self._spell, text)).ids

    def inputs(self, values: NDArray[Any]) -> list[NDArray[Any]]:
        """BERT's: the tokens, the attention mask and the token types."""
        tokens = values.astype(np.int64)[None]
        return [tokens, np.ones_like(tokens), np.zeros_like(tokens)]

    def knows_word(self, word: str) -> bool:
        return self._tokenizer.token_to_id(word) is not None

    def _spell(self, match: re.Match[str]) -> str:
        """Emoji are all one unknown token to the model, so it reads their names: 👍 is "thumbs up sign"."""
        character = match[0]
        if unicodedata.category(character) == "So" and not self.knows_word(character):
            return f" {unicodedata.name(character, '')} "
        return "" if "\U0001f3fb" <= character <= "\U0001f3ff" else character  # skin tones


STEP = WordPiece
