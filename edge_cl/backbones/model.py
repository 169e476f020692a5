"""The backbones that run a model."""

import threading
from abc import abstractmethod
from importlib import import_module
from zipfile import BadZipFile

from edge_cl.backbones import cache
from edge_cl.backbones.base import Backbone, Identity, Report
from edge_cl.backbones.catalogue import Entry
from edge_cl.backbones.encoders import Encoder
from edge_cl.backbones.folder import Folder, read_folder
from edge_cl.backbones.reference import check_reference
from edge_cl.backbones.runtimes import choose_runtime, open_model
from edge_cl.devices import Profile
from edge_cl.errors import BackboneError, InputError
from edge_cl.inputs.vectors import read_vector
from edge_cl.types import Sample, Vector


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
        self._loaded(report)

    def embed(self, sample: Sample) -> Vector:
        output = self._loaded().encode(sample)
        try:
            return read_vector(output)
        except InputError:
            raise InputError("The model gives only zeros or NaN for this sample. Try another.") from None

    @abstractmethod
    def _verified_folder(self, report: Report | None) -> Folder: ...

    def _loaded(self, report: Report | None = None) -> Encoder:
        with self._loading:
            if self._encoder is None:
                self._encoder = self._load(report)
            return self._encoder

    def _load(self, report: Report | None) -> Encoder:
        runtime = self.runtime
        try:  # before any download, which a board without these packages would only waste
            module = import_module(f"edge_cl.backbones.encoders.{self.kind}")
        except (ImportError, OSError) as error:
            raise BackboneError(f"{self.name} needs a package that is missing ({error}). Install it.") from error
        folder = self._verified_folder(report)
        graph = next(graph for graph in folder.manifest.graphs if graph.runtime == runtime)
        model = open_model(runtime, folder.path / graph.file, self._profile.threads, graph.output)
        model.input_quantisation = graph.input_quantisation or model.input_quantisation
        model.output_quantisation = graph.output_quantisation or model.output_quantisation
        try:
            encoder: Encoder = getattr(module, f"{self.kind.capitalize()}Encoder")(model, folder, graph)
            check_reference(encoder, folder, graph)
        except (ValueError, LookupError, OSError, BadZipFile) as error:
            raise BackboneError(f"The files in {folder.path} do not fit together ({error}). Export again.") from error
        return encoder


class FolderBackbone(ModelBackbone):
    """A model folder of the user's own."""

    def __init__(self, folder: Folder, profile: Profile) -> None:
        super().__init__([graph.runtime for graph in folder.manifest.graphs], profile)
        self.name, self.kind, self.identity = str(folder.path), folder.manifest.kind, folder.manifest.identity
        self._folder = folder

    def _verified_folder(self, report: Report | None) -> Folder:
        self._folder.verify()
        return self._folder


class BuiltinBackbone(ModelBackbone):
    """A model of the catalogue, which is pulled if it is missing or damaged."""

    def __init__(self, entry: Entry, identity: Identity, profile: Profile) -> None:
        super().__init__(list(entry.runtimes), profile)
        self.name, self.kind, self.identity = entry.name, entry.kind, identity
        self._entry = entry

    def _verified_folder(self, report: Report | None) -> Folder:
        return verified_build(self._entry, self.identity, self.runtime, report)


def verified_build(entry: Entry, identity: Identity, runtime: str, report: Report | None) -> Folder:
    """Return the cached build. One that is damaged, or is not what its name says, is replaced."""
    path = cache.ensure(entry, identity, runtime, report)
    try:
        folder = read_folder(path)
        folder.verify()
        if folder.manifest.identity == identity and folder.manifest.graphs[0].runtime == runtime:
            return folder
    except BackboneError:
        pass
    return read_folder(cache.ensure(entry, identity, runtime, report, replace=True))
