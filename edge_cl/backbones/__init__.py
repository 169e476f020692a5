"""Internal: a sample becomes an embedding. See docs/backbones.md."""

import os
from collections.abc import Hashable
from pathlib import Path

from edge_cl.backbones.base import Backbone, Identity, Report
from edge_cl.backbones.cache import MANIFEST, cached_folder, models_folder
from edge_cl.backbones.catalogue import CATALOGUE, Entry
from edge_cl.backbones.plain import TableBackbone, VectorBackbone
from edge_cl.backbones.runtimes import choose_runtime, installed_runtimes
from edge_cl.devices import Profile
from edge_cl.errors import BackboneError, InputError, StateError, quote

__all__ = ["CATALOGUE", "Entry", "installed_runtimes", "is_cached", "models_folder", "open_backbone", "pull"]

_PLAIN: dict[str, Backbone] = {"embedding": VectorBackbone(), "table": TableBackbone()}
_shared: dict[Hashable, Backbone] = {}


def open_backbone(name: str | os.PathLike[str], profile: Profile, identity: Identity | None = None) -> Backbone:
    """Return the backbone with that catalogue name or in that model folder, not yet loaded.

    All who ask for the same one share it. Given a learner's `identity`, it is exactly that one, or `StateError`.
    """
    if not isinstance(name, str) or name not in CATALOGUE:
        backbone = _open_folder(name, profile, known=identity is not None)
    else:
        backbone = _PLAIN.get(name) or _open_builtin(CATALOGUE[name], profile, identity)
    if identity is not None and identity != backbone.identity:
        part = min(key for key in identity | backbone.identity if identity.get(key) != backbone.identity.get(key))
        raise StateError(
            f"This learner was taught with the {part} {quote(identity.get(part), 200)}, but {backbone.name} has "
            f"{quote(backbone.identity.get(part), 200)}. Put the original model back, or start a new learner."
        )
    return backbone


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
    identity = entry.identity(size)
    key = cached_folder(entry, identity, profile.runtime), profile.threads
    return _shared.setdefault(key, BuiltinBackbone(entry, identity, profile))


def _open_folder(name: object, profile: Profile, known: bool) -> Backbone:
    from edge_cl.backbones.folder import read_folder
    from edge_cl.backbones.model import FolderBackbone

    path = os.path.expanduser(name) if isinstance(name, str | os.PathLike) else ""  # noqa: PTH111
    if not (known or os.path.isdir(path)):  # noqa: PTH112  (unlike Path's, these never raise)
        raise InputError(
            f"There is no backbone called {quote(name, 200)}. Choose one of {', '.join(CATALOGUE)}, "
            "or give a model folder that `edge-cl export` made."
        )
    folder = read_folder(Path(path).resolve())
    key = folder.path, folder.digest, profile.runtime, profile.threads
    return _shared.setdefault(key, FolderBackbone(folder, profile))
