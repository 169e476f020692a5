"""From a sample to what the store takes: cut by the crop or a region, embedded, and copied if samples are kept."""

from collections.abc import Sequence
from typing import NamedTuple

from edge_cl.backbones.base import Backbone
from edge_cl.kinds import kind_named
from edge_cl.regions import Box, Layout, cut
from edge_cl.settings import Settings
from edge_cl.store.samples import Copy, Example
from edge_cl.types import Embedding, Sample

_LATER_CROP = 0.55  # A whole frame is kept large enough for a crop of this share, which may yet be drawn.


class Prepared(NamedTuple):
    """An embedded sample, which the verbs take in place of one. With no `sample`, no copy of it is kept."""

    embedding: Embedding
    sample: Sample = None
    region: str | None = None
    box: Box | None = None


class Preparer:
    def __init__(self, backbone: Backbone, settings: Settings) -> None:
        self._backbone, self._keeps_samples = backbone, settings.keep_samples
        self._kind = kind_named(backbone.kind)
        self.layout = Layout(settings.crop, settings.regions)

    def one(self, sample: Sample, region: str | None) -> Prepared:
        if region is None and not self.layout:
            return Prepared(self._backbone.embed(sample), sample)
        return self.parts(sample, [region])[0]

    def parts(self, sample: Sample, regions: Sequence[str | None]) -> list[Prepared]:
        """The frame is decoded once for all."""
        boxes = [self.layout.box(region) for region in regions]
        frame = _decoded(sample, self.layout) if any(boxes) else sample
        return [
            Prepared(self._backbone.embed(cut(frame, box) if box else sample), frame, region, box)
            for region, box in zip(regions, boxes, strict=True)
        ]

    def example(self, prepared: Prepared) -> Example:
        has_copy = self._keeps_samples and prepared.sample is not None
        return Example(prepared.embedding, prepared.region, self._copy(prepared) if has_copy else None)

    def as_taught(self, copy: Copy) -> Sample:
        """A kept sample, cut as it was for its lesson."""
        return _cut(self._kind.from_file(copy.content), copy.crop)

    def shown(self, copy: Copy) -> tuple[bytes, str]:
        """The same, as a file."""
        return self._kind.small_copy(self.as_taught(copy)) if copy.crop else (copy.content, copy.media_type)

    def anew(self, copy: Copy, region: str | None) -> Example:
        """Another learner's kept sample. A whole frame is read through this one's crop."""
        crop = None if region else self.layout.crop
        embedding = self._backbone.embed(_cut(self._kind.from_file(copy.content), crop))
        return Example(embedding, region, copy._replace(crop=crop))

    def _copy(self, prepared: Prepared) -> Copy:
        """Of a region, only its own part is kept: one frame may have hundreds."""
        if prepared.region:
            return Copy(*self._kind.small_copy(_cut(prepared.sample, prepared.box)))
        share = min(Layout(prepared.box).share, _LATER_CROP)
        return Copy(*self._kind.small_copy(prepared.sample, share), prepared.box)


def _cut(sample: Sample, box: Box | None) -> Sample:
    return cut(_decoded(sample, Layout(box)), box) if box else sample


def _decoded(sample: Sample, layout: Layout) -> Sample:
    from edge_cl.kinds.picture.decoding import open_picture

    return open_picture(sample, layout.side)
