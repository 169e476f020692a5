"""A text's spelling as a vector: hashed counts of its words' character n-grams (Weinberger et al., arXiv:0902.2206).

It tells apart words that a sentence model blurs, and random keys from words. Learners store it, so nothing here may
change without a new `identity`.
"""

import unicodedata
import zlib
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from edge_cl.types import Vector

LENGTH = 1024
_CHARACTERS = 8_000  # about as much as the models read
_FIRST_IDEOGRAPH = "\u2e80"
_LONGEST_CACHED_WORD = 24


def spelling(text: str) -> Vector:
    """Each n-gram adds or takes 1 at the place that its checksum names. The result has unit length, or is 0."""
    words = unicodedata.normalize("NFKC", text[:_CHARACTERS]).lower().split() or [""]
    places = [_cached_places(word) if len(word) <= _LONGEST_CACHED_WORD else _places(word) for word in words]
    taken, added = np.bincount(np.concatenate(places), minlength=2 * LENGTH).reshape(2, LENGTH)
    counts = (added - taken).astype(np.float32)
    return counts / np.float32(max(np.sqrt(counts @ counts), 1))


def _places(word: str) -> NDArray[np.int16]:
    """Those from `LENGTH` on add. A Chinese or Japanese character says as much as three letters."""
    sizes = (3, 4, 5) if max(word, default="") < _FIRST_IDEOGRAPH else (1, 2, 3)
    padded = f" {word} "
    grams = [padded[start : start + size] for size in sizes for start in range(max(len(padded) - size + 1, 1))]
    return np.array([zlib.crc32(gram.encode()) % (2 * LENGTH) for gram in grams], np.int16)


_cached_places = lru_cache(maxsize=2048)(_places)
