"""A Raspberry Pi camera, through picamera2."""

import os
from contextlib import closing
from threading import Event
from typing import Any

from edge_cl.sources.base import Samples, SourceError, beats, library
from edge_cl.sources.config import WatchConfig

_SIZE = 1024, 768
_SECONDS_TO_SET_EXPOSURE = 1.0


def picamera(config: WatchConfig, stop: Event) -> Samples:
    """Give one frame at each beat."""
    os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "ERROR")
    cameras, number = library("picamera2").Picamera2, int(config.place.partition(":")[2] or 0)
    try:
        if number >= len(cameras.global_camera_info()):
            raise RuntimeError("it is not there")
        with closing(_open(cameras, number)) as camera:
            # The formats are named from the last byte to the first, so this one is RGB in memory.
            camera.configure(camera.create_still_configuration({"size": _SIZE, "format": "BGR888"}, queue=False))
            camera.start()
            stop.wait(_SECONDS_TO_SET_EXPOSURE)
            for _ in beats(config.fps, stop):
                try:
                    yield camera.wait(camera.capture_array(wait=False), timeout=config.timeout)
                except TimeoutError:
                    camera.cancel_all_and_flush()  # which picamera2 asks for before such a camera is closed
                    raise
    except (RuntimeError, OSError) as error:
        reason = str(error).rstrip(".") if isinstance(error, RuntimeError) else "it does not answer"
        raise SourceError(f"The Pi camera failed: {reason}. `edge-cl doctor` checks it.") from None


def _open(cameras: Any, number: int) -> Any:
    """A `Picamera2` that fails to start keeps its pipe open, and a watch tries again for ever."""
    camera = cameras.__new__(cameras)
    try:
        camera.__init__(number)
    except RuntimeError:
        camera.close()  # which does nothing unless it got as far as taking the camera
        if not camera.notifymeread.closed:
            camera.notifymeread.close()
            os.close(camera.notifyme_w)
        raise RuntimeError("it cannot be opened; another program may be using it") from None
    return camera
