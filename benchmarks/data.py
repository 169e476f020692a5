"""The public data sets and their splits. docs/data.md says where to get them and how to lay them out."""

import os
import pickle
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock

from edge_cl.types import Embedding, Matrix, Vector

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("EDGE_CL_DATA", ROOT.parent / "shared" / "data"))
BENCH = DATA.parent / "bench"
CACHE = ROOT / ".cache"


class Files(NamedTuple):
    """A set of pictures or sounds in sorted order, with each one's label and whether it is for testing."""

    paths: list[Path]
    labels: np.ndarray
    is_test: np.ndarray


class Embeddings(NamedTuple):
    """A set's embeddings and label numbers, for teaching and for testing."""

    x: Matrix
    y: np.ndarray
    test_x: Matrix
    test_y: np.ndarray


def found(path: Path) -> Path:
    if not path.exists():
        raise SystemExit(f"There is no {path}. docs/data.md says how to get it.")
    return path


def embeddings(name: str) -> Embeddings:
    """Read `banking77-minilm` or `cifar100-dinov2`, which `python -m benchmarks.embed` makes."""
    with np.load(found(BENCH / f"{name}.npz")) as data:
        return Embeddings(data["x"].astype(np.float32), data["y"], data["test_x"].astype(np.float32), data["test_y"])


def emnist() -> tuple[np.ndarray, np.ndarray]:
    """Each character's 784 pixels, from 0 to 255, and its label number."""
    with np.load(found(DATA / "emnist47.npz")) as data:
        return data["x"].reshape(-1, 784), data["y"]


def table(name: str) -> tuple[Matrix, np.ndarray]:
    """The rows of `tables/NAME.csv` in their order, and the last column as text."""
    cells = np.loadtxt(found(DATA / "tables" / f"{name}.csv"), str, delimiter=",", skiprows=1)
    return cells[:, :-1].astype(np.float64), cells[:, -1]


def files(name: str) -> Files:
    """List `trashnet`, `office_caltech10`, `esc10` or `fsdd`."""
    paths = sorted(path for path in (DATA / name).glob("*/*") if path.is_file())
    if not paths:
        raise SystemExit(f"There is no data in {DATA / name}. docs/data.md says how to get it.")
    if name == "esc10":
        is_test = [path.name[0] in "45" for path in paths]
    elif name == "fsdd":
        is_test = ["theo" in path.name or "yweweler" in path.name for path in paths]
    else:
        is_test = [index % 4 == 0 for index in range(len(paths))]
    return Files(paths, np.array([path.parent.name for path in paths]), np.array(is_test))


def vector_of(embedding: Embedding) -> Vector:
    return np.asarray(embedding[0] if isinstance(embedding, tuple) else embedding)


def whole_embeddings(name: str, backbone: str) -> list[Embedding]:
    """Embed `files(name)`, once: the result is kept in `.cache/`. Delete that after changing a backbone."""
    from edge_cl.backbones import open_backbone
    from edge_cl.devices import load_profile

    CACHE.mkdir(exist_ok=True)
    path = CACHE / f"{name}-{backbone}.pickle"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            embed = open_backbone(backbone, load_profile("desktop")).embed
            path.write_bytes(pickle.dumps(list(map(embed, files(name).paths))))
    return pickle.loads(path.read_bytes())


def embedded(name: str, backbone: str) -> Matrix:
    """The vectors alone."""
    return np.array(list(map(vector_of, whole_embeddings(name, backbone))))
