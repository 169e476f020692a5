"""What to watch, from a TOML file or the command line. No message here repeats a value, as it may be a password."""

import os
import re
import socket
import tomllib
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import SplitResult, unquote, urlsplit

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError, field_validator, model_validator

from edge_cl.backbones import CATALOGUE
from edge_cl.errors import InputError
from edge_cl.home import check_name
from edge_cl.inputs.kinds import sniff

SourceType = Literal["picamera", "usb", "url", "stream", "video", "recording", "folder", "microphone"]
Share = Annotated[float, Field(ge=0, le=1)]
Seconds = Annotated[float, Field(ge=0, le=86_400)]

_SMALLEST_CROP = 0.02
_SCHEMES: dict[str, SourceType] = {"http": "url", "https": "url", "rtsp": "stream", "rtsps": "stream"}
_DEVICES: dict[str, SourceType] = {
    r"picamera(:\d)?": "picamera",
    r"usb(:\d+)?|/dev/v.+": "usb",
    r"microphone(:.+)?": "microphone",
}
_VIDEOS = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".3gp")
_TOPIC = r"^[^+#/$\x00-\x1f]+(/[^+#/\x00-\x1f]+)*$"


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)


class Crop(_Table):
    """The part of a frame that counts, as shares of its width and height."""

    left: Share
    top: Share
    right: Share
    bottom: Share

    @model_validator(mode="before")
    @classmethod
    def _from_list(cls, value: Any) -> Any:
        if isinstance(value, list) and len(value) != len(cls.model_fields):
            raise ValueError("A crop is four numbers from 0 to 1: left, top, right, bottom")
        return dict(zip(cls.model_fields, value, strict=True)) if isinstance(value, list) else value

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if self.share < _SMALLEST_CROP:
            raise ValueError(f"Right must be at least {_SMALLEST_CROP} more than left, and bottom than top")
        return self

    @property
    def share(self) -> float:
        """The smaller of its width and height."""
        return min(self.right - self.left, self.bottom - self.top)


class _Login(_Table):
    username: str | None = None
    password: SecretStr | None = None

    def login(self, address: SplitResult) -> tuple[str, str] | None:
        """The user name and password, from their own keys or else from the address."""
        username = self.username or unquote(address.username or "")
        password = self.password.get_secret_value() if self.password else unquote(address.password or "")
        return (username, password) if username else None


class WatchConfig(_Login):
    """One source. docs/watch.md explains each key."""

    source: SecretStr
    backbone: str | None = None
    fps: float = Field(2.0, ge=0.001, le=60)
    crop: Crop | None = None
    debounce: Seconds = 1.0
    change: Share = 0.005
    black: int = Field(12, ge=0, le=255)
    frozen_after: Seconds = 0.0
    timeout: float = Field(10.0, ge=1, le=600)
    loudness: float = Field(12.0, gt=0, le=90)
    hold: Seconds = 3.0
    loop: bool = False
    verify_tls: bool = True

    @field_validator("source")
    @classmethod
    def _check_source(cls, source: SecretStr) -> SecretStr:
        if "://" in source.get_secret_value():
            _check_address(source.get_secret_value(), tuple(_SCHEMES))
        _source_type(source.get_secret_value())
        return source

    @property
    def place(self) -> str:
        """The source as it was written, which is never to be shown."""
        return self.source.get_secret_value()

    @cached_property
    def type(self) -> SourceType:
        return _source_type(self.place)

    @property
    def camera(self) -> str | None:
        """The one name of an attached camera: a USB camera's device file, or picamera:NUMBER."""
        if self.type not in ("picamera", "usb"):
            return None
        prefix = "/dev/video" if self.type == "usb" else "picamera:"
        return self.place if self.place.startswith("/") else f"{prefix}{self.place.partition(':')[2] or 0}"


class MqttConfig(_Login):
    """The broker, and where on it to publish."""

    url: SecretStr
    certificate: Path | None = None
    topic: str = Field(
        default_factory=lambda: "edge-cl/" + re.sub(r"[^\w-]", "-", socket.gethostname()), pattern=_TOPIC
    )
    discovery: bool = True
    discovery_prefix: str = Field("homeassistant", pattern=_TOPIC)

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: SecretStr) -> SecretStr:
        text = url.get_secret_value()
        text = text if "://" in text else f"mqtt://{text}"
        _check_address(text, ("mqtt", "mqtts"))
        return SecretStr(text)


