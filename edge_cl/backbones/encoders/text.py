"""Text: split into tokens, run, average."""

import json
import re
import unicodedata
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from edge_cl.backbones.encoders import Encoder
from edge_cl.backbones.folder import Folder, Graph, TextPreprocessing
from edge_cl.backbones.runtimes.base import Model
from edge_cl.errors import BlankSampleError, quote
from edge_cl.inputs.text import read_text
from edge_cl.types import Sample, Vector

_NOT_ASCII = re.compile(r"[^\0-\x7f]")


class TextEncoder(Encoder):
    def __init__(self, model: Model, folder: Folder, graph: Graph) -> None:
        super().__init__(model, folder, graph)
        self._settings = TextPreprocessing.model_validate(folder.manifest.identity["preprocessing"])
        description = json.loads((folder.path / "tokenizer.json").read_bytes())
        tokenizer: Any = Tokenizer.from_str(json.dumps(description | {"padding": None, "truncation": None}))
        self._tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # from tokenizers 1.0
        self._unknown = self._tokenizer.token_to_id("[UNK]")

    def encode(self, sample: Sample) -> Vector:
        """A text longer than the model's window is read window by window."""
        text = read_text(sample)
        start, *tokens, end = self._tokenizer.encode(_NOT_ASCII.sub(self._spell, text)).ids
        if all(token == self._unknown for token in tokens):
            raise BlankSampleError(f"The model can read nothing in {quote(text)}. It was trained on English words.")
        room = self._settings.window - 2
        windows = [tokens[at : at + room] for at in range(0, len(tokens), room)[: self._settings.windows]]
        means = [self.run(np.array([start, *window, end])) for window in windows]
        return np.array([len(window) for window in windows], np.float32) @ means

    def run(self, prepared: NDArray[Any]) -> Vector:
        tokens = prepared.astype(np.int64)[None]
        return self.model(tokens, np.ones_like(tokens), np.zeros_like(tokens))[0].mean(axis=0)

    def _spell(self, match: re.Match[str]) -> str:
        """Emoji are all one unknown token to the model, so it reads their names: 👍 is "thumbs up sign"."""
        character = match[0]
        if unicodedata.category(character) == "So" and self._tokenizer.token_to_id(character) is None:
            return f" {unicodedata.name(character, '')} "
        return "" if "\U0001f3fb" <= character <= "\U0001f3ff" else character  # skin tones
