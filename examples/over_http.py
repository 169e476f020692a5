"""Teach and ask a server, with plain HTTP and then with the Python client.

    python examples/over_http.py [URL]

Without a URL it starts a server of its own, in a temporary folder. With one, it leaves a learner named "example"
on that server, and sends the token in EDGE_CL_TOKEN if there is one.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from tempfile import TemporaryDirectory

import httpx

from edge_cl import Client

TOKEN = os.environ.get("EDGE_CL_TOKEN")
LESSONS = [
    ({"watts": 2100, "minutes": 3}, "kettle"),
    ({"watts": 1950, "minutes": 4}, "kettle"),
    ({"watts": 90, "minutes": 25}, "fridge"),
    ({"watts": 110, "minutes": 20}, "fridge"),
]


@contextmanager
def own_server() -> Iterator[str]:
    with TemporaryDirectory() as home:
        command = [sys.executable, "-m", "edge_cl.cli", "serve", "--port", "0", "--home", home, "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
            try:
                assert server.stdout
                yield json.loads(server.stdout.readline())["url"]
            finally:
                server.terminate()


with nullcontext(sys.argv[1].rstrip("/")) if sys.argv[1:] else own_server() as url:
    learner = f"{url}/v1/learners/example"
    with httpx.Client(
        headers={"Authorization": f"Bearer {TOKEN}"} if TOKEN else {}, timeout=60, trust_env=False
    ) as web:
        web.put(learner, json={"backbone": "table"}).raise_for_status()
        for row, label in LESSONS:
            web.post(f"{learner}/learn", json={"row": row, "label": label}).raise_for_status()
        answer = web.post(f"{learner}/predict", json={"row": {"watts": 2000, "minutes": 3}}).raise_for_status().json()
        print("Plain HTTP:", answer["best"])

    with Client(url, "example", TOKEN) as appliances:
        appliances.feedback(answer["id"], "kettle")
        print("Client:", appliances.predict({"watts": 100, "minutes": 22}).best, appliances.labels)
