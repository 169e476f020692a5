"""A sentence or a longer text."""

from edge_cl import limits
from edge_cl.errors import InputError, quote
from edge_cl.inputs.kinds import sniff
from edge_cl.types import Sample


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
