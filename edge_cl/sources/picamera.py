"""A Raspberry Pi camera, through picamera2."""

import os
from contextlib import closing
from threading import Event

from edge_cl.sources.base import Samples, SourceError, beats, library
from edge_cl.sources.config import WatchConfig

_SIZE = 1024, 768
_SECONDS_TO_SET_EXPOSURE = 1.0


def picamera(config: WatchConfig, stop: Event) -> Samples:
    """Give one frame at each beat."""
    os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "ERROR")
    picamera2 = library("picamera2")
    try:
        with closing(picamera2.Picamera2(int(config.place.partition(":")[2] or 0))) as camera:
            # The formats are named from the last byte to the first, so this one is RGB in memory.
            camera.configure(camera.create_still_configuration({"size": _SIZE, "format": "BGR888"}, queue=False))
            camera.start()
            stop.wait(_SECONDS_TO_SET_EXPOSURE)
            for _ in beats(config.fps, stop):
                yield camera.wait(camera.capture_array(wait=False), timeout=config.timeout)
    except (IndexError, RuntimeError, OSError) as error:
        reason = str(error) if isinstance(error, RuntimeError) else "it is not there, or does not answer"
        raise SourceError(f"The Pi camera failed: {reason}. `edge-cl doctor` checks it.") from None
