"""Source → graphs → a draft folder, which is kept only if it embeds as the source does."""

import io
import logging
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from edge_cl_export.custom.source import (
    Array,
    ExportError,
    Preprocessing,
    Request,
    Runtime,
    Source,
    first_line,
    unit_rows,
)
from edge_cl_export.folder import PICTURE_STEPS, reference_picture, write_folder

MIN_COSINE = {"float": 0.999, "int8": 0.98}
CALIBRATION_PHOTOS = 100
CHECK_PHOTOS = 16
DRAWN_PICTURES = 32


class Product(Protocol):
    """edge-cl's own reader and loader, so that what is checked is what a learner will run."""

    def read(self, photo: Path, preprocessing: Preprocessing) -> Array | None:
        """Give a photo's pixels at the input size, or None if it is unreadable."""

    def load(self, folder: Path, runtime: Runtime) -> Callable[[Array], Array]:
        """Load a model folder, and give its function from pixels to vector."""

    def report(self, stage: str) -> None:
        """Tell the user what is being done."""


@dataclass(frozen=True)
class Checked:
    """One graph of the folder, with its mean and lowest cosine to the source."""

    runtime: str
    precision: str
    bytes: int
    cosine: float
    worst_cosine: float


@dataclass(frozen=True)
class Exported:
    """What was written."""

    folder: Path
    layer: str
    dimension: int
    grid: str | None
    """The layer that gives the grid, if the model has one."""
    preprocessing: Preprocessing
    licence: str
    pictures_checked: int
    graphs: list[Checked]


def export_model(request: Request, product: Product) -> Exported:
    """Write `request.folder`, or raise `ExportError` and leave nothing."""
    folder = request.folder.absolute()
    with _draft_of(folder) as draft:
        product.report(f"Loading {request.model}")
        with _explained(f"{request.model} cannot be loaded"):
            source = _open_source(request)
        calibration, checks = _pictures(request.photos, source.preprocessing, product)
        with _explained(f"{request.model} does not run on a picture"):
            expected = np.array([source.outputs(picture)[0].ravel() for picture in checks], np.float64)
            reference_outputs = source.outputs(checks[0])
        _check_source(expected, source.layer)

        product.report("Converting")
        with _explained(f"{request.model} cannot be converted"), _quiet():
            graphs = source.graphs(calibration)
        licence = request.licence or source.licence or "unknown"
        write_folder(
            draft,
            name=folder.name,
            kind="picture",
            licence=licence,
            identity={
                "weights": source.weights,
                "pooling": source.layer,
                "preprocessing": asdict(source.preprocessing),
            },
            steps=PICTURE_STEPS,
            graphs=[graph for graph, _ in graphs],
            files={graph.file: data for graph, data in graphs},
            reference_input=checks[0],
            reference_outputs=reference_outputs,
            grid=source.grid,
        )

        product.report("Comparing with the source")
        checked = []
        for graph, data in graphs:
            with _explained(f"The {graph.precision} {graph.runtime} model is refused"):
                embed = product.load(draft, graph.runtime)
                cosines = compare(np.array([embed(picture) for picture in checks]), expected, graph.precision)
            checked.append(Checked(graph.runtime, graph.precision, len(data), cosines.mean(), cosines.min()))
    grid = source.grid.layer if source.grid else None
    return Exported(folder, source.layer, expected.shape[1], grid, source.preprocessing, licence, len(checks), checked)


def compare(actual: Array, expected: Array, precision: str) -> Array:
    """Give the cosine of each pair of rows, or raise `ValueError` if the two models disagree."""
    actual, expected = unit_rows(actual), unit_rows(expected)
    cosines = (actual * expected).sum(axis=1)
    # Where all embeddings point much the same way, even a constant output has a high cosine.
    blurred = np.square(actual - expected).sum() > 0.5 * np.square(expected - expected.mean(axis=0)).sum()
    if not cosines.mean() >= MIN_COSINE[precision]:
        problem = f"its cosine to the source is {cosines.mean():.4f}, and must be {MIN_COSINE[precision]} or more"
    elif blurred:
        problem = "its errors are nearly as large as the differences between pictures"
    else:
        return cosines
    remedy = "Try float, the other runtime, or other photos" if precision == "int8" else "Try the other runtime"
    raise ValueError(f"{problem}. {remedy}")


def _open_source(request: Request) -> Source:
    suffix = Path(request.model).suffix.lower()
    if suffix not in (".onnx", ".tflite"):
        from edge_cl_export.custom.from_torch import open_torch

        return open_torch(request)
    if set(request.runtimes) - {suffix[1:]}:
        raise ExportError(f"A {suffix} file keeps its runtime. Leave out --runtime, or export from the original model.")
    if suffix == ".onnx":
        from edge_cl_export.custom.from_onnx import OnnxFile

        return OnnxFile(request)
    from edge_cl_export.custom.from_tflite import TfliteFile

    return TfliteFile(request)


def _pictures(
    photos: Sequence[Path], preprocessing: Preprocessing, product: Product
) -> tuple[list[Array], list[Array]]:
    """Give pictures to calibrate on and pictures to check on. The first of those is the folder's reference."""
    height, width = preprocessing.height, preprocessing.width
    drawn = reference_picture(height, width)
    if not photos:
        others = [reference_picture(height, width, seed) for seed in range(1, 1 + DRAWN_PICTURES)]
        return others, [drawn, drawn[::-1, :, ::-1].copy(), 255 - drawn[:, ::-1], np.roll(drawn, 1, axis=2) // 2]
    # Photos come sorted by label, so draw from all over the list.
    shuffled = (photos[index] for index in np.random.default_rng(0).permutation(len(photos)))
    pictures = []
    for photo in shuffled:
        if (picture := product.read(photo, preprocessing)) is not None:
            pictures.append(picture)
        if len(pictures) == CALIBRATION_PHOTOS + CHECK_PHOTOS:
            break
    if len(pictures) < 4:
        raise ExportError(f"--calibrate gave {len(pictures)} readable photos. Give at least 4; 100 is plenty.")
    held_out = min(CHECK_PHOTOS, len(pictures) // 3)
    return [drawn, *pictures[held_out:]], [drawn, *pictures[:held_out]]


def _check_source(embeddings: Array, layer: str) -> None:
    if not np.isfinite(embeddings).all():
        raise ExportError(f"The model gives NaN or infinity at {layer}. Check its weights and --pixels.")
    if np.ptp(unit_rows(embeddings), axis=0).max() < 1e-6:
        raise ExportError(f"The model gives every picture the same embedding at {layer}. Check --layer and --pixels.")


@contextmanager
def _draft_of(folder: Path) -> Iterator[Path]:
    """Claim room beside `folder` before the slow work, and move the draft there if all goes well."""
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise ExportError(f"{folder} already exists. Name a new folder, as learners may depend on that one.")
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".export-", dir=folder.parent) as scratch:
            yield Path(scratch, folder.name)
            Path(scratch, folder.name).rename(folder)
    except OSError as error:
        raise ExportError(f"{folder} cannot be written: {error.strerror}. Name another folder.") from error


@contextmanager
def _explained(what: str) -> Iterator[None]:
    """Converters and the user's own code can raise anything."""
    try:
        yield
    except ExportError:
        raise
    except Exception as error:
        raise ExportError(f"{what}: {first_line(error)}.") from error


@contextmanager
def _quiet() -> Iterator[None]:
    """The converters print pages of advice meant for their own developers, some of it on standard output."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(logging.NOTSET)
