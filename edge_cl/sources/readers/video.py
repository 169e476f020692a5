"""USB cameras, RTSP streams and video files, through PyAV."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import quote

from edge_cl.sources.config import WatchConfig
from edge_cl.sources.readers.base import Block, Demand, Items, Lack, LoginError, SourceError, Whole, library

_LONGEST_SIDE = 1280
# Each of their frames stands alone, so those that nobody wants need no decoding.
_INDEPENDENT = ("rawvideo", "mjpeg")
# Opening a stream reads ahead, for seconds. That backlog comes first, all at once, and is old.
_BACKLOG_SECONDS = 0.5
_MOST_SECONDS_BEHIND = 1.0
_converting = threading.Lock()  # two watches may take the same frame, which has one converter


def video(config: WatchConfig, demand: Demand) -> Items:
    """Play a file at `fps` frames a second, or drain a live source of its pictures and its sound."""
    av = library("av")
    place, keywords = _opening(config)
    try:
        with av.open(place, timeout=config.timeout, **keywords) as container:
            if config.type == "video":
                yield from _play(container, demand)
                return
            yield from _drain(container, demand, _BACKLOG_SECONDS if config.type == "stream" else 0)
    except (av.HTTPUnauthorizedError, av.HTTPForbiddenError):
        raise LoginError from None
    except (av.FFmpegError, OSError) as error:
        # The error's own text has the address, with the password.
        checks = config.address.scheme == "rtsps" and config.verify_tls and not isinstance(error, ConnectionError)
        remedy = " If it has a certificate of its own making, set verify_tls = false for it." if checks else ""
        raise SourceError(f"The video cannot be read: {error.strerror}.{remedy}") from None
    if not demand.stop.is_set():
        raise SourceError("The camera has ended its stream.")


def _opening(config: WatchConfig) -> tuple[str, dict[str, Any]]:
    if config.type == "usb":
        if config.camera is None:
            raise SourceError("There is no such USB camera. Check its cable; the first is usb, the second usb:1.")
        return config.camera, {"format": "v4l2", "options": {"video_size": "640x480"}}
    if config.type == "stream":
        user = ":".join(quote(part, safe="") for part in config.login) + "@" if config.login else ""
        options = {"rtsp_transport": "tcp", "tls_verify": str(int(config.verify_tls))}
        return config.url.replace("://", f"://{user}", 1), {"options": options}
    # A playlist could otherwise name addresses to fetch.
    return config.place, {"options": {"protocol_whitelist": "file"}}


def _drain(container: Any, demand: Demand, backlog: float) -> Items:
    """This never waits for a watch. What it gives is the newest there is, and replaces what was not taken."""
    av = library("av")
    picture, sound = (next(iter(found), None) for found in (container.streams.video, container.streams.audio))
    if picture is None:
        yield Lack("picture", "The stream has no pictures. Check its address.")
    if sound is None:
        yield Lack("sound", "The stream has no sound. Turn on the camera's microphone, or check the address.")
    skippable = picture is not None and picture.codec_context.name in _INDEPENDENT
    mono = av.AudioResampler("flt", "mono")
    fresh = time.monotonic() + backlog
    for packet in keeping_up(container.demux(), picture):
        if demand.stop.is_set():
            return
        with suppress(av.InvalidDataError):  # the next key frame mends a damaged packet
            if packet.stream is sound and "sound" in demand.kinds:
                for block in (block for frame in packet.decode() for block in mono.resample(frame)):
                    yield Block(block.to_ndarray()[0], block.sample_rate)
            elif packet.stream is picture and (demand.is_due() if skippable else "picture" in demand.kinds):
                for frame in packet.decode():
                    if time.monotonic() >= fresh:
                        yield Whole("picture", partial(_upright, frame))


def keeping_up(packets: Iterable[Any], picture: Any) -> Iterator[Any]:
    """Skip to the next key frame whenever decoding has fallen behind, or a slow board's picture would age for ever.

    Only the time spent on packets counts, not the wait for them, since a camera's clock may run slow.
    """
    behind, before, is_skipping = 0.0, 0.0, False
    for packet in packets:
        if packet.stream is picture and packet.dts is not None:
            moment = float(packet.dts * packet.time_base)
            behind, before = max(0.0, behind - abs(moment - before)), moment
            is_skipping = not packet.is_keyframe and (is_skipping or behind > _MOST_SECONDS_BEHIND)
            if is_skipping:
                continue
        began = time.monotonic()
        yield packet
        behind += time.monotonic() - began


def _play(container: Any, demand: Demand) -> Items:
    if not container.streams.video:
        raise SourceError("The source holds no video. Check what it is.")
    began, first, due = time.monotonic(), None, 0.0
    for frame in container.decode(container.streams.video[0]):
        now = time.monotonic() - began
        if frame.time is not None:
            first = frame.time if first is None else first
            now = frame.time - first
        if now >= due:
            due = now + 0.999 / demand.fps
            if demand.stop.wait(max(0.0, began + now - time.monotonic())):
                return
            yield Whole("picture", _upright(frame))


def _upright(frame: Any) -> Any:
    scale = min(1.0, _LONGEST_SIDE / max(frame.width, frame.height))
    with _converting:
        image = frame.to_image(width=round(frame.width * scale), height=round(frame.height * scale))
    degrees = getattr(frame, "rotation", 0)  # phones store their videos sideways
    return image.rotate(degrees, expand=True) if degrees else image
