"""Millions of ARM instructions for one embedding, counted under qemu. See docs/measurements.md."""

import argparse
import os
import shutil
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.data import CACHE, files
from edge_cl.backbones import CATALOGUE, pull
from edge_cl.devices import load_profile

SENTENCE = "Why has my new card not arrived yet?"

# The plugin prints its count at each getppid(). The first embedding warms the runtime up.
_GUEST = """
import dataclasses, os, sys
from edge_cl.backbones import open_backbone
from edge_cl.devices import load_profile
words = iter(sys.argv[1:])
for folder, sample in zip(words, words):
    backbone = open_backbone(folder, dataclasses.replace(load_profile("pi-4"), threads=1))
    backbone.embed(sample)
    os.getppid()
    backbone.embed(sample)
    os.getppid()
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("processors", nargs="*", default=["cortex-a72", "cortex-a76"])
    parser.add_argument("--backbones", nargs="*", default=list(CATALOGUE), choices=CATALOGUE)
    options = parser.parse_args()
    processors, entries = options.processors, map(CATALOGUE.__getitem__, options.backbones)
    if not (shutil.which("qemu-aarch64") and (CACHE / "boards").exists()):
        raise SystemExit("First run .ci/emulated, and: apt install --no-install-recommends qemu-user")

    samples = {"picture": files("trashnet").paths[0], "sound": files("esc10").paths[0], "text": SENTENCE}
    builds = [(entry, runtime) for entry in entries for runtime in entry.runtimes]
    jobs = [
        str(word)
        for entry, runtime in builds
        for word in (pull(entry.name, replace(load_profile("pi-4"), runtime=runtime)), samples[entry.kind])  # type: ignore[arg-type]
    ]
    columns = [count(processor, jobs) for processor in processors]
    print(f"| Backbone | Runtime | {' | '.join(processors)} |\n|---|---|{'---|' * len(processors)}")
    for (entry, runtime), *counts in zip(builds, *columns, strict=True):
        print(f"| `{entry.name}` | {runtime} | {' | '.join(f'{number / 1e6:,.0f}' for number in counts)} |")


def count(processor: str, jobs: list[str]) -> list[int]:
    """Give the instructions for each pair of model folder and sample."""
    with tempfile.TemporaryDirectory() as scratch:
        plugin = f"{scratch}/instructions.so"
        subprocess.run(["gcc", "-shared", "-fPIC", "-o", plugin, Path(__file__).with_suffix(".c")], check=True)
        # The boards' own qemu is linked statically, so it cannot load a plugin.
        environment = os.environ | {"QEMU": "qemu-aarch64", "QEMU_PLUGIN": plugin}
        python = CACHE / "boards" / "arm64" / processor / "python"
        marks = list(map(int, subprocess.check_output([python, "-P", "-c", _GUEST, *jobs], env=environment).split()))
    return [after - before for before, after in zip(marks[::2], marks[1::2], strict=True)]


if __name__ == "__main__":
    main()
