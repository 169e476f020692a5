"""`edge-cl export`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from click import Argument, Choice, Option

from edge_cl.cli import options as o
from edge_cl.cli.output import count, note, show, table
from edge_cl.errors import BackboneError, InputError

if TYPE_CHECKING:
    from edge_cl_export.custom.source import Array, Preprocessing, Runtime


def _not_a_learner(context: object, parameter: object, model: str) -> str:
    """It runs before a missing FOLDER is complained of."""
    from edge_cl.home import SUFFIX, Home

    if model.endswith(SUFFIX) or (model in Home().names() and not Path(model, "config.json").exists()):
        name = Path(model).name.removesuffix(SUFFIX)
        raise InputError(
            f"{model} is a learner, and export makes backbones of other models. "
            f"To write a learner as one model file, run: edge-cl freeze {name} {name}.onnx"
        )
    return model


@o.command(
    Argument(["model"], callback=_not_a_learner),
    Argument(["folder"], type=o.PATH),
    Option(["--runtime"], type=Choice(["onnx", "tflite"]), multiple=True, help="onnx by default. Repeat it for both."),
    Option(["--int8"], is_flag=True, help="Quantise: a quarter of the size, and faster on a board."),
    Option(["--calibrate"], type=o.PATH, metavar="FOLDER", help="Photos to calibrate int8 with, and to check it on."),
    Option(["--layer"], help="Where to take the embedding, or 'output'; else just before the classifier."),
    Option(["--licence"], help="The model's licence; else that of its model card."),
    Option(["--size"], help="If the model does not state its input: 224, or WIDTHxHEIGHT pixels."),
    Option(["--pixels"], help="Their scale: imagenet, 0..1, -1..1, 0..255, or MEAN/STD."),
    Option(["--channels"], type=Choice(["rgb", "bgr", "grey"]), help="Their order; else rgb."),
    o.JSON,
)
def export(
    model: str,
    folder: Path,
    runtime: tuple["Runtime", ...],
    int8: bool,
    calibrate: Path | None,
    layer: str | None,
    licence: str | None,
    size: str | None,
    pixels: str | None,
    channels: Literal["rgb", "bgr", "grey"] | None,
    as_json: bool,
) -> None:
    """Turn your own picture model into a backbone, and check it against the original.

    MODEL is a Hugging Face or timm name or folder, FILE.py:NAME for a torch module, or a .onnx or .tflite file. FOLDER
    is the model folder to create. For a learner of yours as a model file, see freeze.
    """
    from edge_cl.datasets.files import file_kind
    from edge_cl.datasets.folders import walk
    from edge_cl_export.custom.pipeline import export_model
    from edge_cl_export.custom.source import ExportError, Request

    photos = [Path(str(file)) for _, file in walk(calibrate) if file_kind(file) == "picture"] if calibrate else []
    if calibrate and not photos:
        raise InputError(f"There are no pictures in {calibrate}. Give --calibrate a folder of photos.")
    request = Request(model, folder, list(runtime), int8, photos, size, pixels, channels, layer, licence)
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
        f"Grid: {result.grid}." if result.grid else "It has no feature map, so learners cannot learn where to look.",
        *table(["Runtime", "Precision", "MB", "Cosine to source", f"Worst of {result.pictures_checked}"], rows),
        f"Use it with: edge-cl learn NAME PHOTOS --backbone {result.folder}",
    )


class Product:
    """Lends edge-cl's reader and loader to the exporter, which may import nothing of edge-cl."""

    def read(self, photo: Path, preprocessing: "Preprocessing") -> "Array | None":
        from edge_cl.kinds.picture.decoding import read_picture

        try:
            return read_picture(photo, preprocessing.height, preprocessing.width, resample=preprocessing.resample)
        except InputError as error:
            note(f"Skipped {photo}: {error}")
            return None

    def load(self, folder: Path, runtime: "Runtime") -> "Callable[[Array], Array]":
        from edge_cl.backbones import open_backbone
        from edge_cl.backbones.base import without_grid
        from edge_cl.devices import load_profile

        profile = replace(load_profile(), runtime=runtime)
        vector_alone = without_grid(open_backbone(folder, profile).identity)  # loading checks the grid's tokens
        return open_backbone(folder, profile, vector_alone).embed  # type: ignore[return-value]

    def report(self, stage: str) -> None:
        note(f"{stage}…")
