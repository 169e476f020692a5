"""From a sample to what the store takes: cut by the crop or a region, embedded, and copied if samples are kept."""

from collections.abc import Sequence
from typing import NamedTuple

from edge_cl.backbones.base import Backbone
from edge_cl.kinds import kind_named
from edge_cl.kinds.files import FileKind
from edge_cl.regions import WHOLE, Box, Layout, cut
from edge_cl.scene import Scene
from edge_cl.scene.camera import Sighting, moved_back, opened, read_parts, read_whole
from edge_cl.scene.following import seems_moved
from edge_cl.settings import Settings
from edge_cl.state.state import grid_of
from edge_cl.store.samples import Copy, Example
from edge_cl.types import Embedding, Sample

_LATER_CROP = 0.55  # A whole frame is kept large enough for a crop of this share, which may yet be drawn.


class Prepared(NamedTuple):
    """An embedded sample, which the verbs take in place of one. With no `sample`, no copy of it is kept."""

    embedding: Embedding
    sample: Sample = None
    region: str | None = None
    box: Box | None = None
    sighting: Sighting = Sighting()


class Preparer:
    def __init__(self, backbone: Backbone, settings: Settings) -> None:
        self._backbone, self._keeps_samples = backbone, settings.keep_samples
        self._kind = kind_named(backbone.kind)
        self.layout = Layout(settings.crop, settings.regions)

    def parts(
        self, sample: Sample, regions: Sequence[str | None], scene: Scene | None, teaching: bool = False
    ) -> list[Prepared]:
        """Those regions of a sample, or for None its crop or all of it. With no `scene`, no knock is looked for."""
        if hasattr(sample, "read") and isinstance(self._kind, FileKind):
            sample = self._kind.content(sample)  # It may be read twice.
        boxes = [self.layout.box(region) for region in regions]
        if not all(boxes):
            return [self._one(sample, region, scene, teaching) for region in regions]
        frame = opened(sample, self.layout.side)
        found = read_parts(self._backbone, scene, frame, list(filter(None, boxes)), teaching)
        return [
            Prepared(embedding, frame, region, box, sighting)
            for region, box, (embedding, sighting) in zip(regions, boxes, found, strict=True)
        ]

    def example(self, prepared: Prepared) -> Example:
        has_copy = self._keeps_samples and prepared.sample is not None
        return _example(prepared, self._copy(prepared) if has_copy else None)

    def as_taught(self, copy: Copy) -> Sample:
        """A kept sample, cut as it was for its lesson."""
        sample = self._kind.from_file(copy.content)
        return cut(opened(sample, Layout(copy.crop).side), copy.crop) if copy.crop else sample

    def embed_kept(self, copy: Copy) -> Embedding:
        return self._backbone.embed(self.as_taught(copy))

    def shown(self, copy: Copy) -> tuple[bytes, str]:
        """The same, as a file."""
        return self._kind.small_copy(self.as_taught(copy)) if copy.crop else (copy.content, copy.media_type)

    def anew(self, copy: Copy, region: str | None, columns: Sequence[str]) -> Example:
        """The kept sample of another learner, which has those `columns`. A whole frame is read through our crop."""
        sample = self._kind.named(self._kind.from_file(copy.content), columns)
        if crop := None if region else self.layout.crop:
            frame = opened(sample, Layout(crop).side)
            [(embedding, sighting)] = read_parts(self._backbone, Scene(), frame, [crop], teaching=True)
        else:
            embedding, sighting = self._backbone.embed(sample), Sighting(cut=bool(region and self.layout))
        return _example(Prepared(embedding, region=region, sighting=sighting), copy._replace(crop=crop))

    def _one(self, sample: Sample, region: str | None, scene: Scene | None, teaching: bool) -> Prepared:
        if self.layout.box(region):
            return self.parts(sample, [region], scene, teaching)[0]
        if region == WHOLE and self.layout:  # It was cut already, so nothing is known of its frame.
            return Prepared(self._backbone.embed(sample), sample, region, None, Sighting(cut=True))
        embedding, sighting = read_whole(self._backbone, scene or Scene(), sample)
        return Prepared(embedding, sample, region, None, sighting)

    def _copy(self, prepared: Prepared) -> Copy:
        """Of a region, only its own part is kept: one frame may have hundreds. A knock is taken back."""
        sample, box, knock = prepared.sample, prepared.box, prepared.sighting.knock
        if prepared.region and box:
            return Copy(*self._kind.small_copy(cut(opened(sample, Layout(box).side), box, knock)))
        if knock:
            sample = moved_back(opened(sample, Layout(box).side), knock)
        share = 1.0 if prepared.region else min(Layout(box).share, _LATER_CROP)
        return Copy(*self._kind.small_copy(sample, share), box)


def is_as_taught(embedding: Embedding, scene: Scene) -> bool:
    """Whether a whole picture's embedding needs no second look for a knock."""
    grid = grid_of(embedding)
    return grid is None or not scene.whole.is_fixed or not seems_moved(scene.whole, grid)


def _example(prepared: Prepared, copy: Copy | None) -> Example:
    return Example(prepared.embedding, prepared.region, copy, prepared.sighting.frame, prepared.sighting.cut)
