"""Helpers for the server's tests."""

import io
import json
import socket
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
from PIL import Image

from tests.servers import PATIENCE


def ok(response):
    assert response.is_success, response.text
    return response.json()


def refused(response, status, error="InputError"):
    """Check the status and the one shape of errors, and return the message."""
    assert response.status_code == status, response.text
    problem = response.json()
    assert problem.keys() == {"error", "message"}
    assert problem["error"] == error
    assert 0 < len(problem["message"]) < 700
    return problem["message"]


def picture(seed, size=(96, 64)):
    """Smooth blotches of colour."""
    blotches = np.random.default_rng(seed).integers(0, 256, (6, 8, 3), dtype=np.uint8)
    return Image.fromarray(blotches).resize(size, Image.Resampling.BICUBIC)


def saved(image, format="JPEG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def connect(url):
    """A bare socket, for requests that an HTTP library will not send."""
    address = urlsplit(url)
    return socket.create_connection((address.hostname, address.port), PATIENCE)


def events(response):
    """The events of an open stream."""
    return (json.loads(line.removeprefix("data: ")) for line in response.iter_lines() if line.startswith("data: "))


def peak_mebibytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024
