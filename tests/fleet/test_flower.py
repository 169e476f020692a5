"""Three boards' servers, a real SuperLink and three nodes, on loopback. The tests share them, in order."""

import json
import os
import select
import socket
import socketserver
import ssl
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import numpy as np
import pytest

from benchmarks.data import embeddings
from edge_cl import Client
from edge_cl.fleet import programs
from edge_cl.fleet.demo import LocalFleet
from tests.servers import wait_for
from tests.support import require

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("flower")]

BOARDS = "a", "b", "c"
# Every Python process of the fleet, Flower's too, notes each address that it looks up or connects to.
AUDIT = """
import os, sys
def note(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.bind", "socket.getaddrinfo", "socket.gethostbyname"):
        address = arguments[0] if "get" in event else arguments[1][0]
        with open(os.path.join(os.path.dirname(__file__), "addresses"), "a") as file:
            print(event, address, os.path.basename(sys.argv[0]), file=file)
sys.addaudithook(note)
"""


class Fleet(LocalFleet):
    def __init__(self, folder):
        super().__init__(folder)
        self.urls, self.data = {}, embeddings("banking77-minilm")

    def learner(self, board, name="intents", **settings):
        return Client(self.urls[board], name, **settings)

    def teach(self, board, name, labels, taught_as=lambda label: label):
        """Each board has its own third of a label's sentences."""
        rows = np.flatnonzero(np.isin(self.data.y, labels))[BOARDS.index(board) :: 3]
        with self.learner(board, name, backbone="embedding") as learner:
            learner.learn_many((self.data.x[row], str(taught_as(self.data.y[row]))) for row in rows)
            return learner.labels

    def labels(self, board, name="intents"):
        with self.learner(board, name) as learner:
            return learner.labels

    def accuracy(self, board, name, labels):
        rows = np.flatnonzero(np.isin(self.data.test_y, labels))
        with self.learner(board, name) as learner:
            answers = [learner.predict(self.data.test_x[row], remember=False).best for row in rows]
        return 100 * np.mean(np.array(answers) == self.data.test_y[rows].astype(str))


class Relay(socketserver.ThreadingTCPServer):
    """Stands between a node and the link. While it is not `passing`, bytes vanish, as on a dead wireless network."""

    daemon_threads = True

    def __init__(self, link_port):
        super().__init__(("127.0.0.1", 0), None)
        self.port, self._link, self.passing = self.server_address[1], ("127.0.0.1", link_port), threading.Event()
        self.passing.set()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, node, _):
        with socket.create_connection(self._link) as link, suppress(OSError):
            while data := (sender := select.select([node, link], [], [])[0][0]).recv(65_536):
                if self.passing.is_set():
                    (link if sender is node else node).sendall(data)
            while not self.passing.is_set() and node.recv(65_536):  # nor does the node hear of a hang-up
                pass

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


@pytest.fixture(scope="module", autouse=True)
def cut_off(tmp_path_factory):
    """A second fleet, whose one node has just lost its link. The other tests run while it waits."""
    require(programs.environment().exists(), "no Flower; run .ci/flower-env")
    with LocalFleet(tmp_path_factory.mktemp("cut-off")) as fleet, Relay(fleet.port) as relay:
        fleet.start_link()
        invitation = programs.control(fleet.hub, "invite", "far") | {"link": f"127.0.0.1:{relay.port}"}
        (fleet.folder / "far.json").write_text(json.dumps(invitation))
        with Client(fleet.start_server("far"), "signs", backbone="embedding") as learner:
            learner.learn([1, 0], "east")
        fleet.start_node("far", "signs")
        fleet.wait_for_nodes(["far"])
        relay.passing.clear()
        yield fleet, relay, time.monotonic()


@pytest.fixture(scope="module")
def fleet(tmp_path_factory, data):
    folder = tmp_path_factory.mktemp("fleet")
    (folder / "sitecustomize.py").write_text(AUDIT)
    with pytest.MonkeyPatch.context() as patch, Fleet(folder) as fleet:
        patch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
        fleet.start_link()
        for board in BOARDS:
            fleet.urls[board] = fleet.start_server(board)
            for name in ("intents", "swapped"):
                fleet.learner(board, name, backbone="embedding").close()
            fleet.start_node(board, "intents", "swapped")
        fleet.wait_for_nodes(BOARDS)
        yield fleet


def test_after_a_round_each_board_knows_all_labels_and_keeps_what_it_was_taught_meanwhile(fleet):
    taught = {}
    for number, board in enumerate(BOARDS):
        taught |= fleet.teach(board, "intents", range(4 * number, 4 * number + 4))
    with ThreadPoolExecutor() as threads:
        reports = threads.submit(fleet.round, "intents")
        wait_for(lambda: "Sending: query" in fleet.log("a node"), "a to share")
        meanwhile = fleet.teach("a", "intents", [12])["12"]
    assert [report["problem"] for report in reports.result().values()] == [None] * 3
    assert fleet.labels("a") == taught | {"12": meanwhile}
    assert fleet.labels("b") == fleet.labels("c") == taught
    assert fleet.accuracy("b", "intents", range(12)) > 90


