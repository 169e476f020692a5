"""What to watch, from a TOML file or the command line. No message here repeats a value, as it may be a password."""

import os
import re
import tomllib
from collections.abc import Hashable
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import SplitResult, unquote, urlsplit

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError, field_validator, model_validator

from edge_cl import limits
from edge_cl.backbones import CATALOGUE
from edge_cl.charsets import decode_text
from edge_cl.errors import InputError
from edge_cl.home import check_name
from edge_cl.kinds.files import sniff
from edge_cl.regions import Box, check_crop, check_regions
from edge_cl.types import Kind

SourceType = Literal["picamera", "usb", "url", "stream", "video", "recording", "folder", "microphone", "topic"]
Seconds = Annotated[float, Field(ge=0, le=86_400)]

_SCHEMES: dict[str, SourceType] = {
    "http": "url", "https": "url", "rtsp": "stream", "rtsps": "stream", "mqtt": "topic", "mqtts": "topic",
}  # fmt: skip
_DEVICES: dict[str, SourceType] = {
    r"picamera(:\d)?": "picamera",
    r"usb(:\d+)?|/dev/v.+": "usb",
    r"microphone(:.+)?": "microphone",
}
_KINDS: dict[SourceType, tuple[Kind, ...]] = {
    "stream": ("picture", "sound"),
    "folder": ("picture", "sound"),
    "microphone": ("sound",),
    "recording": ("sound",),
    "topic": ("row", "motion", "picture"),
}
_VIDEOS = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".3gp")
_TOPIC = r"^[^+#/$\x00-\x1f]+(/[^+#/\x00-\x1f]+)*$"
_QUOTED_OR_SPACE = re.compile(r"""("(?:\\.|[^"\\\n])*"|'[^'\n]*')|[^\S\r\n]""")
_VIDEO_NODES = Path("/sys/class/video4linux")


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)


class Peer(_Table):
    """A camera or broker that may want a login."""

    username: str | None = None
    password: SecretStr | None = None
    certificate: Path | None = None

    @property
    def place(self) -> str:
        """Where it is, as that was written, which is never to be shown."""
        raise NotImplementedError

    @property
    def address(self) -> SplitResult:
        return urlsplit(self.place if "://" in self.place else "")

    @property
    def login(self) -> tuple[str, str] | None:
        """The user name and password, from their own keys or else from the address."""
        username = self.username or unquote(self.address.username or "")
        password = self.password.get_secret_value() if self.password else unquote(self.address.password or "")
        return (username, password) if username else None


class WatchConfig(Peer):
    """One watch. docs/watch.md explains each key."""

    source: SecretStr
    token: SecretStr | None = None
    kind: Kind | None = None
    backbone: str | None = None
    task: Literal["classify", "regress"] | None = None
    period: float | None = Field(None, gt=0)
    fps: float = Field(2.0, ge=0.001, le=60)
    crop: Box | None = None
    regions: dict[str, Box] = {}
    unit: str | None = Field(None, min_length=1, max_length=limits.NAME_CHARACTERS)
    usual: str | None = Field(None, max_length=limits.LABEL_CHARACTERS)
    debounce: Seconds = 1.0
    hold: Seconds | None = None
    change: float = Field(0.005, ge=0, le=1)
    black: int = Field(12, ge=0, le=255)
    frozen_after: Seconds | None = None
    timeout: float = Field(10.0, ge=1, le=600)
    loudness: float = Field(12.0, gt=0, le=90)
    columns: list[str] | None = Field(None, min_length=1)
    stale_after: Seconds = 300.0
    window: int = Field(100, ge=4, le=10_000)
    loop: bool = False
    verify_tls: bool = True

    @field_validator("crop", "regions", mode="before")
    @classmethod
    def _check_boxes(cls, value: object, info: Any) -> object:
        try:
            return (check_crop if info.field_name == "crop" else check_regions)("It", value)
        except InputError as error:
            raise ValueError(str(error).rstrip(".")) from None

    @field_validator("token")
    @classmethod
    def _check_token(cls, token: SecretStr) -> SecretStr:
        if not re.fullmatch("[!-~]+", token.get_secret_value()):
            raise ValueError("Give only the token itself, with no spaces")
        return token

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if "://" in self.place:
            _check_address(self.place, tuple(_SCHEMES))
        if self.type == "topic" and not (re.fullmatch(r"[^+#\0]+", self.topic) and "#" not in self.place):
            raise ValueError("Name one topic, without + or #, as in mqtt://broker/sensors/hall")
        if self.kind not in (None, *self.kinds):
            raise ValueError(f"The kind of this source can only be {' or '.join(self.kinds)}")
        if self.period and self.task != "regress":
            raise ValueError("Only a number has a period. Add task = 'regress'")
        if self.certificate and self.type != "topic":
            raise ValueError("Only an mqtts:// source takes a certificate. For a camera, see verify_tls")
        return self

    @property
    def place(self) -> str:
        return self.source.get_secret_value()

    @property
    def url(self) -> str:
        """The address without its login."""
        return self.address._replace(netloc=self.address.netloc.rpartition("@")[2]).geturl()

    @property
    def topic(self) -> str:
        return unquote(self.address.path.removeprefix("/"))

    @property
    def device(self) -> str:
        """The number or name after the colon."""
        return self.place.partition(":")[2]

    @property
    def layout(self) -> dict[str, Any]:
        """Of `crop` and `regions`, those that were given."""
        return {key: getattr(self, key) for key in ("crop", "regions") if key in self.model_fields_set}

    @cached_property
    def type(self) -> SourceType:
        if found := _remote_or_device(self.place):
            return found
        path = Path(self.place)
        if path.suffix.lower() in _VIDEOS and not path.is_dir():
            return "video"
        content = sniff(path)
        return "recording" if content == "sound" else "video" if path.is_file() and content is None else "folder"

    @property
    def kinds(self) -> tuple[Kind, ...]:
        """What the source can give, the usual kind first."""
        return _KINDS.get(self.type, ("picture",))

    @property
    def camera(self) -> str | None:
        """A USB camera's device file, or None while it is not plugged in."""
        if self.place.startswith("/"):
            return os.path.realpath(self.place)
        # Each camera has a second node for metadata, and a Pi has many for its own codecs.
        nodes = sorted(_VIDEO_NODES.glob("video*"), key=lambda node: int(node.name.removeprefix("video")))
        usb = [node for node in nodes if "/usb" in str(node.resolve()) and (node / "index").read_text().strip() == "0"]
        number = int(self.device or 0)
        return f"/dev/{usb[number].name}" if number < len(usb) else None

    @property
    def source_key(self) -> Hashable:
        """The same for watches that can share one open source."""
        if self.type in ("usb", "picamera"):
            return self.type, (self.type == "usb" and self.camera) or int(self.device or 0)
        return self.url or self.place, self.login, self.token, self.verify_tls, self.certificate, self.loop


