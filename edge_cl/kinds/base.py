"""What every kind of sample offers."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

from edge_cl import limits
from edge_cl.errors import InputError, quote
from edge_cl.types import Kind, Sample

Wire: TypeAlias = bytes | dict[str, Any]
"""A sample as it travels: a file's content, or JSON under its kind's name, such as `{"text": …}`."""


class SmallCopy(NamedTuple):
    """A file that browsers can show or play, and that `SampleKind.from_file` reads back."""

    content: bytes
    media_type: str


class SampleKind(ABC):
    """One kind's checks, wire form and wording. By default it travels, and is kept, as JSON."""

    name: Kind
    noun: str
    """As in "This learner takes a picture"."""
    plural: str
    sent_as: str
    """How a request carries one, in words."""
    schema: Mapping[str, Any] | None = None
    """The JSON Schema of its value in a request, or None if it travels only as a file."""
    backbone: str | None = None
    """Its backbone if that needs no model. Otherwise the device's profile chooses one."""

    @abstractmethod
    def to_wire(self, sample: Sample) -> Wire:
        """Check the sample, and encode it so that a server's learner gets the embedding that a local one would."""

    @abstractmethod
    def example(self, seed: int) -> Sample:
        """Make up a sample of a usual size, for timing."""

    def fit(self, sample: Sample, columns: Sequence[str]) -> Sample:
        """The part of a sample that a learner with these columns reads, if that must be known to embed it."""
        return sample

    def named(self, sample: Sample, columns: Sequence[str]) -> Sample:
        """A small copy's sample with the names that its learner has for its parts, if the copy lacks them."""
        return sample

    def from_wire(self, field: str, value: object) -> Sample:
        """The sample that a request has in a `field`: "file", "sample" or a kind's name. It is never a path."""
        if isinstance(value, bytes):
            return self.from_file(value)
        if self.accepts(field, value):
            return value
        raise InputError(f"This learner takes {self.noun}, {self.sent_as}. It got the {field} {quote(value)}.")

    def accepts(self, field: str, value: object) -> bool:
        """Whether a JSON value can stand for a sample. The backbone checks the rest."""
        return self.schema is not None and field != "text"

    def from_file(self, content: bytes) -> Sample:
        """The sample in an uploaded file, or in a small copy."""
        return self.from_json(content)

    def from_json(self, content: bytes) -> Sample:
        # Parsed, each value may take twenty times its bytes.
        if len(content) <= limits.JSON_BYTES and sum(map(content.count, b",[{")) <= 2 * limits.MOTION_NUMBERS:
            with suppress(ValueError, RecursionError):
                return json.loads(content)
        raise InputError(f"This learner takes {self.noun}, {self.sent_as}. It got a file that holds no such JSON.")

    def from_option(self, text: str) -> Sample:
        """The sample that was typed after the command's option of this kind's name, if it has one."""
        return text

    def small_copy(self, sample: Sample, share: float = 1.0) -> SmallCopy:
        """What is kept of a sample, for review and for teaching it again. Only a `share` of its side may matter."""
        wire = self.to_wire(sample)
        assert isinstance(wire, dict)
        return SmallCopy(json.dumps(wire[self.name], separators=(",", ":")).encode(), "application/json")
