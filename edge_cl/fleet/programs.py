"""Starts the programs of `on_flower`. Flower pins many packages, so it has an environment of its own."""

import json
import os
import socket
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import platformdirs
from filelock import FileLock

from edge_cl.errors import InputError, StateError

FLOWER = "1.42.0"  # Exactly this one, because `on_flower` speaks its wire protocol, which changes between releases.
_QUIET = {"FLWR_TELEMETRY_ENABLED": "0", "FLWR_DISABLE_UPDATE_CHECK": "1", "no_proxy": "*", "NO_PROXY": "*"}


def environment() -> Path:
    return Path(os.environ.get("EDGE_CL_FLOWER") or platformdirs.user_cache_path("edge-cl") / f"flower-{FLOWER}")


def install(note: Callable[[str], None]) -> None:
    """Make Flower's environment, unless it is there."""
    folder = environment()
    done = folder / f"edge-cl-{FLOWER}"
    if done.exists():
        return
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        note(f"Installing Flower {FLOWER} with pip, once, in {folder} (300 MB).")
        pip = [str(folder / "bin" / "python"), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        for command in ([sys.executable, "-m", "venv", str(folder)], [*pip, f"flwr=={FLOWER}"]):
            step = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
            if step.returncode:
                raise StateError(f"Flower could not be installed. Mend this, and try again:\n{step.stdout[-1000:]}")
        done.touch()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@dataclass(frozen=True)
class Program:
    """A module of `on_flower`, for one home folder. It keeps its files in `fleet/<role>` there."""

    module: str
    home: Path
    role: str
    given: dict[str, Any]

    @property
    def folder(self) -> Path:
        folder = self.home.absolute() / "fleet" / self.role
        for part in (self.home, folder.parent, folder):
            part.mkdir(0o700, parents=True, exist_ok=True)
        return folder

    def become(self) -> NoReturn:
        """Replace this process, so that signals reach Flower."""
        command, variables = self.invocation()
        os.umask(0o077)
        os.execve(command[0], command, variables)

    def ask(self) -> Any:
        command, variables = self.invocation()
        done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
        if done.returncode:
            raise StateError(done.stderr.strip())
        return json.loads(done.stdout)

    def invocation(self) -> tuple[list[str], dict[str, str]]:
        programs = environment().absolute() / "bin"
        edge_cl = [sys.executable, "-P", "-m", "edge_cl.cli", "--home", str(self.home.absolute())]
        variables = {
            "PATH": f"{programs}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
            "PYTHONPATH": os.pathsep.join(filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")])),
            "FLWR_HOME": str(self.folder / "flower"),
            "EDGE_CL_FLEET": json.dumps({"folder": str(self.folder), "command": edge_cl, **self.given}),
        }
        return [str(programs / "python"), "-P", "-m", f"on_flower.{self.module}"], {**os.environ, **variables, **_QUIET}


def link(home: Path, address: str, port: int) -> Program:
    return Program("link", home, "link", {"address": address, "port": port})


def control(home: Path, verb: str, *arguments: object) -> Any:
    """Call a method of `on_flower.control.Link`."""
    return Program("control", home, "link", {"verb": verb, "arguments": arguments}).ask()


def node(home: Path, invitation: Path, learners: list[str]) -> Program:
    try:
        invited = json.loads(invitation.read_bytes())
        address, authority, key = (str(invited[name]) for name in ("link", "authority", "key"))
    except OSError as error:
        raise InputError(f"The invitation {invitation} cannot be read: {error.strerror}.") from None
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{invitation} is no invitation. Use the file that `edge-cl fleet invite` wrote.") from None
    program = Program("node", home, "node", {"link": address, "learners": learners})
    (program.folder / "authority.pem").write_text(authority)
    (program.folder / "node.key").write_text(key)
    return program
