"""A real `edge-cl serve` in a process of its own, for the tests of any part."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

from edge_cl.home import Home

PATIENCE = 120
COMMAND = [sys.executable, "-m", "edge_cl.cli"]


def wait_for(condition, what):
    """Return the first true result of `condition()`."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


@dataclass
class Served:
    url: str
    home: Path
    process: subprocess.Popen
    log: Path
    """Everything that the server has printed."""


@contextmanager
def serve(home, *options, env=None, command=COMMAND):
    """Run `edge-cl serve OPTIONS` on a free loopback port until the block ends."""
    environment = {**os.environ, "EDGE_CL_HOME": str(home), **(env or {})}
    with tempfile.NamedTemporaryFile(suffix=".log") as output:
        log = Path(output.name)
        arguments = [*command, "serve", "--port", "0", *map(str, options)]
        process = subprocess.Popen(arguments, env=environment, stdout=output, stderr=output)

        def answering():
            assert process.poll() is None, f"the server ended: {log.read_text()}"
            with suppress(httpx.TransportError):
                server = Home(home).server()
                return server and httpx.get(f"{server.url}/healthz", verify=False, trust_env=False) and server.url

        try:
            yield Served(wait_for(answering, "the server to start"), Path(home), process, log)
        finally:
            process.terminate()
            try:
                process.wait(PATIENCE)
            finally:
                process.kill()