class MqttConfig(Peer):
    """The broker, and where on it to publish."""

    url: SecretStr
    topic: str | None = Field(None, pattern=_TOPIC)
    discovery: bool = True
    discovery_prefix: str = Field("homeassistant", pattern=_TOPIC)

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: SecretStr) -> SecretStr:
        text = url.get_secret_value()
        text = text if "://" in text else f"mqtt://{text}"
        _check_address(text, ("mqtt", "mqtts"))
        return SecretStr(text)

    @property
    def place(self) -> str:
        return self.url.get_secret_value()


class Config(_Table):
    """The watches by the name of their learner, and the broker if there is one."""

    watch: dict[str, WatchConfig] = {}
    mqtt: MqttConfig | None = None


def read_config(path: Path) -> Config:
    """Read a TOML file. Paths in it are relative to its folder."""
    try:
        text = decode_text(path.read_bytes(), str(path))
        # Text that is pasted from a web page has no-break spaces. Between quotes they may be part of a password.
        values = tomllib.loads(_QUOTED_OR_SPACE.sub(lambda found: found[1] or " ", text))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not TOML: {error}. Text needs straight quotes: source = 'picamera'.") from None
    config = check_config(values, str(path), path.parent)
    # Unlike an option that is left out, a crop that is taken out of a file is meant to go.
    stated = {
        name: one.model_copy(update={"crop": one.crop, "regions": one.regions}) for name, one in config.watch.items()
    }
    return config.model_copy(update={"watch": stated})


def check_config(values: dict[str, Any], origin: str, folder: Path) -> Config:
    """Check the keys and values, and find the files that they name. Their paths in `values` become absolute."""
    watches = values.get("watch", {})
    is_tables = isinstance(watches, dict) and all(isinstance(one, dict) for one in watches.values())
    if not is_tables or not (watches or values.get("mqtt")):
        raise InputError(f"{origin} needs a table for each learner, such as [watch.garage] with source = 'picamera'.")
    values["watch"] = watches = {check_name(name): one for name, one in watches.items()}
    for name, watch in watches.items():
        if isinstance(source := watch.get("source"), str) and not _remote_or_device(source):
            watch["source"] = _beside(folder, source)
            if not (source and os.path.exists(watch["source"])):  # noqa: PTH110 (Path's raises on a long name)
                raise InputError(
                    f"In {origin}, watch.{name}.source: There is no such file or folder. Other sources are picamera, "
                    "usb, microphone, and addresses that begin with http://, https://, rtsp:// or mqtt://."
                )
        if isinstance(backbone := watch.get("backbone"), str) and backbone and backbone not in CATALOGUE:
            watch["backbone"] = _beside(folder, backbone)
    for peer in [values.get("mqtt"), *watches.values()]:
        if isinstance(peer, dict) and isinstance(peer.get("certificate"), str):
            peer["certificate"] = _beside(folder, peer["certificate"])
    return parse_config(values, origin)


def parse_config(values: object, origin: str) -> Config:
    """Check the keys and values alone. A file or folder that is not there is then an outage, not an error."""
    try:
        return Config.model_validate(values)
    except ValidationError as error:
        first = min(error.errors(include_input=False), key=lambda problem: problem["type"] != "extra_forbidden")
        message = "There is no such key" if first["type"] == "extra_forbidden" else first["msg"]
        where = ".".join(map(str, first["loc"]))
        raise InputError(f"In {origin}, {where}: {message.removeprefix('Value error, ')}.") from None


def _beside(folder: Path, path: str) -> str:
    return str(folder.absolute() / os.path.expanduser(path))  # noqa: PTH111 (Path's raises on an unknown user)


def _remote_or_device(source: str) -> SourceType | None:
    if "://" in source:
        return _SCHEMES.get(source.partition("://")[0].lower(), "url")
    return next((kind for pattern, kind in _DEVICES.items() if re.fullmatch(pattern, source)), None)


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
