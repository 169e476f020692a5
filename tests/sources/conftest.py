import base64
import hashlib
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from edge_cl import backbones
from tests.sources.peers import Broker
from tests.sources.scenes import Pixels, Rig


class Camera:
    """A snapshot camera on loopback. It can be switched off and on again, on the same port."""

    def __init__(self):
        self.picture, self.status, self.media_type = b"", 200, "image/jpeg"
        self.login, self.digest, self.token, self.tls = None, False, None, None
        self.headers, self.moved = {}, {}
        self.port = self.requests = self.pictures = 0
        self.start()

    @property
    def url(self):
        return f"http{'s' if self.tls else ''}://127.0.0.1:{self.port}/now.jpg"

    def start(self):
        camera = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                camera.requests += 1
                if self.path in camera.moved:
                    self.send_response_only(302)
                    self.send_header("Location", camera.moved[self.path])
                    self.end_headers()
                    return
                picture, status = camera.picture, camera.status
                camera.pictures += status == 200
                self.send_response_only(status if camera.admits(self.headers["Authorization"] or "") else 401)
                self.send_header("WWW-Authenticate", 'Digest realm="r", nonce="n"' if camera.digest else "Basic")
                self.send_header("Content-Type", camera.media_type)
                for name, value in camera.headers.items():
                    self.send_header(name, value)
                self.end_headers()
                with suppress(ConnectionError):
                    for piece in [picture] if isinstance(picture, bytes) else picture:
                        self.wfile.write(piece)

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        self.port = self._server.server_port
        if self.tls:
            self._server.socket = self.tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def admits(self, authorization):
        if self.token:
            return authorization == f"Bearer {self.token}"
        if self.login is None:
            return True
        if not self.digest:
            return authorization == "Basic " + base64.b64encode(":".join(self.login).encode()).decode()

        def md5(text):
            return hashlib.md5(text.encode()).hexdigest()

        expected = md5(f"{md5(':r:'.join(self.login))}:n:{md5('GET:/now.jpg')}")
        return bool(re.search(f'response="{expected}"', authorization))


@pytest.fixture
def camera():
    camera = Camera()
    yield camera
    camera.stop()


@pytest.fixture
def broker(tmp_path):
    broker = Broker(tmp_path)
    yield broker
    broker.stop()


@pytest.fixture
def rig(home, monkeypatch):
    """A learner that knows the scenes OPEN and CLOSED, and a function that makes a watch of it."""
    monkeypatch.setitem(backbones._PLAIN, "embedding", Pixels())
    home.mkdir()
    rig = Rig(home)
    yield rig
    rig.close()
