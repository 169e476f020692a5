"""`edge-cl export`."""

from collections.abc import Callable
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from edge_cl.cli.options import Json
from edge_cl.cli.output import count, note, show, table
from edge_cl.errors import BackboneError, InputError

if TYPE_CHECKING:
    from edge_cl_export.custom.source import Array, Preprocessing, Runtime

_INPUT = "For a model that does not state its input"


class RuntimeName(StrEnum):
    ONNX = "onnx"
    TFLITE = "tflite"


class Channels(StrEnum):
    RGB = "rgb"
    BGR = "bgr"
    GREY = "grey"


def export(
    model: Annotated[
        str,
        Argument(
            metavar="MODEL",
            help="A Hugging Face or timm name or folder, FILE.py:NAME for a torch module, or a .onnx or .tflite file.",
        ),
    ],
    folder: Annotated[Path, Argument(metavar="FOLDER", help="The model folder to create.")],
    runtime: Annotated[
        list[RuntimeName] | None, Option(help="The runtime, onnx by default. Repeat it for a folder with both.")
    ] = None,
    int8: Annotated[bool, Option("--int8", help="Quantise: a quarter of the size, and faster on a board.")] = False,
    calibrate: Annotated[
        Path | None, Option(metavar="FOLDER", help="Photos to calibrate int8 with, and to check the result on.")
    ] = None,
    layer: Annotated[
        str | None, Option(help="Where to take the embedding, or 'output'; else just before the classifier.")
    ] = None,
    licence: Annotated[str | None, Option(help="The model's licence; else that of its model card.")] = None,
    size: Annotated[str | None, Option(help="Pixels: 224, or WIDTHxHEIGHT.", rich_help_panel=_INPUT)] = None,
    pixels: Annotated[
        str | None, Option(help="Their scale: imagenet, 0..1, -1..1, 0..255, or MEAN/STD.", rich_help_panel=_INPUT)
    ] = None,
    channels: Annotated[Channels | None, Option(help="Their order; else rgb.", rich_help_panel=_INPUT)] = None,
    as_json: Json = False,
) -> None:
    """Turn your own picture model into a backbone, and check it against the original."""
    from edge_cl.inputs.folders import file_kind, walk
    from edge_cl_export.custom.pipeline import export_model
    from edge_cl_export.custom.source import ExportError, Request

    photos = [path for path in walk(calibrate) if file_kind(path) == "picture"] if calibrate else []
    if calibrate and not photos:
        raise InputError(f"There are no pictures in {calibrate}. Give --calibrate a folder of photos.")
    runtimes: list[Runtime] = [name.value for name in runtime or []]
    request = Request(model, folder, runtimes, int8, photos, size, pixels, channels and channels.value, layer, licence)
    try:
        result = export_model(request, Product())
    except ExportError as error:
        raise BackboneError(str(error)) from error

    rows = [
        (graph.runtime, graph.precision, f"{graph.bytes / 1e6:.1f}", f"{graph.cosine:.4f}", f"{graph.worst_cosine:.4f}")
        for graph in result.graphs
    ]
    show(
        result,
        as_json,
        f"Wrote {folder}: {result.preprocessing.width}x{result.preprocessing.height} pixels in, "
        f"{count(result.dimension, 'number')} out ({result.layer}). Licence: {result.licence}.",
        *table(["Runtime", "Precision", "MB", "Cosine to source", f"Worst of {result.pictures_checked}"], rows),
        f"Use it with: edge-cl learn NAME PHOTOS --backbone {result.folder}",
    )


class Product:
    """Lends edge-cl's reader and loader to the exporter, which may import nothing of edge-cl."""

    def read(self, photo: Path, preprocessing: "Preprocessing") -> "Array | None":
        from edge_cl.inputs.pictures import read_picture

        try:
            return read_picture(photo, preprocessing.height, preprocessing.width, resample=preprocessing.resample)
        except InputError as error:
            note(f"Skipped {photo}: {error}")
            return None

    def load(self, folder: Path, runtime: "Runtime") -> "Callable[[Array], Array]":
        from edge_cl.backbones import open_backbone
        from edge_cl.devices import load_profile

        return open_backbone(folder, replace(load_profile(), runtime=runtime)).embed  # type: ignore[return-value]

    def report(self, stage: str) -> None:
        note(f"{stage}…")
