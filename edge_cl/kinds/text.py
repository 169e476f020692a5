"""A sentence or a longer text."""

import json
from contextlib import suppress

from edge_cl import limits
from edge_cl.errors import InputError, quote
from edge_cl.kinds.base import SampleKind, SmallCopy, Wire
from edge_cl.kinds.files import sniff
from edge_cl.types import Sample

_SUBJECTS = "the door", "a parcel", "my card", "the kettle", "our dog", "the heating", "a visitor"


def read_text(sample: Sample) -> str:
    """Return the text without the space around it."""
    if not isinstance(sample, str):
        kind = sniff(sample) if isinstance(sample, bytes) else None
        if kind:
            raise InputError(f"This learner takes text, but got a {kind}. Use a {kind} learner.")
        raise InputError(f"This learner takes text, but got {quote(sample)}. Send the text itself, as a string.")
    if len(sample) > limits.TEXT_CHARACTERS:
        raise InputError(
            f"The text has {len(sample):,} characters; the limit is {limits.TEXT_CHARACTERS:,}. Send a part of it."
        )
    try:
        sample.encode()
    except UnicodeEncodeError as error:
        raise InputError(
            f"The text is not valid Unicode: it has half a character at position {error.start}. Send it as UTF-8."
        ) from None
    if not (text := sample.strip()):
        raise InputError("The text is empty. Send at least one word.")
    return text


class Text(SampleKind):
    name, noun, plural = "text", "text", "text"
    sent_as = 'as {"text": "…"} or as a UTF-8 body'
    schema = {"type": "string"}  # noqa: RUF012

    def to_wire(self, sample: Sample) -> Wire:
        return {"text": read_text(sample)}

    def accepts(self, field: str, value: object) -> bool:
        return field in ("text", "sample")

    def from_file(self, content: bytes) -> Sample:
        if len(content) <= 4 * (limits.TEXT_CHARACTERS + 1):  # no character takes more than four bytes
            with suppress(UnicodeError):
                if "\0" not in (text := content.decode(json.detect_encoding(content))):
                    return text
        raise InputError(
            f"This learner takes text, {self.sent_as}, of up to {limits.TEXT_CHARACTERS:,} characters. "
            f"It got a file of {len(content):,} bytes that is no such text."
        )

    def small_copy(self, sample: Sample, share: float = 1.0) -> SmallCopy:
        return SmallCopy(read_text(sample).encode(), "text/plain; charset=utf-8")

    def example(self, seed: int) -> Sample:
        first, second = (_SUBJECTS[place % len(_SUBJECTS)] for place in divmod(seed, len(_SUBJECTS)))
        return f"Could you tell me what happened to {first} and {second} this morning?"


KIND = Text()
