"""The owner's requests to a running link. Each prints its result as JSON, or ends with a message."""

import hashlib
import json
import sys
import time
from pathlib import Path
from typing import Any

import httpx
from cryptography.hazmat.primitives.serialization import PrivateFormat
from flwr.cli.build import build_fab_from_files
from flwr.common.serde import user_config_to_proto
from flwr.proto import control_pb2 as requests
from flwr.proto.fab_pb2 import Fab
from flwr.supercore.control import ControlHttpClient
from flwr.supercore.primitives.asymmetric import public_key_to_bytes

from .common import SECRET_HEADER, folder, given
from .keys import new_key, private_text

POLL_SECONDS = 1

# A run needs its code as a bundle. This one only points at the code that is installed.
_APP: dict[str, bytes | Path] = {
    "app.py": b"from on_flower.rounds import board, hub\n",
    "pyproject.toml": b"""
[project]
name = "edge-cl-fleet"
version = "1.0.0"
description = "One round of an edge-cl fleet"
license = "MIT"

[tool.flwr.app]
publisher = "edge-cl"
components = { serverapp = "app:hub", clientapp = "app:board" }
config = { learner = "", timeout = 0.0 }
""",
}


class Link:
    def __init__(self) -> None:
        self._link = json.loads((folder() / "link.json").read_text())
        self._authority = (folder() / "authority.pem").read_text()
        address = f"127.0.0.1:{self._link['port']}"
        self._client = ControlHttpClient.from_server_address(address, False, self._authority.encode(), [self])

    def intercept(self, context: Any, call_next: Any) -> httpx.Response:
        context.request.headers[SECRET_HEADER] = self._link["secret"]
        return call_next(context)

    def boards(self) -> dict[str, bool]:
        """Whether each is online."""
        return {name: node.status == "online" for name, node in self._nodes().items()}

    def invite(self, board: str) -> dict[str, str]:
        if board in self._nodes():
            sys.exit(f"There is a board {board!r} already. Choose another name, or remove that one first.")
        key = new_key()
        public_key = public_key_to_bytes(key.public_key())
        self._client.RegisterNode(requests.RegisterNodeRequest(public_key=public_key, name=board))
        link = f"{self._link['address']}:{self._link['port']}"
        return {"link": link, "authority": self._authority, "key": private_text(key, PrivateFormat.OpenSSH)}

    def remove(self, board: str) -> None:
        if (node := self._nodes().get(board)) is None:
            sys.exit(f"There is no board {board!r}. `edge-cl fleet boards` lists them.")
        self._client.UnregisterNode(requests.UnregisterNodeRequest(node_id=node.node_id))

    def round(self, learner: str, timeout: float) -> dict[str, Any]:
        app = build_fab_from_files(_APP)[0]
        config = user_config_to_proto({"learner": learner, "timeout": float(timeout)})
        fab = Fab(hash_str=hashlib.sha256(app).hexdigest(), content=app)
        run = self._client.StartRun(requests.StartRunRequest(fab=fab, override_config=config)).run_id
        while (status := self._status(run)).status != "finished":
            time.sleep(POLL_SECONDS)
        path = folder() / f"{run}.json"
        if not path.exists():
            sys.exit(f"The round failed: {status.details or status.sub_status}. The link's log says more.")
        reports = json.loads(path.read_text())
        path.unlink()
        off = {"problem": "It is off."}
        return {name: reports.get(str(node.node_id), off) for name, node in self._nodes().items()}

    def _status(self, run: int) -> Any:
        return self._client.ListRuns(requests.ListRunsRequest(run_id=run)).run_dict[run].status

    def _nodes(self) -> dict[str, Any]:
        nodes = self._client.ListNodes(requests.ListNodesRequest()).nodes_info
        return {node.name: node for node in sorted(nodes, key=lambda node: node.name) if node.status != "unregistered"}


def main() -> None:
    try:
        result = getattr(Link(), given()["verb"])(*given()["arguments"])
    except (FileNotFoundError, httpx.TransportError):
        sys.exit("No link is running on this machine and home folder. Start one with `edge-cl fleet link`.")
    except httpx.HTTPStatusError as error:
        sys.exit(f"The link refused: {error.response.text}")
    json.dump(result, sys.stdout)


if __name__ == "__main__":
    main()