def test_a_board_that_was_taught_swapped_labels_costs_the_others_little(fleet):
    for board in "ab":
        fleet.teach(board, "swapped", range(20, 26))
    fleet.teach("c", "swapped", range(20, 26), lambda label: label ^ 1)
    before = [fleet.accuracy(board, "swapped", range(20, 26)) for board in "ab"]
    reports = fleet.round("swapped")
    assert sorted(reports["c"]["held_back"]) == list(map(str, range(20, 26)))
    for board, accuracy in zip("ab", before, strict=True):
        assert reports[board]["merged"]["lessons"] > 100
        assert fleet.accuracy(board, "swapped", range(20, 26)) >= accuracy - 2


def test_a_board_that_is_off_or_killed_loses_nothing_and_catches_up(fleet):
    fleet.stop("b node")
    taught = {}
    for board, label in zip(BOARDS, (13, 14, 15), strict=True):
        taught |= fleet.teach(board, "intents", [label])
    before, handed = fleet.labels("c"), fleet.log("c node").count("Receiving: train")
    with ThreadPoolExecutor() as threads:
        reports = threads.submit(fleet.round, "intents")
        wait_for(lambda: fleet.log("c node").count("Receiving: train") > handed, "the result to reach c")
        for name in ("c node", "c server"):
            fleet.processes[name].kill()
        fleet.stop("c node", "c server")
        fleet.urls["c"] = fleet.start_server("c")
        assert fleet.labels("c").items() >= before.items()
    assert reports.result()["b"] == {"problem": "It is off."}
    assert "did not answer" in reports.result()["c"]["problem"]
    assert "15" in fleet.labels("a")

    for board in "bc":
        fleet.start_node(board, "intents")
    fleet.wait_for_nodes(BOARDS)
    fleet.round("intents")
    assert [fleet.labels(board) for board in BOARDS] == [taught] * 3


def test_only_the_owner_controls_the_link_and_only_from_its_machine(fleet):
    folder = fleet.hub / "fleet" / "link"
    trust = ssl.create_default_context(cafile=folder / "authority.pem")
    secret = {"x-edge-cl-secret": json.loads((folder / "link.json").read_text())["secret"]}

    def status(source, path, headers=None):
        with httpx.Client(transport=httpx.HTTPTransport(trust, local_address=source), trust_env=False) as client:
            return client.post(f"https://127.0.0.1:{fleet.port}/v1/{path}", headers=headers).status_code

    assert status("127.0.0.1", "control/list-nodes", secret) != 403
    assert status("127.0.0.1", "control/list-nodes") == 403
    assert status("127.0.0.2", "control/list-nodes", secret) == 403
    assert status("127.0.0.2", "runtime/pull-pending-tasks") == 403
    assert status("127.0.0.2", "fleet/pull-messages") != 403


def test_a_board_shares_only_what_it_chose_runs_no_other_code_and_can_be_shut_out(fleet):
    fleet.stop("a node", "c node")
    programs.control(fleet.hub, "remove", "c")
    refusals = fleet.log("c node").count("The link refuses")
    fleet.start_node("c", "intents")
    marker = fleet.folder / "other code ran"
    other_app = f"import sys\nif 'serverapp' not in sys.argv[0]: open({str(marker)!r}, 'w')\n".encode()
    other_code = f"from on_flower import control; control._APP['app.py'] += {other_app!r}; control.main()"
    request = programs.Program("control", fleet.hub, "link", {"verb": "round", "arguments": ["swapped", 60]})
    command, variables = request.invocation()
    reports = json.loads(subprocess.check_output([command[0], "-c", other_code], env=variables))
    assert not marker.exists()
    assert reports == {"a": {"problem": "It is off."}, "b": {"problem": "It does not share this learner."}}
    wait_for(lambda: fleet.log("c node").count("The link refuses") > refusals, "the link to refuse c")


def test_a_node_that_loses_its_link_for_two_minutes_returns_by_itself(cut_off):
    fleet, relay, since = cut_off
    time.sleep(max(0, since + 120 - time.monotonic()))
    assert fleet.online() == set()
    assert "handshake operation timed out" in fleet.log("far node")
    relay.passing.set()
    fleet.wait_for_nodes(["far"])
    assert "merged" in fleet.round("signs")["far"]


def test_nothing_left_loopback(fleet):
    noted = [line.split() for line in (fleet.folder / "addresses").read_text().splitlines()]
    assert {"flwr-serverapp", "link.py", "node.py"} <= {program for *_, program in noted}
    assert {address for _, address, _ in noted} <= {"127.0.0.1", "::1"}
    with pytest.raises(ConnectionRefusedError):  # It would answer there if it listened on all addresses.
        socket.create_connection(("127.0.0.2", fleet.port))
