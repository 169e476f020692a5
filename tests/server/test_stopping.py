"""An orderly stop loses nothing, and says what it cut short."""

import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from edge_cl import Client, Learner, StateError
from tests.server.support import ok
from tests.servers import COMMAND, PATIENCE, serve, wait_for
from tests.support import require

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGINT"])
def test_ids_take_feedback_after_a_stop(home, name):
    require(sys.platform != "win32", "needs signals")
    # Tests that run under nohup would hand an ignored SIGHUP down to the server.
    program = "import signal, edge_cl.cli; signal.signal(signal.SIGHUP, signal.SIG_DFL); edge_cl.cli.main()"
    with (
        serve(home, command=[sys.executable, "-c", program]) as server,
        Client(server.url, "a", backbone="embedding") as client,
    ):
        answer = client.predict([1, 0])
        server.process.send_signal(getattr(signal, name))
        assert server.process.wait(PATIENCE) == 0
    with Learner(home / "a.db") as learner:
        learner.feedback(answer.id, "late")
        assert learner.labels == {"late": 1}


def test_under_nohup_a_hang_up_is_ignored(home):
    require(sys.platform != "win32", "needs signals")
    with serve(home, command=["nohup", *COMMAND]) as server, Client(server.url, "a", backbone="table") as client:
        server.process.send_signal(signal.SIGHUP)
        assert client.learn_many([([number], "x") for number in range(2000)]).lessons == 2000


def test_an_import_that_a_stop_cuts_short_says_what_was_kept(home):
    lessons = [{"row": {"x": number % 7}, "label": f"c{number % 7}"} for number in range(20_000)]
    lessons[0] = lessons[-1] = "no lesson"
    with (
        serve(home) as server,
        httpx.Client(base_url=f"{server.url}/v1/learners", timeout=PATIENCE, trust_env=False) as http,
        ThreadPoolExecutor() as threads,
    ):
        ok(http.put("/a", json={"backbone": "table"}))
        importing = threads.submit(http.post, "/a/learn_many", json=lessons)
        wait_for(lambda: ok(http.get("/a/labels")), "the import to begin")
        server.process.terminate()
        response = importing.result()
        assert server.process.wait(PATIENCE) == 0
    with Learner(home / "a.db") as learner:
        kept = learner.status().lessons
    problem = response.json()
    assert (response.status_code, problem["imported"]["lessons"]) == (409, kept)
    assert [item["index"] for item in problem["imported"]["skipped"]] == [0]
    assert f"after {kept:,} lessons" in problem["message"]
    assert f"first {kept + 1:,} items" in problem["message"]


def test_a_client_counts_its_earlier_batches_and_goes_on_when_the_server_is_back(home):
    with serve(home) as server:
        client, port = Client(server.url, "a", backbone="table"), server.url.rpartition(":")[2]

        def lessons():
            yield from [([1], "a")] * 300
            server.process.terminate()
            server.process.wait(PATIENCE)

        with pytest.raises(StateError, match=r"after 256 lessons.*Cannot reach") as stopped:
            client.learn_many(lessons())
    with serve(home, "--port", port), client:
        assert client.labels == {"a": stopped.value.imported.lessons}
