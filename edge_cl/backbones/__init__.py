"""Internal: a sample becomes an embedding. See docs/backbones.md."""

import os
from collections.abc import Hashable, Sequence
from pathlib import Path

from edge_cl.backbones.base import Backbone, Identity, Report, without_grid
from edge_cl.backbones.cache import MANIFEST, cached_folder, models_folder
from edge_cl.backbones.catalogue import CATALOGUE, Entry
from edge_cl.backbones.motion import MotionBackbone
from edge_cl.backbones.plain import TableBackbone, VectorBackbone
from edge_cl.backbones.runtimes import choose_runtime, installed_runtimes
from edge_cl.devices import Profile
from edge_cl.errors import BackboneError, InputError, StateError, quote
from edge_cl.types import Kind, Sample

__all__ = [
    "CATALOGUE",
    "Entry",
    "fitting_backbone",
    "installed_runtimes",
    "is_cached",
    "models_folder",
    "open_backbone",
    "pull",
]

_PLAIN: dict[str, Backbone] = {"embedding": VectorBackbone(), "table": TableBackbone(), "motion": MotionBackbone()}
_shared: dict[Hashable, Backbone] = {}


def open_backbone(name: str | os.PathLike[str], profile: Profile, identity: Identity | None = None) -> Backbone:
    """Return the backbone with that catalogue name or in that model folder, not yet loaded.

    All who ask for the same one share it. Given a learner's `identity`, it is exactly that one, or `StateError`.
    """
    if not isinstance(name, str) or name not in CATALOGUE:
        backbone = _open_folder(name, profile, identity)
    else:
        backbone = _PLAIN.get(name) or _open_builtin(CATALOGUE[name], profile, identity)
    if identity is not None and identity != backbone.identity:
        part = min(key for key in identity | backbone.identity if identity.get(key) != backbone.identity.get(key))
        raise StateError(
            f"This learner was taught with the {part} {quote(identity.get(part), 200)}, but {backbone.name} has "
            f"{quote(backbone.identity.get(part), 200)}. Put the original model back, or start a new learner.",
            path=Path(backbone.name),
        )
    return backbone


def fitting_backbone(kind: Kind, samples: Sequence[Sample], profile: Profile, report: Report | None = None) -> str:
    """For a new learner whose owner named no backbone: the profile's, unless it cannot read these first samples."""
    name = profile.backbone_for(kind)
    if name not in CATALOGUE or not (other := CATALOGUE[name].other_languages):
        return name
    english = open_backbone(name, profile)
    try:
        english.load(report)
    except BackboneError:
        if is_cached(other, profile):  # a board with no network, which was given only that one
            return other
        raise
    return other if english.advice(samples) else name


def is_cached(name: str, profile: Profile) -> bool:
    """Whether a new learner on this profile could use the catalogue's backbone with no download."""
    entry = CATALOGUE[name]
    if not entry.runtimes:
        return True
    try:
        runtime = choose_runtime(name, entry.runtimes, profile.runtime)
    except BackboneError:
        return False
    return (cached_folder(entry, entry.identity(profile.input_size), runtime) / MANIFEST).exists()


def pull(name: str, profile: Profile, report: Report | None = None, here: bool = False) -> Path:
    """Build a model for the profile and return its folder. Only if it is for use `here` do installed runtimes count.

    A profile may also name a model folder, which is only checked.
    """
    from edge_cl.backbones.folder import read_folder
    from edge_cl.backbones.model import verified_build

    if name not in CATALOGUE:
        folder = read_folder(Path(open_backbone(name, profile).name))
        folder.verify()
        return folder.path
    entry = CATALOGUE[name]
    if not entry.runtimes:
        raise InputError(f"The backbone {name} has no model, so there is nothing to pull.")
    runtimes = [runtime for runtime in entry.runtimes if here and runtime in installed_runtimes()] or entry.runtimes
    runtime = profile.runtime if profile.runtime in runtimes else runtimes[0]
    return verified_build(entry, entry.identity(profile.input_size), runtime, report).path


def _open_builtin(entry: Entry, profile: Profile, stored: Identity | None) -> Backbone:
    from edge_cl.backbones.model import BuiltinBackbone

    size = (stored or {}).get("preprocessing", {}).get("height", profile.input_size)
    backbone = BuiltinBackbone(entry, _as_taught(entry.identity(size), stored), profile)
    folder = cached_folder(entry, backbone.identity, profile.runtime)
    return _shared.setdefault((folder, profile.threads, backbone.has_views), backbone)


def _open_folder(name: object, profile: Profile, stored: Identity | None) -> Backbone:
    from edge_cl.backbones.folder import read_folder
    from edge_cl.backbones.model import FolderBackbone

    path = os.path.expanduser(name) if isinstance(name, str | os.PathLike) else ""  # noqa: PTH111
    if not (stored or os.path.isdir(path)):  # noqa: PTH112  (unlike Path's, these never raise)
        raise InputError(
            f"There is no backbone called {quote(name, 200)}. Choose one of {', '.join(CATALOGUE)}, "
            "or give a model folder that `edge-cl export` made."
        )
    folder = read_folder(Path(path).resolve())
    backbone = FolderBackbone(folder, _as_taught(folder.identity, stored), profile)
    key = folder.path, folder.digest, profile.runtime, profile.threads, backbone.has_views
    return _shared.setdefault(key, backbone)


def _as_taught(identity: Identity, stored: Identity | None) -> Identity:
    """A learner that was taught with the vector alone never gets further views."""
    return without_grid(identity) if stored and stored == without_grid(stored) else identity
