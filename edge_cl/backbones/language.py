"""Tells text that an English model cannot read, by that model's own vocabulary.

It has a token for nearly every word of everyday English, and must spell out most words of any other language.
"""

import re
from collections.abc import Callable, Iterable

_WORD = re.compile(r"[^\W\d_]+")
_NOT_WORDS = re.compile(r"\S*[/@_\d]\S*")  # addresses, paths and codes belong to no language
# The vocabulary has the small words of its neighbours, too.
_FOREIGN_WORD = re.compile(
    "der|das|ein|eine|ist|und|ich|aus|zu|mir|bitte|nicht|le|la|les|du|de|est|une|je|el|que|il|di|che|della|um|uma|como"
    "|het|een|uit|aan|ik|niet|och|det|og|jeg"
)
_ENGLISH_WORD = re.compile("the|and|with|my|your|this|that|what|how|please|off|up|from|you|it")
_CHARACTERS = 1000
_KNOWN_SHARE = 0.5
_LEAST_BYTES = 6
_FOREIGN_SHARE = 0.25
_LEAST_DOUBTFUL_BYTES = 24
_DOUBTFUL_SHARE = 0.6


def is_foreign(texts: Iterable[str], knows_word: Callable[[str], bool]) -> bool:
    """Whether a quarter of the words, by length, are in texts of which the model knows less than half.

    One or two unknown words in plain letters may be names or jargon, so it takes more of such texts.
    """
    foreign = doubtful = total = 0
    for text in texts:
        words = _WORD.findall(_NOT_WORDS.sub(" ", text[:_CHARACTERS]).lower())
        length = len("".join(words).encode())  # in bytes, as a Chinese character says as much as three letters
        # The vocabulary has single letters of other scripts, but the model has learned next to nothing of them.
        plain = [word for word in words if word.isascii() and not _FOREIGN_WORD.fullmatch(word)]
        is_marked = len(plain) < len(words)
        total += length
        if sum(len(word) for word in plain if knows_word(word)) >= _KNOWN_SHARE * length:
            continue
        if is_marked or not any(map(_ENGLISH_WORD.fullmatch, words)):
            doubtful += length
            foreign += length if is_marked or len(words) > 2 else 0
    is_clear = foreign >= max(_LEAST_BYTES, _FOREIGN_SHARE * total)
    return is_clear or doubtful >= max(_LEAST_DOUBTFUL_BYTES, _DOUBTFUL_SHARE * total)
