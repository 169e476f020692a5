"""A small fleet on this machine, made of the very commands that a real one is."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self, TypeVar

import numpy as np

from edge_cl.client import Client
from edge_cl.errors import StateError
from edge_cl.fleet import programs
from edge_cl.home import Home

T = TypeVar("T")

PATIENCE_SECONDS = 300
STOP_SECONDS = 20
# Degrees and percent of humidity: each board has seen two kinds of weather.
WEATHER = {
    "north": {"frost": (-6, 70), "fog": (6, 97)},
    "coast": {"mild": (17, 60), "muggy": (29, 90)},
    "desert": {"heat": (39, 12), "cool night": (9, 25)},
}


class LocalFleet:
    """A link and boards on loopback, each with a home folder in `folder`. Leaving the block stops them all."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.hub, self.port = folder, folder / "hub", programs.free_port()
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(*(name for name in self.processes if name != "link"))  # Nodes take their leave of the link.
        self.stop(*self.processes)

    def start_link(self) -> None:
        self._start("link", self.hub, "fleet", "link", "--port", str(self.port))
        self.wait_for(lambda: (self.hub / "fleet" / "link" / "link.db").exists())
        self.wait_for(lambda: self.online() is not None)

    def start_server(self, board: str) -> str:
        """Return its URL."""
        self._start(f"{board} server", self.folder / board, "serve", "--port", "0")
        return self.wait_for(Home(self.folder / board).server).url

    def start_node(self, board: str, *learners: str) -> None:
        invitation = self.folder / f"{board}.json"
        if not invitation.exists():
            invitation.write_text(json.dumps(programs.control(self.hub, "invite", board)))
        self._start(f"{board} node", self.folder / board, "fleet", "node", str(invitation), *learners)

    def online(self) -> set[str] | None:
        """None while the link does not answer."""
        with suppress(StateError):
            return {board for board, online in programs.control(self.hub, "boards").items() if online}
        return None

    def wait_for_nodes(self, boards: Iterable[str]) -> None:
        self.wait_for(lambda: set(boards) <= (self.online() or set()), seconds=2)

    def round(self, learner: str) -> dict[str, Any]:
        return programs.control(self.hub, "round", learner, PATIENCE_SECONDS)

    def stop(self, *names: str) -> None:
        stopping = [self.processes.pop(name) for name in names]
        for process in stopping:
            process.terminate()
        for process in stopping:
            with suppress(subprocess.TimeoutExpired):
                process.wait(STOP_SECONDS)
            process.kill()
            process.wait()

    def log(self, name: str) -> str:
        return (self.folder / f"{name}.log").read_text(errors="replace")

    def wait_for(self, condition: Callable[[], T | None], seconds: float = 0.2) -> T:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (result := condition()):
            for name, process in self.processes.items():
                if process.poll() is not None:
                    raise StateError(f"The {name} has ended:\n{self.log(name)[-2000:]}")
            if time.monotonic() > deadline:
                raise StateError(f"The fleet did not start within {PATIENCE_SECONDS} seconds.")
            time.sleep(seconds)
        return result

    def _start(self, name: str, home: Path, *arguments: str) -> None:
        with (self.folder / f"{name}.log").open("ab") as log:
            command = [sys.executable, "-m", "edge_cl.cli", "--home", str(home), *arguments]
            self.processes[name] = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)


def run_demo(note: Callable[[str], None]) -> dict[str, Any]:
    """Return the round's report, and each board's labels before and after."""
    random = np.random.default_rng(0)
    with TemporaryDirectory() as folder, LocalFleet(Path(folder)) as fleet, ExitStack() as clients:
        note("Starting a link.")
        fleet.start_link()
        learners = {}
        for board, weather in WEATHER.items():
            note(f"Starting the board {board}, and teaching it {' and '.join(weather)} from made-up readings.")
            url = fleet.start_server(board)
            learners[board] = clients.enter_context(Client(url, "weather", backbone="table"))
            for label, usual in weather.items():
                readings = random.normal(usual, 2, (20, 2)).tolist()
                learners[board].learn_many(({"degrees": heat, "humidity": damp}, label) for heat, damp in readings)
            fleet.start_node(board, "weather")
        before = {board: list(learner.labels) for board, learner in learners.items()}
        fleet.wait_for_nodes(WEATHER)
        note("Running a round.")
        reports = fleet.round("weather")
        return {
            "round": reports,
            "before": before,
            "after": {board: list(one.labels) for board, one in learners.items()},
        }
