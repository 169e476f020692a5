"""`edge-cl doctor`. It downloads nothing, and changes no learner."""

import importlib
import os
import platform
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from edge_cl import devices
from edge_cl.cli import options as o
from edge_cl.cli.isolation import isolated
from edge_cl.cli.output import count, show, table
from edge_cl.devices import Profile
from edge_cl.errors import BackboneError, EdgeCLError
from edge_cl.home import Home

_DEVICE_FILES = Path("/dev")
_THROTTLED = Path("/sys/devices/platform/soc/soc:firmware/get_throttled")
_UNDER_VOLTAGE = 0x10001  # now, or since boot
_FULL_BYTES, _LOW_BYTES = 20e6, 500e6
_RUNTIME_PACKAGES = {"onnx": ["onnxruntime"], "tflite": ["ai_edge_litert.interpreter", "tflite_runtime.interpreter"]}


@dataclass(frozen=True)
class Finding:
    """A `note` is worth knowing but stops nothing."""

    check: str
    state: Literal["ok", "note", "failed"]
    detail: str
    remedy: str | None = None


@o.command(o.DEVICE, *o.COMMON)
def doctor(device: str | None, as_json: bool) -> None:
    """Check this board's runtimes, models, disk and camera, and say how to mend what fails."""
    try:
        profile = devices.load_profile(device or devices.AUTO)
        board = devices.board_name() or platform.machine()
        findings = [Finding("device", "ok", f"{board}, Python {platform.python_version()}, profile {profile.name}")]
    except EdgeCLError as error:
        profile = devices.load_profile(devices.detect())
        findings = [Finding("device", "failed", str(error))]
    findings += [*_runtimes(profile), *_models(profile), _disk(), _camera(), *_power()]

    rows: list[tuple[str, str, str]] = []
    for finding in findings:
        rows.append((finding.state, finding.check, finding.detail))
        rows += [("", "", f"→ {finding.remedy}")] if finding.remedy else []
    healthy = all(finding.state != "failed" for finding in findings)
    show({"healthy": healthy, "findings": findings}, as_json, *table([], rows))
    if not healthy:
        sys.exit(1)


def _runtimes(profile: Profile) -> Iterator[Finding]:
    from edge_cl.backbones import installed_runtimes

    installed = installed_runtimes()
    for runtime, modules in _RUNTIME_PACKAGES.items():
        remedy = _how_to_install(runtime)
        if runtime in installed:
            module = next(module for module in modules if find_spec(module.partition(".")[0]))
            try:
                yield Finding(runtime, "ok", isolated(_version, module))
            except BackboneError as error:
                yield Finding(runtime, "failed", str(error), remedy)
        elif runtime == profile.runtime:
            yield Finding(runtime, "note" if installed else "failed", "not installed, but the profile's choice", remedy)


def _how_to_install(runtime: str) -> str:
    pip = f"{sys.executable} -m pip"  # on a Pi, plain `pip` is the system's, which refuses
    if sys.maxsize > 2**32:
        return f"{pip} install --upgrade {'onnxruntime' if runtime == 'onnx' else 'ai-edge-litert'}"
    if runtime == "tflite" and sys.version_info < (3, 12):
        return f"{pip} install tflite-runtime 'numpy<2'"
    return "Use 64-bit Raspberry Pi OS. The only 32-bit runtime is tflite-runtime, on Bookworm's Python 3.11."


def _version(module: str) -> str:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    package = module.partition(".")[0]
    try:
        importlib.import_module(module)
    except Exception as error:  # a package built for another NumPy raises all sorts
        raise BackboneError(f"{package} cannot be imported: {error}") from None
    return f"{package} {getattr(sys.modules[package], '__version__', '')}".strip()


