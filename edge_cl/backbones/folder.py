"""Reads a model folder, the format that docs/export.md describes and `edge_cl_export.folder` writes."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from edge_cl.backbones.base import Identity, with_views, without_grid
from edge_cl.backbones.cache import MANIFEST
from edge_cl.errors import BackboneError, quote

FORMAT = 1
REFERENCE = "reference.npz"
CENTRE = "centre.npy"

_MANIFEST_BYTES = 2**20
_REMEDY = "Copy or export the model again."

_FileName = Annotated[str, StringConstraints(pattern=r"^\w[\w. -]*$")]  # never a way out of the folder
_Positive = Annotated[float, Field(gt=0)]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Graph(_Record):
    runtime: str
    file: _FileName
    precision: Literal["float", "int8"]
    layout: Literal["nchw", "nhwc"] = "nchw"
    output: str | None = None
    grid_output: str | None = None
    input_quantisation: tuple[_Positive, int] | None = None
    output_quantisation: tuple[_Positive, int] | None = None


class GridLayer(_Record):
    layer: str
    height: int = Field(gt=0, le=256)
    width: int = Field(gt=0, le=256)
    channels: int = Field(gt=0, le=2**14)
    cells: int | None = Field(None, gt=0, le=16)
    """So many a side, if they are plain means of the map's places."""


class PictureSettings(_Record, extra="forbid"):
    height: int = Field(gt=0, le=2048)
    width: int = Field(gt=0, le=2048)
    crop: float | None = Field(None, ge=0.1, le=1)
    resample: Literal["bicubic", "bilinear"] = "bicubic"
    halve: bool = False
    channels: Literal["rgb", "bgr", "grey"] = "rgb"
    mean: list[float]
    std: list[_Positive]

    @model_validator(mode="after")
    def _one_for_each_channel(self) -> Self:
        if not {len(self.mean), len(self.std)} <= {1, 1 if self.channels == "grey" else 3}:
            raise ValueError("mean and std need one number, or one for each channel")
        return self


class SoundSettings(_Record, extra="forbid"):
    features: Literal["whisper-log-mel-1", "whisper-log-mel-windows-1"]


class SoundPictureSettings(_Record, extra="forbid"):
    features: Literal["grey-log-mel-1"]
    bands: int = Field(gt=0, le=256)
    mean: tuple[float, float, float]
    std: tuple[_Positive, _Positive, _Positive]


class TextSettings(_Record, extra="forbid"):
    window: int = Field(gt=2)
    windows: int = Field(gt=0)


class _Needs(NamedTuple):
    kind: str
    settings: type[_Record]
    files: tuple[str, ...] = ()


_PREPROCESSING = {
    "pixels": _Needs("picture", PictureSettings),
    "log_mel": _Needs("sound", SoundSettings),
    "log_mel_windows": _Needs("sound", SoundSettings),
    "sound_picture": _Needs("sound", SoundPictureSettings),
    "wordpiece": _Needs("text", TextSettings, ("tokenizer.json",)),
    "sentencepiece": _Needs("text", TextSettings, ("sentencepiece.model", "words.npy")),
}
_STEPS_IF_UNSAID = {
    "picture": {"preprocessing": "pixels", "pooling": "none"},
    "sound": {"preprocessing": "log_mel", "pooling": "mean_and_spread"},
    "text": {"preprocessing": "wordpiece", "pooling": "mean"},
}


class Steps(_Record):
    """What runs before and after the model: a module of `preprocessing`, and one of `pooling.POOLINGS`."""

    preprocessing: Literal["pixels", "log_mel", "log_mel_windows", "sound_picture", "wordpiece", "sentencepiece"]
    pooling: Literal["none", "mean", "mean_and_spread"]


class _Manifest(_Record):
    name: str
    kind: Literal["picture", "sound", "text"]
    licence: str
    identity: Identity
    steps: Steps
    grid: GridLayer | None = None
    further: _FileName | None = None
    graphs: list[Graph] = Field(min_length=1)
    checksums: dict[_FileName, str]

    @model_validator(mode="before")
    @classmethod
    def _with_steps(cls, content: dict[str, Any]) -> dict[str, Any]:
        return {"steps": _STEPS_IF_UNSAID.get(str(content.get("kind")))} | content

    @model_validator(mode="after")
    def _complete(self) -> Self:
        kind, settings, files = _PREPROCESSING[self.steps.preprocessing]
        if kind != self.kind or (kind == "picture") != (self.steps.pooling == "none"):
            raise ValueError(f"its steps do not suit a {self.kind} model")
        needed = {REFERENCE, *(graph.file for graph in self.graphs), *files}
        if missing := needed - self.checksums.keys():
            raise ValueError(f"there is no checksum of {min(missing)}")
        if self.grid and not all(graph.grid_output for graph in self.graphs):
            raise ValueError("a graph does not name its grid_output")
        if not isinstance(self.identity.get("weights"), str):
            raise ValueError("the identity does not name the weights")
        settings.model_validate(self.identity.get("preprocessing"))
        return self


@dataclass(frozen=True)
class Folder:
    """A model folder whose manifest is sound."""

    path: Path
    manifest: _Manifest
    digest: str
    """Of the manifest, and so of every file."""
    further: "Folder | None"
    """A model folder inside this one, which reads the same decoded sample, and whose vector is a further view."""

    @property
    def identity(self) -> Identity:
        """The manifest keeps the further views apart, as learners that lack them know the model by the rest."""
        manifest = self.manifest
        layer = manifest.grid.layer if manifest.grid else None
        return with_views(without_grid(manifest.identity), manifest.kind, layer)

    def verify(self) -> None:
        """Raise `BackboneError` unless every file is as it was written."""
        for name, checksum in self.manifest.checksums.items():
            try:
                with (self.path / name).open("rb") as file:
                    intact = hashlib.file_digest(file, "sha256").hexdigest() == checksum
            except OSError as error:
                raise BackboneError(
                    f"Cannot read {self.path / name} ({error.strerror}). {_REMEDY}", path=self.path
                ) from None
            if not intact:
                raise BackboneError(f"{self.path / name} is damaged: its checksum is wrong. {_REMEDY}", path=self.path)
        if self.further:
            self.further.verify()


def read_folder(path: Path) -> Folder:
    """Read and check the manifest alone, or raise `BackboneError`."""
    try:
        with (path / MANIFEST).open("rb") as file:
            text = file.read(_MANIFEST_BYTES)
        content = json.loads(text)
        if content["format"] != FORMAT:
            raise BackboneError(
                f"The model in {path} has format {quote(content['format'])}, not {FORMAT}. Upgrade edge-cl.", path=path
            )
        manifest = _Manifest.model_validate(content)
        further = read_folder(path / manifest.further) if manifest.further else None
        return Folder(path, manifest, hashlib.sha256(text).hexdigest(), further)
    except OSError as error:
        raise BackboneError(
            f"{path} is not a model folder: {MANIFEST} cannot be read ({error.strerror}). "
            "Put the folder back, or make one with `edge-cl export`.",
            path=path,
        ) from None
    except ValidationError as error:
        first = error.errors()[0]
        reason = " ".join([*map(str, first["loc"]), first["msg"].lower()])
    except (ValueError, KeyError, TypeError, RecursionError):
        reason = "it is not a JSON object with a format"
    raise BackboneError(f"{path / MANIFEST} is not valid: {reason}. {_REMEDY}", path=path)
