"""Make the two embedding files of the `bench` folder from the data folder. docs/data.md describes both."""

import argparse
import csv
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.data import BENCH, DATA, found, vector_of
from edge_cl.backbones import open_backbone
from edge_cl.devices import load_profile
from edge_cl.types import Sample

CIFAR_EACH = {"train": 60, "test": 15}

Labelled = list[tuple[Sample, str]]


def banking77(part: str) -> Labelled:
    with found(DATA / "banking77" / f"{part}.csv").open(newline="", encoding="utf-8") as file:
        return [(row["text"], row["category"]) for row in csv.DictReader(file)]


def cifar100(part: str) -> Labelled:
    folders = sorted(folder for folder in found(DATA / "cifar100" / part).iterdir() if folder.is_dir())
    return [(path, folder.name) for folder in folders for path in sorted(folder.glob("*.png"))[: CIFAR_EACH[part]]]


SETS = {"banking77-minilm": (banking77, "minilm"), "cifar100-dinov2": (cifar100, "dinov2-small")}


def make(path: Path, read: Callable[[str], Labelled], backbone: str) -> None:
    parts = {"": read("train"), "test_": read("test")}
    model = open_backbone(backbone, load_profile("desktop"))
    arrays = {"names": np.unique([label for _, label in parts[""]])}
    for prefix, part in parts.items():
        arrays[f"{prefix}x"] = np.array([vector_of(model.embed(sample)) for sample, _ in part], np.float16)
        arrays[f"{prefix}y"] = np.searchsorted(arrays["names"], [label for _, label in part])
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(path, **arrays)  # type: ignore[arg-type]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=SETS)
    name = parser.parse_args().name
    path = BENCH / f"{name}.npz"
    if path.exists():
        raise SystemExit(f"{path} exists. Delete it to make it again.")
    make(path, *SETS[name])
    print(f"Wrote {path}")


if __name__ == "__main__":
    main()
