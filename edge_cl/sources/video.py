"""USB cameras, RTSP streams and video files, through PyAV."""

import time
from collections.abc import Iterator
from threading import Event
from typing import Any
from urllib.parse import quote, urlsplit

from edge_cl.sources.base import Samples, SourceError, library
from edge_cl.sources.config import WatchConfig

_LONGEST_SIDE = 1280
# Each of their frames stands alone, so those between two beats need no decoding.
_INDEPENDENT = ("rawvideo", "mjpeg")


def video(config: WatchConfig, stop: Event) -> Samples:
    """Give `fps` frames a second. A live source is drained all the time, so that no frame is stale."""
    av = library("av")
    place, keywords = _opening(config)
    is_file = config.type == "video"
    try:
        with av.open(place, timeout=config.timeout, **keywords) as container:
            if not container.streams.video:
                raise SourceError("The source holds no video. Check what it is.")
            yield from _frames(container, config.fps, is_file, stop)
    except (av.FFmpegError, OSError) as error:
        # The error's own text has the address, with the password.
        raise SourceError(f"The video cannot be read: {error.strerror}.") from None
    if not (is_file or stop.is_set()):
        raise SourceError("The camera has ended its stream.")


def _opening(config: WatchConfig) -> tuple[str, dict[str, Any]]:
    place = config.place
    if config.type == "usb":
        return str(config.camera), {"format": "v4l2", "options": {"video_size": "640x480"}}
    if config.type == "stream":
        address = urlsplit(place)
        if login := config.login(address):
            user = ":".join(quote(part, safe="") for part in login)
            place = address._replace(netloc=f"{user}@{address.netloc.rpartition('@')[2]}").geturl()
        return place, {"options": {"rtsp_transport": "tcp"}}
    # A playlist could otherwise name addresses to fetch.
    return place, {"options": {"protocol_whitelist": "file"}}


def _frames(container: Any, fps: float, is_file: bool, stop: Event) -> Iterator[Any]:
    stream = container.streams.video[0]
    skippable = not is_file and stream.codec_context.name in _INDEPENDENT
    began, first, due = time.monotonic(), None, 0.0
    for packet in container.demux(stream):
        if stop.is_set():
            return
        if skippable and time.monotonic() - began < due:
            continue
        for frame in packet.decode():
            now = time.monotonic() - began
            if is_file and frame.time is not None:
                first = frame.time if first is None else first
                now = frame.time - first
            if now >= due:
                due = now + 0.999 / fps
                if stop.wait(max(0.0, began + now - time.monotonic())):
                    return
                yield _upright(frame)


def _upright(frame: Any) -> Any:
    scale = min(1.0, _LONGEST_SIDE / max(frame.width, frame.height))
    image = frame.to_image(width=round(frame.width * scale), height=round(frame.height * scale))
    degrees = getattr(frame, "rotation", 0)  # phones store their videos sideways
    return image.rotate(degrees, expand=True) if degrees else image