class Config(_Table):
    """The sources by the name of their learner, and the broker if there is one."""

    watch: dict[str, WatchConfig] = Field(min_length=1)
    mqtt: MqttConfig | None = None

    @field_validator("watch")
    @classmethod
    def _one_watch_a_camera(cls, watches: dict[str, WatchConfig]) -> dict[str, WatchConfig]:
        """The second would never get it, and in picamera2 its attempts would stop the frames of the first."""
        owners: dict[str, str] = {}
        for name, watch in watches.items():
            if watch.camera and (owner := owners.setdefault(watch.camera, name)) != name:
                raise ValueError(f"{owner} and {name} name the same camera, which can feed only one watch")
        return watches


def read_config(path: Path) -> Config:
    """Read a TOML file. Paths in it are relative to its folder."""
    try:
        content = path.read_bytes()
        values = tomllib.loads(content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8. Save it in that encoding.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not TOML: {error}. Text needs quotes, as in source = 'picamera'.") from None
    return check_config(values, str(path), path.parent)


def check_config(values: dict[str, Any], origin: str, folder: Path) -> Config:
    """Check the keys and values, and find the files that they name."""
    watches, broker = values.get("watch"), values.get("mqtt")
    if not isinstance(watches, dict) or not watches or not all(isinstance(one, dict) for one in watches.values()):
        raise InputError(f"{origin} needs a table for each learner, such as [watch.garage] with source = 'picamera'.")
    for watch in watches.values():
        if isinstance(source := watch.get("source"), str) and source and not _remote_or_device(source):
            watch["source"] = _beside(folder.absolute(), source)
        if isinstance(backbone := watch.get("backbone"), str) and backbone and backbone not in CATALOGUE:
            watch["backbone"] = _beside(folder, backbone)
    if isinstance(broker, dict) and isinstance(broker.get("certificate"), str):
        broker["certificate"] = _beside(folder, broker["certificate"])
    try:
        return Config.model_validate(values | {"watch": {check_name(name): one for name, one in watches.items()}})
    except ValidationError as error:
        raise InputError(f"In {origin}, {explain(error)}") from None


def explain(error: ValidationError) -> str:
    """Name the first wrong key and what is wrong with it."""
    first = min(error.errors(include_input=False), key=lambda problem: problem["type"] != "extra_forbidden")
    message = "There is no such key" if first["type"] == "extra_forbidden" else first["msg"]
    return f"{'.'.join(map(str, first['loc'])) or 'crop'}: {message.removeprefix('Value error, ')}."


def _beside(folder: Path, path: str) -> str:
    return str(folder / os.path.expanduser(path))  # noqa: PTH111 (Path's raises on an unknown user)


def _remote_or_device(source: str) -> SourceType | None:
    if "://" in source:
        return _SCHEMES.get(source.partition("://")[0].lower(), "url")
    return next((kind for pattern, kind in _DEVICES.items() if re.fullmatch(pattern, source)), None)


def _source_type(source: str) -> SourceType:
    if kind := _remote_or_device(source):
        return kind
    path = Path(source)
    if not source or not path.exists():
        raise ValueError(
            "There is no such file or folder. Other sources are picamera, usb, microphone, and addresses that begin "
            "with http://, https:// or rtsp://"
        )
    content = None if path.suffix.lower() in _VIDEOS else sniff(path)
    if path.is_dir() or content == "picture":
        return "folder"
    return "recording" if content == "sound" else "video"


def _check_address(text: str, schemes: tuple[str, ...]) -> None:
    try:
        address = urlsplit(text)
        valid = address.scheme in schemes and bool(address.hostname) and address.port != 0
        # A password with / ? or # ends the host early, and part of it would be taken for the host's name.
        valid = valid and ("@" in address.netloc or "@" not in address.path + address.fragment)
    except ValueError:
        valid = False
    if not valid:
        raise ValueError(
            f"Expected an address such as {schemes[0]}://host:port, with one of {', '.join(schemes)}. "
            "A password with / ? or # needs its own key, or percent-encoding"
        )
