"""The app's process. `deploy/start-app.sh` runs it, and the repository's config.yaml says where the Supervisor is."""

import json
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from fastapi import APIRouter

from edge_cl import devices
from edge_cl.errors import EdgeCLError
from edge_cl.home import Home
from edge_cl.server.gate import Access
from edge_cl.server.home_assistant.choices import Choices
from edge_cl.server.home_assistant.routes import make_router
from edge_cl.server.home_assistant.supervisor import Supervisor
from edge_cl.server.run import Options, run
from edge_cl.server.service import Service
from edge_cl.server.watching import Watching


def main(options_file: str, supervisor_url: str, supervisor_address: str, host: str, port: str) -> None:
    options = json.loads(Path(options_file).read_bytes())
    os.environ[devices.VARIABLE] = options.get("device", devices.AUTO)

    def started(_: str) -> None:
        sys.stderr.write(f"edge-cl is ready, with the profile {devices.load_profile().name}. Open its page.\n")

    with closing(Supervisor(supervisor_url, os.environ["SUPERVISOR_TOKEN"])) as supervisor:
        listening = Options(host, int(port), Access(ingress=supervisor_address))
        run(Home(None), listening, started, partial(_cameras, supervisor, options))


@contextmanager
def _cameras(
    supervisor: Supervisor, options: dict[str, Any], service: Service, watching: Watching
) -> Iterator[APIRouter]:
    choices = Choices(service.home.folder, options, supervisor, watching.provide)
    stop = threading.Event()
    follower = threading.Thread(target=choices.follow_broker, args=[stop], name="broker")
    follower.start()
    try:
        yield make_router(service, supervisor, choices)
    finally:
        stop.set()
        follower.join()


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except EdgeCLError as error:
        sys.exit(f"Error: {error}")
