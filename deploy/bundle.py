"""Gather all that a board without a network needs: wheels, models and the installer. See docs/deploy.md."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from importlib.metadata import PathDistribution
from pathlib import Path
from typing import NamedTuple

from build_wheel import build_wheel

from edge_cl import EdgeCLError, InputError
from edge_cl.backbones import CATALOGUE, pull
from edge_cl.devices import load_profile

DEPLOY = Path(__file__).resolve().parent


class Release(NamedTuple):
    """What a release of Raspberry Pi OS, or the Debian beneath it, comes with."""

    python: str
    glibc: int
    packages: dict[str, str]


class Target(NamedTuple):
    """The board that a bundle is for, and the optional parts that it is to have."""

    device: str
    architecture: str
    release: Release
    extras: str


RELEASES = {
    "bookworm": Release("3.11", 36, {"numpy": "1.24.2", "pillow": "9.4.0"}),
    "trixie": Release("3.13", 41, {"numpy": "2.2.4", "pillow": "11.1.0"}),
}
MACHINES = {"arm64": "aarch64", "armhf": "armv7l", "amd64": "x86_64"}

# What a wheel's own licence field does not tell: the libraries that are compiled into it.
COPYLEFT = {
    "av": "FFmpeg, with x264 and x265 (GPL). Source: https://github.com/PyAV-Org/PyAV",
    "pillow_heif": "libheif, libde265 (LGPL) and x265 (GPL). Source: https://github.com/bigcat88/pillow_heif",
    "soundfile": "libsndfile (LGPL). Source: https://github.com/bastibe/python-soundfile",
    "soxr": "libsoxr (LGPL). Source: https://github.com/dofuuz/python-soxr",
}
NOTICE = """\
This bundle holds other people's work, each under its own licence. A wheel is a zip file, with its licence texts inside.
Whoever passes the bundle on must pass on this notice and, for the parts under the GPL or LGPL, offer their source.
"""
NOT_ON_32_BITS = {"microphone": "no sound can be decoded there", "heic": "it has no wheel for them"}

# pip's --platform picks the wheels, but pip still reads the markers of dependencies as if for this computer.
_PIP_AS_BOARD = """
import platform, runpy, sys
machine, python = sys.argv.pop(1), sys.argv.pop(1)
platform.machine = lambda: machine
platform.python_version = lambda: python + ".2"
platform.python_version_tuple = lambda: (*python.split("."), "2")
runpy.run_module("pip", run_name="__main__")
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the bundle to create")
    parser.add_argument("--device", required=True, help="the board's profile, such as pi-4")
    parser.add_argument("--release", choices=RELEASES, default="bookworm", help="of the board's operating system")
    parser.add_argument("--architecture", choices=MACHINES, help="what `dpkg --print-architecture` prints on the board")
    parser.add_argument("--backbones", nargs="*", metavar="NAME", help="else the profile's for each kind of sample")
    parser.add_argument("--extras", default="", metavar="LIST", help="optional parts, as for install.sh")
    options = parser.parse_args()
    architecture = options.architecture or {"pi-32bit": "armhf", "desktop": "amd64"}.get(options.device, "arm64")
    try:
        target = Target(options.device, architecture, RELEASES[options.release], options.extras)
        make_bundle(options.folder, target, options.backbones)
    except (EdgeCLError, OSError) as error:
        sys.exit(f"Error: {error}")
    except subprocess.CalledProcessError:
        sys.exit("Error: pip failed, for the reason above. No bundle was written.")
    extras = f" --extras {options.extras}" if options.extras else ""
    print(f"Copy {options.folder} to the board, and run there: sudo sh {options.folder.name}/install.sh{extras}")


def make_bundle(folder: Path, target: Target, backbones: list[str] | None) -> None:
    """Create `folder`, whole or not at all."""
    if folder.exists():
        raise FileExistsError(f"{folder} already exists. Delete it, or name another folder.")
    for extra in target.extras.split(","):
        if target.architecture == "armhf" and extra in NOT_ON_32_BITS:
            raise InputError(f"The extra {extra} is not for 32-bit systems, as {NOT_ON_32_BITS[extra]}. Leave it out.")
    profile = load_profile(target.device)
    if backbones is None:
        others = [] if target.architecture == "armhf" else [profile.text_backbone, profile.sound_backbone]
        backbones = [profile.picture_backbone, *others]
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch, "bundle")
        (draft / "models").mkdir(parents=True)
        for name in dict.fromkeys(backbones):
            print(f"Fetching {name}")
            model = pull(name, profile)
            shutil.copytree(model, draft / "models" / model.name)
        print(f"Fetching wheels for Python {target.release.python} on {target.architecture}")
        gather_wheels(build_wheel(Path(scratch)), target, draft / "wheels")
        for name in ("install.sh", "edge-cl@.service", "edge-cl.default"):
            shutil.copy(DEPLOY / name, draft)
        (draft / "target").write_bytes(f"{target.architecture} {target.release.python}\n".encode())
        (draft / "NOTICE").write_text(notice(draft / "wheels", backbones), encoding="utf-8")
        draft.rename(folder)


def notice(wheels: Path, backbones: list[str]) -> str:
    """Name each model and wheel with its licence."""
    lines = [NOTICE]
    lines += [f"Model {name}: {CATALOGUE[name].licence}" for name in dict.fromkeys(backbones) if name in CATALOGUE]
    for wheel in sorted(wheels.glob("*.whl")):
        name, version = wheel.name.split("-")[:2]
        [info] = [folder for folder in zipfile.Path(wheel).iterdir() if folder.name.endswith(".dist-info")]
        about = PathDistribution(info).metadata
        classified = [line.rpartition(" :: ")[2] for line in about.get_all("Classifier", []) if "License ::" in line]
        licence = about.get("License-Expression") or ", ".join(classified) or about.get("License") or "see the wheel"
        lines.append(f"{name} {version}: {licence.splitlines()[0]}")
        if name in COPYLEFT:
            lines.append(f"    Contains {COPYLEFT[name]}")
    return "\n".join(lines) + "\n"


def gather_wheels(wheel: Path, target: Target, folder: Path) -> None:
    """Fill `folder` with the wheel and its dependencies, except those that the system provides."""
    machine, release = MACHINES[target.architecture], target.release
    extras = f"tflite,{target.extras}".rstrip(",")
    platforms = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, release.glibc + 1))]
    with tempfile.TemporaryDirectory() as local:
        provided = [_stand_in(name, version, Path(local)) for name, version in release.packages.items()]
        if target.architecture == "armhf":
            # PyPI has no PyYAML for 32-bit ARM. Without libyaml it is pure Python, so any computer can build it.
            build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-cache-dir", "--no-binary=pyyaml", "pyyaml"]
            subprocess.run(build, cwd=local, env=os.environ | {"PYYAML_FORCE_LIBYAML": "0"}, check=True)
        download = [
            *(sys.executable, "-c", _PIP_AS_BOARD, machine, release.python, "download", "--quiet"),
            *("--only-binary=:all:", "--python-version", release.python, "--find-links", local, "--dest", str(folder)),
            *(f"--platform={platform}_{machine}" for platform in platforms),
        ]
        subprocess.run([*download, f"{wheel}[{extras}]", *provided], check=True)
    for stand_in in provided:
        (folder / stand_in.name).unlink()


def _stand_in(name: str, version: str, folder: Path) -> Path:
    """An empty wheel, so that pip chooses the other packages to suit the system's version of this one."""
    path = folder / f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        info = f"{name}-{version}.dist-info"
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    return path


if __name__ == "__main__":
    main()
