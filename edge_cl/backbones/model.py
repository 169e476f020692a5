"""The backbones that run a model."""

import threading
from abc import abstractmethod
from collections.abc import Hashable, Sequence
from pathlib import Path
from zipfile import BadZipFile

from edge_cl.backbones import cache
from edge_cl.backbones.base import Backbone, Identity, Report, without_grid
from edge_cl.backbones.catalogue import Entry
from edge_cl.backbones.encoder import Encoder, preprocessing_named
from edge_cl.backbones.folder import Folder, read_folder
from edge_cl.backbones.language import is_foreign
from edge_cl.backbones.reference import check_reference
from edge_cl.backbones.runtimes import choose_runtime
from edge_cl.devices import Profile
from edge_cl.errors import BackboneError
from edge_cl.types import Embedding, Matrix, Sample

_opening = threading.Lock()
_encoders: dict[Hashable, Encoder] = {}


class ModelBackbone(Backbone):
    """Loads its model when it is first needed, once, however many threads ask."""

    def __init__(self, runtimes: list[str], profile: Profile) -> None:
        self._runtimes, self._profile = runtimes, profile
        self._loading = threading.Lock()
        self._encoder: Encoder | None = None

    @property
    def runtime(self) -> str:
        """The profile's, unless only the other is installed or has a build of this model."""
        return choose_runtime(self.name, self._runtimes, self._profile.runtime)

    def load(self, report: Report | None = None) -> None:
        self.encoder(report)

    @property
    def has_views(self) -> bool:
        """Whether its embeddings have more than the vector."""
        return self.joins_views or self.identity != without_grid(self.identity)

    def embed(self, sample: Sample) -> Embedding:
        return self.encoder().embed(sample, self.has_views)

    def places(self, sample: Sample) -> Matrix | None:
        encoder = self.encoder()
        if not (encoder.grid and self.has_views):
            return None
        return encoder.grid.places(encoder.run(encoder.preprocessing.read(sample))[1])

    @abstractmethod
    def _verified_folder(self, runtime: str, report: Report | None) -> Folder: ...

    def encoder(self, report: Report | None = None) -> Encoder:
        """The loaded model, with what surrounds it."""
        with self._loading:
            if self._encoder is None:
                runtime = self.runtime
                self._encoder = _shared_encoder(self._verified_folder(runtime, report), runtime, self._profile.threads)
            return self._encoder

    def encoder_on(self, runtime: str) -> Encoder:
        """The same on a given runtime. If that is not the one in use, the model is the caller's to keep or drop."""
        if runtime not in self._runtimes:
            raise BackboneError(
                f"The model in {self.name} has no {runtime} graph. Use {self._runtimes[0]}, "
                f"or export it again with --runtime {runtime}.",
                path=Path(self.name),
            )
        if runtime == self.runtime:
            return self.encoder()
        return _open_encoder(self._verified_folder(runtime, None), runtime, self._profile.threads)


def _shared_encoder(folder: Folder, runtime: str, threads: int) -> Encoder:
    """Learners with grids and without have different backbones, but one model."""
    key = folder.path, folder.digest, runtime, threads
    with _opening:
        if key not in _encoders:
            _encoders[key] = _open_encoder(folder, runtime, threads)
        return _encoders[key]


def _open_encoder(folder: Folder, runtime: str, threads: int) -> Encoder:
    try:
        encoder = Encoder(folder, runtime, threads)
        check_reference(encoder)
    except (ValueError, LookupError, OSError, BadZipFile) as error:
        raise BackboneError(
            f"The files in {folder.path} do not fit together ({error}). Export again.", path=folder.path
        ) from error
    return encoder


class FolderBackbone(ModelBackbone):
    """A model folder of the user's own."""

    def __init__(self, folder: Folder, identity: Identity, profile: Profile) -> None:
        super().__init__([graph.runtime for graph in folder.manifest.graphs], profile)
        self.name, self.kind, self.identity = str(folder.path), folder.manifest.kind, identity
        self._folder = folder

    def _verified_folder(self, runtime: str, report: Report | None) -> Folder:
        self._folder.verify()
        return self._folder


class BuiltinBackbone(ModelBackbone):
    """A model of the catalogue, which is pulled if it is missing or damaged, or lacks a grid that is wanted."""

    def __init__(self, entry: Entry, identity: Identity, profile: Profile) -> None:
        super().__init__(list(entry.runtimes), profile)
        self.name, self.kind, self.identity = entry.name, entry.kind, identity
        self._entry = entry

    def advice(self, samples: Sequence[Sample]) -> str | None:
        texts = [sample for sample in samples if isinstance(sample, str)]
        if not self._entry.other_languages or not is_foreign(texts, self.encoder().preprocessing.knows_word):
            return None
        return (
            f"The backbone {self.name} reads only English, and knows few of these words. "
            f"For other languages, create a learner with the backbone {self._entry.other_languages}."
        )

    def _verified_folder(self, runtime: str, report: Report | None) -> Folder:
        preprocessing_named(self._entry.steps["preprocessing"])  # a board without its packages would waste a download
        return verified_build(self._entry, self.identity, runtime, report)


def verified_build(entry: Entry, identity: Identity, runtime: str, report: Report | None) -> Folder:
    """Return the cached build, after pulling it unless it is there, intact, and what its name says."""
    return _intact_build(entry, identity, runtime) or read_folder(cache.build(entry, identity, runtime, report))


def _intact_build(entry: Entry, identity: Identity, runtime: str) -> Folder | None:
    try:
        folder = read_folder(cache.cached_folder(entry, identity, runtime))
        folder.verify()
    except BackboneError:
        return None
    serves = identity in (folder.identity, without_grid(folder.identity))
    return folder if serves and folder.manifest.graphs[0].runtime == runtime else None
