"""A frame is one sample from a source, and this is how it is kept and shown."""

import time
from dataclasses import dataclass, field, replace
from functools import cached_property
from io import BytesIO

from PIL import Image

from edge_cl.kinds import kind_named
from edge_cl.kinds.base import SmallCopy
from edge_cl.kinds.picture.decoding import open_picture
from edge_cl.regions import Box, Layout, cut
from edge_cl.results import Knock
from edge_cl.sources.change import Thumbnail
from edge_cl.types import Kind, Sample

# A kept picture's shorter side. It is the larger for small regions, which must not be taught blurred.
_LEAST_SIDE, _MOST_SIDE = 720, 1440
_KEPT_BYTES = 2**19


@dataclass
class Frame:
    """A whole sample. A picture has a thumbnail of each part of the `layout`."""

    number: int
    kind: Kind
    sample: Sample
    layout: Layout = field(default_factory=Layout)
    thumbnails: dict[str | None, Thumbnail] = field(default_factory=dict)
    time: float = field(default_factory=time.time)

    @cached_property
    def file(self) -> SmallCopy:
        """The frame as any browser shows or plays it, and as it can be taught later."""
        if self.kind == "picture":
            return _picture_file(self.sample, self.layout)
        if self.kind == "sound":
            return _sound_file(self.sample)
        return kind_named(self.kind).small_copy(self.sample)

    @cached_property
    def small(self) -> "Frame":
        """The same frame with its file in place of its sample, which may be much larger."""
        small = replace(self, sample=kind_named(self.kind).from_file(self.file.content))
        small.file = self.file
        return small

    @property
    def seconds(self) -> float | None:
        """How long a sound lasts."""
        if self.kind != "sound":
            return None
        import soundfile

        return round(soundfile.info(BytesIO(self.file.content)).duration, 2)

    def part(self, box: Box | None, knock: Knock | None) -> SmallCopy:
        """That part of the frame's file."""
        return _jpeg(cut(open_picture(self.file.content, Layout(box).side), box, knock)) if box else self.file


def _picture_file(sample: Sample, layout: Layout) -> SmallCopy:
    if isinstance(sample, bytes) and sample[:2] == b"\xff\xd8" and len(sample) < _KEPT_BYTES:
        return SmallCopy(sample, "image/jpeg")
    return _jpeg(open_picture(sample, min(max(_LEAST_SIDE, layout.side), _MOST_SIDE)))


def _jpeg(image: Image.Image) -> SmallCopy:
    image.save(file := BytesIO(), "JPEG", quality=90)
    return SmallCopy(file.getvalue(), "image/jpeg")


def _sound_file(sample: Sample) -> SmallCopy:
    import soundfile

    from edge_cl.kinds.sound.decoding import RATE, read_sound

    soundfile.write(file := BytesIO(), read_sound(sample).clip(-1, 1), RATE, format="WAV", subtype="PCM_16")
    return SmallCopy(file.getvalue(), "audio/wav")
