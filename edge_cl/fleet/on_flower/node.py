"""A board's node. It speaks Flower's Fleet API, and answers each message with the code that is installed here.

Flower's own SuperNode would fetch and run whatever code the link names, so that the link, and not the board, would
decide what leaves it. It also needs three processes, and gives up for good after one handshake that timed out.
"""

import signal
import sys
import threading
import time
from contextlib import suppress
from typing import Any

import httpx
from cryptography.hazmat.primitives.serialization import load_ssh_private_key
from flwr.app import Context, Message, RecordDict
from flwr.app.message import remove_content_from_message
from flwr.common.serde import message_from_proto, message_to_proto, run_from_proto
from flwr.proto import fleet_pb2 as requests
from flwr.proto.heartbeat_pb2 import SendNodeHeartbeatRequest
from flwr.proto.node_pb2 import Node
from flwr.proto.run_pb2 import GetRunRequest
from flwr.supercore.inflatable import inflatable_protobuf_utils as transfer
from flwr.supercore.inflatable.inflatable_object import get_all_nested_objects, get_object_tree
from flwr.supercore.inflatable.inflatable_utils import pull_and_inflate_object_from_tree, push_objects
from flwr.supercore.interceptors import RuntimeVersionHttpInterceptor
from flwr.supercore.primitives.asymmetric import public_key_to_bytes
from flwr.supercore.retry import RetryInvoker, constant
from flwr.supernode.fleet_http_client import FleetHttpClient
from flwr.supernode.node_auth_http_interceptor import NodeAuthHttpInterceptor

from .common import folder, given
from .rounds import board

POLL_SECONDS = 3
# The link takes a node for off once it has heard nothing for twice this long.
HEARTBEAT_SECONDS = 30
REFUSED = "The link refuses this node: it was online a moment ago, it was removed, or its clock is wrong. Trying again."


class Board:
    """Every request waits, for as long as it takes, until the link can be reached."""

    def __init__(self) -> None:
        key: Any = load_ssh_private_key((folder() / "node.key").read_bytes(), None)
        self._public_key = public_key_to_bytes(key.public_key())
        self._node: Node | None = None
        self._said = ""
        self.stopping = threading.Event()
        waiting = RetryInvoker(
            lambda: constant(POLL_SECONDS),
            httpx.TransportError,
            max_tries=None,
            max_time=None,
            should_giveup=lambda _: self.stopping.is_set(),
            on_backoff=lambda state: self._say(f"The link cannot be reached: {state.exception}. Trying again."),
        )
        self._link = FleetHttpClient.from_server_address(
            given()["link"],
            insecure=False,
            root_certificates=(folder() / "authority.pem").read_bytes(),
            interceptors=[RuntimeVersionHttpInterceptor("SuperNode"), NodeAuthHttpInterceptor(key, key.public_key())],
            retry_invoker=waiting,
        )

    def serve(self) -> None:
        threading.Thread(target=self._beat, daemon=True).start()
        while True:
            try:
                self._node = self._node or self._join()
                pulled = self._link.PullMessages(requests.PullMessagesRequest(node=self._node))
            except httpx.HTTPStatusError:
                self._say(REFUSED)
            else:
                self._say("Online.")
                for header, tree in zip(pulled.messages_list, pulled.message_object_trees, strict=True):
                    try:
                        self._answer(message_from_proto(header), tree)
                    except Exception as error:  # as when its round has timed out meanwhile
                        self._say(f"A message was dropped: {error!r}")
            time.sleep(POLL_SECONDS)

    def leave(self) -> None:
        """Spare the next round its wait for this board, if the link is there to be told."""

        def tell() -> None:
            with suppress(httpx.HTTPError):
                if self._node:
                    self._link.DeactivateNode(requests.DeactivateNodeRequest(node_id=self._node.node_id))

        telling = threading.Thread(target=tell, daemon=True)
        telling.start()
        telling.join(POLL_SECONDS)

    def _join(self) -> Node:
        request = requests.ActivateNodeRequest(public_key=self._public_key, heartbeat_interval=HEARTBEAT_SECONDS)
        return Node(node_id=self._link.ActivateNode(request).node_id)

    def _beat(self) -> None:
        """A heartbeat also brings back a node that the link has taken for off."""
        while not self.stopping.wait(HEARTBEAT_SECONDS / 2):
            if self._node:
                request = SendNodeHeartbeatRequest(node=self._node, heartbeat_interval=HEARTBEAT_SECONDS)
                with suppress(httpx.HTTPError):
                    self._link.SendNodeHeartbeat(request)

    def _answer(self, message: Message, tree: Any) -> None:
        """A message comes as a header, and its content as a tree of objects that are fetched one by one."""
        link, node, run_id = self._link, self._node, message.metadata.run_id
        assert node
        self._say(f"Receiving: {message.metadata.message_type}")
        pull = transfer.make_pull_object_fn_protobuf(link.PullObject, node, run_id)
        confirm = transfer.make_confirm_message_received_fn_protobuf(link.ConfirmMessageReceived, node, run_id)
        message.content = pull_and_inflate_object_from_tree(tree, pull, confirm, return_type=Message).content
        run = run_from_proto(link.GetRun(GetRunRequest(node=node, run_id=run_id)).run)

        began = time.monotonic()
        reply = board(message, Context(run_id, node.node_id, {}, RecordDict(), run.override_config))

        self._say(f"Sending: {message.metadata.message_type}")
        header = message_to_proto(remove_content_from_message(reply))
        header.metadata.message_id = reply.object_id
        announced = link.PushMessages(
            requests.PushMessagesRequest(
                node=node,
                messages_list=[header],
                message_object_trees=[get_object_tree(reply)],
                clientapp_runtime_list=[time.monotonic() - began],
            )
        )
        push = transfer.make_push_object_fn_protobuf(link.PushObject, node, run_id, announced.session_id)
        push_objects(get_all_nested_objects(reply), push, object_ids_to_push=set(announced.objects_to_push))

    def _say(self, news: str) -> None:
        if news != self._said:
            sys.stderr.write(f"{news}\n")
        self._said = news


def main() -> None:
    this = Board()

    def stop(*_: object) -> None:
        this.stopping.set()
        sys.exit()

    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, stop)
    try:
        this.serve()
    finally:
        this.leave()


if __name__ == "__main__":
    main()
