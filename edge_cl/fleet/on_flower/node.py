"""Flower's SuperNode, which runs no code but the fleet's, and waits for its place after a power cut."""

import sys
import time
from collections.abc import Callable
from typing import Any

import httpx
from flwr.common.constant import HEARTBEAT_DEFAULT_INTERVAL, HEARTBEAT_PATIENCE
from flwr.supercore.corestate import in_memory_corestate
from flwr.supercore.error import ApiErrorCode, FlowerError
from flwr.supercore.run import RunNotRunningException
from flwr.supernode import start_client_internal
from flwr.supernode.cli import flower_supernode
from flwr.supernode.fleet_http_client import FleetHttpClient

from .common import folder, given, is_our_bundle

RETRY_SECONDS = 3
# Flower starts a process for each message, and disowns it unless it reports within 30 s. A busy board takes longer.
START_SECONDS = 150


def _refusing_other_code(pull: Callable[..., Any]) -> Callable[..., Any]:
    """A node would else run whatever the link sends, and the link, not the board, would decide what leaves it."""

    def pull_checked(*, get_fab: Callable[[str, int], Any], **rest: Any) -> Any:
        def get_checked(fab_hash: str, run_id: int) -> Any:
            fab = get_fab(fab_hash, run_id)
            if not is_our_bundle(fab.content):
                sys.stderr.write(f"Run {run_id} is refused: its code is not that of an edge-cl fleet.\n")
                raise RunNotRunningException
            return fab

        return pull(get_fab=get_checked, **rest)

    return pull_checked


def _waiting_for_its_place(activate: Callable[..., Any]) -> Callable[..., Any]:
    """The link takes a node that was killed for online, and refuses it, until it has missed its heartbeats."""

    def activate_patiently(*arguments: Any) -> Any:
        for _ in range(HEARTBEAT_PATIENCE * HEARTBEAT_DEFAULT_INTERVAL // RETRY_SECONDS + 1):
            try:
                return activate(*arguments)
            except httpx.HTTPStatusError as error:
                cause = FlowerError.from_json(error.response.text)
                if cause is None or cause.code != ApiErrorCode.FLEET_NODE_ACTIVATION_FAILED:
                    raise
            sys.stderr.write("The link refuses this node: it was online a moment ago, or was removed. Trying again.\n")
            time.sleep(RETRY_SECONDS)
        return activate(*arguments)

    return activate_patiently


def main() -> None:
    in_memory_corestate.HEARTBEAT_DEFAULT_INTERVAL = START_SECONDS
    start_client_internal._pull_and_store_message = _refusing_other_code(start_client_internal._pull_and_store_message)
    FleetHttpClient.ActivateNode = _waiting_for_its_place(FleetHttpClient.ActivateNode)
    sys.argv[1:] = [
        f"--superlink={given()['link']}",
        f"--root-certificates={folder() / 'authority.pem'}",
        f"--auth-supernode-private-key={folder() / 'node.key'}",
        "--host=127.0.0.1",
        f"--port={given()['port']}",
    ]
    flower_supernode()


if __name__ == "__main__":
    main()
