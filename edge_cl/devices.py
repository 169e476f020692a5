"""Internal: device profiles, which fit the runtime, backbones and memory to the board. See docs/devices.md."""

import os
import platform
import re
import sys
import tomllib
from dataclasses import dataclass, fields
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any, Literal

from edge_cl.charsets import decode_text
from edge_cl.errors import InputError, quote
from edge_cl.kinds import kind_named
from edge_cl.types import Kind

AUTO = "auto"
VARIABLE = "EDGE_CL_DEVICE"

_RUNTIMES = ("onnx", "tflite")
_RANGES = {
    "input_size": (56, 518),
    "threads": (1, 64),
    "slots": (8, 8_192),
    "checkpoint_interval": (10, 10_000),
    "memory_mib": (64, 2**20),
    "learner_mib": (8, 2**20),
}
_FILE_BYTES = 65_536

# By the start of the name in the device tree. The Pi 400 and 500 match the Pi 4 and 5, whose processors they have.
_BOARDS = {
    "Raspberry Pi Zero 2": "pi-zero-2w",
    "Raspberry Pi 3 Model A": "pi-zero-2w",  # 512 MB, like the Zero 2 W
    "Raspberry Pi 2": "pi-3",
    "Raspberry Pi 3": "pi-3",
    "Raspberry Pi Compute Module 3": "pi-3",
    "Raspberry Pi 4": "pi-4",
    "Raspberry Pi Compute Module 4": "pi-4",
    "Raspberry Pi 5": "pi-5",
    "Raspberry Pi Compute Module 5": "pi-5",
}


@dataclass(frozen=True)
class Profile:
    """What a board can afford. Backbones, input size and slots apply to new learners only."""

    name: str
    runtime: Literal["onnx", "tflite"]
    picture_backbone: str
    sound_backbone: str
    text_backbone: str
    input_size: int
    """Pixels a side, for a backbone that takes any size, unless that is below its least."""
    threads: int
    slots: int
    checkpoint_interval: int
    memory_mib: int
    """The most that one process, the server or a command, should hold."""
    learner_mib: int
    """The part of that for the states of all its open learners."""

    def backbone_for(self, kind: Kind) -> str:
        """The backbone of a new learner whose owner named none."""
        return kind_named(kind).backbone or getattr(self, f"{kind}_backbone")


_SETTINGS = [field.name for field in fields(Profile) if field.name != "name"]


def load_profile(device: str | os.PathLike[str] = AUTO) -> Profile:
    """Load a built-in profile by name, or a TOML file. `auto` takes `EDGE_CL_DEVICE`, else this machine's profile."""
    if not isinstance(device, str | os.PathLike):
        raise InputError(f"The device is {quote(device)}. Give a profile's name or the path of a .toml file.")
    name = os.fspath(device)
    if name == AUTO:
        name = os.environ.get(VARIABLE, "").strip() or AUTO
    if name == AUTO:
        name = detect()
    if name in profile_names():
        return _built_in(name)
    if name.lower().endswith(".toml"):
        return _own(Path(os.path.expanduser(name)).absolute())  # noqa: PTH111 (Path's raises on an unknown user)
    source = f" (from {VARIABLE})" if device == AUTO else ""
    raise InputError(
        f"There is no device profile {quote(name)}{source}. "
        f"Use {AUTO}, {', '.join(profile_names())}, or the path of a .toml file."
    )


@cache
def profile_names() -> tuple[str, ...]:
    """The built-in profiles."""
    files = resources.files("edge_cl.device_configs").iterdir()
    return tuple(sorted(file.name.removesuffix(".toml") for file in files if file.name.endswith(".toml")))


@cache
def detect() -> str:
    """Name the built-in profile that fits this machine."""
    # 32-bit Pi OS boots a 64-bit kernel on newer boards, so ask Python for the word size, not the kernel.
    bits = 64 if sys.maxsize > 2**32 else 32
    return profile_for(board_name(), platform.machine(), bits, total_memory())


def profile_for(board: str, machine: str, bits: int, memory: int | None) -> str:
    """Choose by word size, then by the board's name. Other small machines go by their bytes of memory."""
    if bits == 32 and machine.startswith(("arm", "aarch")):
        return "pi-32bit"
    for prefix, name in _BOARDS.items():
        if board.startswith(prefix):
            return name
    if memory is not None and memory <= 2**29:
        return "pi-zero-2w"
    if memory is not None and memory <= 2**30:
        return "pi-3"
    return "pi-4" if board or (memory is not None and memory <= 2**32) else "desktop"


def board_name() -> str:
    """What a single-board computer calls itself; empty on other machines."""
    try:
        return Path("/proc/device-tree/model").read_text(errors="replace").strip("\0 \n")
    except OSError:
        pass
    try:  # A container hides the device tree, but a Raspberry Pi's kernel repeats the name here.
        named = re.search(r"^Model\s*: (.+)", Path("/proc/cpuinfo").read_text(errors="replace"), re.MULTILINE)
    except OSError:
        return ""
    return named[1] if named else ""


def total_memory() -> int | None:
    """The machine's bytes of memory, where the system tells."""
    try:
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    except (AttributeError, ValueError, OSError):
        return None


@cache
def _built_in(name: str) -> Profile:
    text = resources.files("edge_cl.device_configs").joinpath(f"{name}.toml").read_text(encoding="utf-8")
    return _checked(name, tomllib.loads(text))


def _own(path: Path) -> Profile:
    """A user's file holds only what differs from its `base`."""
    try:
        with path.open("rb") as file:
            data = file.read(_FILE_BYTES + 1)
        if len(data) > _FILE_BYTES:
            raise ValueError(f"it is over {_FILE_BYTES:,} bytes")
        settings = tomllib.loads(decode_text(data, path.name))
    except (OSError, ValueError, RecursionError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(
            f"The device profile {path} cannot be read: {reason}. Mend it, or name another.", path=path
        ) from None
    base = settings.pop("base", AUTO)
    if base != AUTO and base not in profile_names():
        raise InputError(f"In {path}, base is {quote(base)}. Use {AUTO}, {', '.join(profile_names())}.", path=path)
    for key, value in settings.items():
        if key.endswith("_backbone") and isinstance(value, str) and "/" in value:
            settings[key] = str(path.parent / os.path.expanduser(value))  # noqa: PTH111
    defaults = _built_in(detect() if base == AUTO else base)
    return _checked(str(path), {key: getattr(defaults, key) for key in _SETTINGS} | settings)


def _checked(name: str, settings: dict[str, Any]) -> Profile:
    for key, value in settings.items():
        if key not in _SETTINGS:
            raise InputError(
                f"In {name}, {quote(key)} is not a setting. Use base, {', '.join(_SETTINGS)}.", path=Path(name)
            )
        if key in _RANGES:
            low, high = _RANGES[key]
            valid, expected = type(value) is int and low <= value <= high, f"a whole number from {low} to {high:,}"
        elif key == "runtime":
            valid, expected = value in _RUNTIMES, " or ".join(_RUNTIMES)
        else:
            valid, expected = isinstance(value, str) and bool(value.strip()), "a backbone's name or a model folder"
        if not valid:
            raise InputError(f"In {name}, {key} is {quote(value)}. Use {expected}.", path=Path(name))
    return Profile(name, **settings)
