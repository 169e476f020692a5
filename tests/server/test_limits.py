"""Input past a limit is refused at once, and costs little memory."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from edge_cl import limits
from tests.server.support import connect, ok, peak_mebibytes, refused
from tests.servers import PATIENCE, serve
from tests.support import require

JSON = {"Content-Type": "application/json"}


@pytest.mark.parametrize(
    ("verb", "kind", "limit"),
    [
        ("learn", "image/jpeg", limits.BODY_BYTES),
        ("learn", "multipart/form-data; boundary=x", limits.BODY_BYTES),
        ("learn", "application/json", limits.JSON_BYTES),
        ("undo", "text/plain", limits.JSON_BYTES),
        ("restore", "application/octet-stream", limits.BACKUP_BYTES),
    ],
)
def test_a_body_that_is_too_long_is_refused_before_it_is_sent(server, verb, kind, limit):
    with connect(server.url) as connection:
        head = f"POST /v1/learners/any/{verb} HTTP/1.1\r\nHost: localhost\r\nContent-Type: {kind}\r\n"
        connection.sendall(f"{head}Content-Length: {limit + 1}\r\n\r\n".encode())
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_nesting_is_limited_but_brackets_in_text_are_not(http, create):
    path = create()
    assert "nested" in refused(http.post(f"{path}/predict", content="[" * 100_000, headers=JSON), 413)
    assert "nested" in refused(http.post(f"{path}/predict", data={"vector": "[" * 100_000}), 413)
    ok(http.post(f"{path}/learn", json={"vector": [1, 0], "label": '\\"' + "[" * 150}))


def test_endless_headers_and_malformed_chunks_are_refused(server):
    head = b"POST /v1/learners/any/learn HTTP/1.1\r\nHost: localhost\r\n"
    for rest in (b"X: " + b"a" * 17_000, b"Transfer-Encoding: chunked\r\n\r\nzz\r\n"):
        with connect(server.url) as connection:
            connection.sendall(head + rest)
            assert connection.recv(12) == b"HTTP/1.1 400"


def test_an_upload_that_is_broken_off_teaches_nothing(server, http, create):
    path = create()
    with connect(server.url) as connection:
        head = f"POST {path}/learn?label=a HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\n"
        connection.sendall(f"{head}[1, 0]".encode())
    assert ok(http.get(path))["lessons"] == 0


@pytest.mark.slow
def test_input_past_the_limits_is_refused_under_a_memory_cap(home):
    require(sys.platform == "linux", "the cap and its reading need Linux")
    import resource

    most = limits.JSON_BYTES - 100
    part = b'--x\r\nContent-Disposition: form-data; name="%s"\r\n\r\n'
    form = {"Content-Type": "multipart/form-data; boundary=x"}
    bodies = [
        (lambda: (bytes(2**20) for _ in range(150)), {}),  # of no stated length
        (lambda: b"[" * most, JSON),
        (lambda: b"[" + b"0," * (most // 2), JSON),
        (lambda: b"[" + b"[[[[[[]]]]]]," * 900_000, JSON),
        (lambda: b"[" + b'{"a":{}},' * 900_000, JSON),
        (lambda: (part % b"file" + b"x\r\n") * 50_000, form),
        (lambda: part % b"label" + bytes(most), form),
        (lambda: b"--x\r\nContent-Disposition: " + b"a" * most, form),
        (lambda: b"label=a&" * 100_000, {"Content-Type": "application/x-www-form-urlencoded"}),
    ]
    with serve(home) as server, httpx.Client(base_url=server.url, timeout=PATIENCE, trust_env=False) as http:
        ok(http.put("/v1/learners/a", json={"backbone": "embedding"}))
        ok(http.post("/v1/learners/a/learn?label=a", json=[1, 0]))
        start = peak_mebibytes(server.process)
        data = int(Path(f"/proc/{server.process.pid}/status").read_text().partition("VmData:")[2].split()[0]) * 1024
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (data + 200 * 2**20,) * 2)
        for body, headers in bodies:
            assert http.post("/v1/learners/a/learn", content=body(), headers=headers).status_code in (413, 422)

        def upload(_):
            return http.post("/v1/learners/a/predict", content=bytes(limits.BODY_BYTES)).status_code

        with ThreadPoolExecutor(6) as clients:
            assert set(clients.map(upload, range(6))) <= {413, 422}
        assert ok(http.get("/v1/learners/a"))["lessons"] == 1
        assert peak_mebibytes(server.process) - start < (limits.BODY_BYTES + limits.UPLOAD_BYTES_AT_ONCE) / 2**20 + 40
