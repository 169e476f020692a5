"""The program that holds a microphone or a Pi camera for `attached.py`: capture.py microphone|picamera DEVICE.

It writes records: a line of JSON, and then as many bytes as its `size` says. It imports nothing of edge-cl, so that it
stays small, and it ends when its reader has gone.
"""

import json
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

_Records = Iterator[tuple[dict[str, Any], bytes]]

_WIDTH = 1024
_SECONDS_TO_SET_EXPOSURE = 1.0
_CONTINUOUS_AUTOFOCUS = 2


class _DeviceError(Exception):
    pass


def microphone(name: str) -> _Records:
    """Listen at the device's own rate, as many take no other."""
    import sounddevice

    device = int(name) if name.isdigit() else name or None
    try:
        with sounddevice.RawInputStream(device=device, channels=1, dtype="float32", latency=1.0) as stream:
            rate = round(stream.samplerate)
            while True:
                yield {"rate": rate}, bytes(stream.read(rate // 10)[0])
    except (sounddevice.PortAudioError, ValueError) as error:
        raise _DeviceError(error) from None


def picamera(number: str) -> _Records:
    """Take one picture for each line of input."""
    os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "ERROR")
    from picamera2 import Picamera2

    if int(number or 0) >= len(Picamera2.global_camera_info()):
        raise _DeviceError("it is not there")
    try:
        camera = Picamera2(int(number or 0))
    except RuntimeError:
        raise _DeviceError("it cannot be opened; another program may be using it") from None
    with closing(camera):
        camera.configure(_configuration(camera))
        camera.start()
        time.sleep(_SECONDS_TO_SET_EXPOSURE)
        for _ in sys.stdin.buffer:
            pixels = camera.capture_array()
            yield {"shape": pixels.shape}, pixels.tobytes()


def _configuration(camera: Any) -> Any:
    """Left to itself, picamera2 takes the fastest mode that is large enough, which may see only the middle."""
    width, height = camera.sensor_resolution
    # The formats are named from the last byte to the first, so this one is RGB in memory.
    main = {"size": (_WIDTH, 2 * round(_WIDTH * height / width / 2)), "format": "BGR888"}
    wanted: dict[str, Any] = {"queue": False}
    if modes := [mode for mode in camera.sensor_modes if "crop_limits" in mode]:
        widest = min(
            modes,
            key=lambda mode: (-mode["crop_limits"][2] * mode["crop_limits"][3], mode["size"][0] < _WIDTH, mode["size"]),
        )
        wanted["raw"] = {"size": widest["size"], "format": str(widest["format"])}
    if "AfMode" in camera.camera_controls:
        wanted["controls"] = {"AfMode": _CONTINUOUS_AUTOFOCUS}
    return camera.create_still_configuration(main, **wanted)


def _reporting(records: _Records) -> _Records:
    try:
        yield from records
    except ImportError:
        yield {"missing": True}, b""
    except (_DeviceError, RuntimeError, OSError, ValueError) as error:
        yield {"error": str(error).partition("\n")[0].rstrip(".:")}, b""


def _main(program: str, device: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the reader, which then ends this process
    with suppress(BrokenPipeError), os.fdopen(os.dup(1), "wb") as output:
        os.dup2(2, 1)  # what a library prints must not get among the records
        for about, content in _reporting({"microphone": microphone, "picamera": picamera}[program](device)):
            output.write(json.dumps(about | {"size": len(content)}).encode() + b"\n" + content)
            output.flush()


if __name__ == "__main__":
    _main(*sys.argv[1:])
