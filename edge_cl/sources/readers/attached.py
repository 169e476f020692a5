"""A microphone or a Raspberry Pi camera, each held by a process of its own.

PortAudio and libcamera list their devices once in a process, and cannot start afresh without harm to the devices that
work. A new process sees what has been plugged in since, leaks nothing when it fails, and can be ended when it hangs.
"""

import json
import math
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from edge_cl.errors import InputError
from edge_cl.sources.config import WatchConfig
from edge_cl.sources.readers.base import INSTALLS, Block, Demand, Items, SourceError, Whole

# A slow board takes this long to import picamera2 and list the camera's modes.
_START_SECONDS = 20
_FAILURES = {
    "microphone": ("sounddevice", "The microphone failed: {}. `python -m sounddevice` lists them."),
    "picamera": ("picamera2", "The Pi camera failed: {}. `edge-cl doctor` checks it."),
}


def microphone(config: WatchConfig, demand: Demand) -> Items:
    with _capturing(config, demand.stop) as read:
        while True:
            about, content = read(b"")
            yield Block(np.frombuffer(content, np.float32), about["rate"])


def picamera(config: WatchConfig, demand: Demand) -> Items:
    with _capturing(config, demand.stop) as read:
        for _ in demand.beats():
            about, content = read(b"\n")
            yield Whole("picture", np.frombuffer(content, np.uint8).reshape(about["shape"]))


@contextmanager
def _capturing(config: WatchConfig, stop: threading.Event) -> Iterator[Callable[[bytes], tuple[Any, bytes]]]:
    """Run `capture.py`, and give the function that sends it a request and reads its next record."""
    command = [sys.executable, "-P", str(Path(__file__).with_name("capture.py")), config.type, config.device]
    package, failure = _FAILURES[config.type]
    deadline, patience = math.inf, config.timeout + _START_SECONDS

    def read(request: bytes) -> tuple[Any, bytes]:
        nonlocal deadline, patience
        assert child.stdin
        assert child.stdout
        deadline, patience = time.monotonic() + patience, config.timeout
        with suppress(OSError):  # it has ended, and its last record says why
            os.write(child.stdin.fileno(), request)
        about = json.loads(child.stdout.readline() or '{"size": 0, "error": "it does not answer"}')
        content, deadline = child.stdout.read(about["size"]), math.inf
        if "missing" in about:
            raise InputError(INSTALLS[package])
        if "error" in about or len(content) < about["size"]:
            raise SourceError(failure.format(about.get("error", "it has stopped")))
        return about, content

    def supervise() -> None:
        while not stop.wait(0.5) and child.poll() is None and time.monotonic() < deadline:
            pass
        child.kill()

    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        threading.Thread(target=supervise, name=config.type, daemon=True).start()
        try:
            yield read
        finally:
            child.kill()