def _models(profile: Profile) -> Iterator[Finding]:
    from edge_cl.backbones import CATALOGUE, is_cached, models_folder

    for folder in sorted(manifest.parent for manifest in models_folder().glob("[!.]*/model.json")):
        yield _model(folder, profile, f"Delete {folder}, and run: edge-cl pull")
    for kind in ("picture", "sound", "text"):
        name = profile.backbone_for(kind)
        if name not in CATALOGUE:
            yield _model(Path(name), profile, f"Mend {kind}_backbone in {profile.name}.")
        elif not is_cached(name, profile) and _can_run(CATALOGUE[name].runtimes):
            detail = f"{name} is not here yet, so its first use needs the internet"
            yield Finding("model", "note", detail, f"edge-cl pull {name}")


def _can_run(runtimes: tuple[str, ...]) -> bool:
    from edge_cl.backbones import installed_runtimes

    return bool(set(runtimes) & set(installed_runtimes()))


def _model(folder: Path, profile: Profile, remedy: str) -> Finding:
    try:
        if isolated(_loads, folder, profile):
            return Finding("model", "ok", f"{folder.name} is intact, and computes its reference output")
    except EdgeCLError as error:
        return Finding("model", "failed", f"{folder.name}: {error}", remedy)
    return Finding("model", "note", f"{folder.name} is for a runtime that is not installed")


def _loads(folder: Path, profile: Profile) -> bool:
    from edge_cl.backbones import open_backbone
    from edge_cl.backbones.folder import read_folder

    folder = folder.expanduser()
    if not _can_run(tuple(graph.runtime for graph in read_folder(folder).manifest.graphs)):
        return False
    open_backbone(folder, profile).load()
    return True


def _disk() -> Finding:
    home = Home()
    try:
        nearest = next(folder for folder in (home.folder, *home.folder.parents) if folder.exists())
        free = shutil.disk_usage(nearest).free
        with tempfile.TemporaryFile(dir=nearest) as probe:
            probe.write(bytes(4096))
            probe.flush()
            os.fsync(probe.fileno())
        server = home.server()
        detail = f"{home.folder}: {count(len(home.names()), 'learner')}, {free / 1e6:,.0f} MB free"
    except (OSError, EdgeCLError) as error:
        detail = f"{home.folder} cannot be written: {getattr(error, 'strerror', error)}"
        return Finding("disk", "failed", detail, "Check its owner and free room, or choose another with --home.")
    if free < _LOW_BYTES:
        state: Literal["failed", "note"] = "failed" if free < _FULL_BYTES else "note"
        return Finding("disk", state, detail, "Make room: lessons are refused on a full disk, and models need 500 MB.")
    return Finding("disk", "ok", detail + (f", served at {server.url}" if server else ""))


def _camera() -> Finding:
    if find_spec("picamera2"):
        try:
            if names := isolated(_pi_cameras):
                return Finding("camera", "ok", ", ".join(names))
        except EdgeCLError as error:
            remedy = "It needs the system's NumPy. Install edge-cl with deploy/install.sh, which keeps that one."
            return Finding("camera", "failed", str(error), remedy)
    # A Pi's own codecs are video devices too, numbered from 10.
    cameras = sorted(_DEVICE_FILES.glob("video[0-9]"))
    if usable := [str(camera) for camera in cameras if os.access(camera, os.R_OK | os.W_OK)]:
        return Finding("camera", "ok", ", ".join(usable))
    if cameras:
        return Finding(
            "camera", "failed", f"{cameras[0]} is closed to this user", "sudo adduser $USER video; log in again"
        )
    remedy = "Only `watch` needs one. For a Pi camera: sudo apt install python3-picamera2; rpicam-hello --list-cameras"
    return Finding("camera", "note", "none found", remedy)


def _pi_cameras() -> list[str]:
    os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "ERROR")
    try:
        return [camera["Model"] for camera in importlib.import_module("picamera2").Picamera2.global_camera_info()]
    except Exception as error:
        raise EdgeCLError(f"picamera2 does not start: {error}") from None


def _power() -> Iterator[Finding]:
    try:
        flags = int(_THROTTLED.read_text(), 16)
    except (OSError, ValueError):
        return
    if flags & _UNDER_VOLTAGE:
        yield Finding("power", "note", "the voltage has been too low, which slows the board", "Use a stronger supply.")
