"""A stand-in for Home Assistant's Supervisor and for the frontend's sidebar, all on loopback.

It starts the app as config.yaml describes it, with only the addresses and the data folder replaced.
"""

import json
import os
import secrets
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import uvicorn
import yaml
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import Route

from benchmarks.data import ROOT
from tests.servers import PATIENCE, wait_for
from tests.sources.peers import PASSWORD, free_port

CONFIG = yaml.safe_load((ROOT / "config.yaml").read_text())
ADDRESS = "127.0.0.2"
"""From where ingress connects. The tests' other connections come from 127.0.0.1."""
PREFIX = "/api/hassio_ingress/Zm9v-bar_123"
START = os.environ.get("EDGE_CL_START_APP") or ROOT / "deploy" / "start-app.sh"
"""`.ci/image` names a script that starts the built image."""

_NOT_FORWARDED = {"content-length", "content-encoding", "transfer-encoding"}


class Supervisor:
    """`cameras` has each entity's name and picture. A picture of None is a camera that is off."""

    def __init__(self, data):
        self.data, self.cameras, self.broker, self.core_is_up = data, {}, None, True
        self.token, self.served, self.app_port = None, 0, free_port()
        self.log = data.with_name("app.log")
        listener = socket.create_server(("127.0.0.1", 0))
        self.port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        routes = [
            Route("/sidebar", self._sidebar),
            Route(PREFIX + "/{path:path}", self._ingress, methods=["GET", "POST", "PUT", "DELETE"]),
            Route("/services/mqtt", self._guarded(self._mqtt)),
            Route("/core/api/states", self._guarded(self._states)),
            Route("/core/api/camera_proxy/{entity}", self._guarded(self._still)),
        ]
        transport = httpx.AsyncHTTPTransport(local_address=ADDRESS)
        self._to_app = httpx.AsyncClient(transport=transport, timeout=None, trust_env=False)
        config = uvicorn.Config(Starlette(routes=routes), log_level="critical", timeout_graceful_shutdown=1)
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=[[listener]])
        self._thread.start()
        self.http = httpx.Client(base_url=self.url + PREFIX, timeout=PATIENCE, trust_env=False)

    def close(self):
        self.http.close()
        self._server.should_exit = True
        self._thread.join()

    def show(self, entity, picture):
        """Return once the app has fetched it."""
        self.cameras[entity] = self.cameras[entity][0], picture
        target = self.served + 3
        wait_for(lambda: self.served >= target, "the app to fetch the picture")

    @contextmanager
    def running_app(self, **options):
        """Each start has a new token. The app must stop cleanly, within its timeout."""
        self.token = secrets.token_hex()
        self.data.mkdir(exist_ok=True)
        (self.data / "options.json").write_text(json.dumps(CONFIG["options"] | options))
        here = {
            "APP_DATA": str(self.data),
            "APP_HOST": "127.0.0.1",
            "APP_PORT": str(self.app_port),
            "SUPERVISOR_URL": self.url,
            "SUPERVISOR_ADDRESS": ADDRESS,
        }
        assert here.keys() == CONFIG["environment"].keys()
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        variables = {**os.environ, **here, "SUPERVISOR_TOKEN": self.token, "PATH": path}
        with self.log.open("a") as log:
            app = subprocess.Popen(["sh", START], env=variables, stdout=log, stderr=log, cwd="/")

        def answering():
            assert app.poll() is None, self.log.read_text()
            with suppress(httpx.TransportError):
                return self.http.get("healthz").is_success

        try:
            wait_for(answering, "the app to start")
            yield
            app.terminate()
            assert app.wait(CONFIG["timeout"]) == 0
        finally:
            app.kill()
            app.wait()
        assert "Traceback" not in self.log.read_text()
        stored = b"".join(file.read_bytes() for file in (self.data / "learners").rglob("*") if file.is_file())
        assert self.token.encode() not in stored
        assert PASSWORD.encode() not in stored

    async def _sidebar(self, _):
        frame = f'<iframe title="edge-cl" src="{PREFIX}/" style="border: 0; width: 100%; height: 95vh"></iframe>'
        return HTMLResponse(f'<!doctype html><link rel="icon" href="data:,">{frame}')

    async def _ingress(self, request):
        """The prefix goes and the Host stays. A POST is streamed, and so loses its length."""
        headers = {name: value for name, value in request.headers.items() if name not in _NOT_FORWARDED}
        headers |= {"X-Ingress-Path": PREFIX, "X-Forwarded-For": request.client.host}
        path = request.scope["raw_path"].decode().removeprefix(PREFIX)
        url = f"http://127.0.0.1:{self.app_port}{path}?{request.url.query}"
        body = request.stream() if request.method == "POST" else await request.body()
        try:
            answer = await self._to_app.send(
                httpx.Request(request.method, url, headers=headers, content=body), stream=True
            )
        except httpx.TransportError:
            return PlainTextResponse("502: Bad Gateway", 502)
        headers = {name: value for name, value in answer.headers.items() if name not in _NOT_FORWARDED}
        if "content-type" in headers:
            headers["content-type"] = headers["content-type"].partition(";")[0]
        return StreamingResponse(
            answer.aiter_raw(), answer.status_code, headers, background=BackgroundTask(answer.aclose)
        )

    def _guarded(self, route):
        async def guarded(request):
            if request.headers.get("authorization") != f"Bearer {self.token}":
                return PlainTextResponse("401: Unauthorized", 401)
            if request.url.path.startswith("/core/") and not self.core_is_up:
                return PlainTextResponse("502: Bad Gateway", 502)
            return route(**request.path_params)

        return guarded

    def _mqtt(self):
        if self.broker is None:
            return JSONResponse({"result": "error", "message": "Service not enabled"}, 400)
        login = {"username": "home", "password": PASSWORD}
        service = {"host": "127.0.0.1", "port": self.broker.port, "ssl": False, "protocol": "3.1.1", **login}
        return JSONResponse({"result": "ok", "data": service})

    def _states(self):
        states = [{"entity_id": "sun.sun", "state": "above_horizon", "attributes": {}}]
        for entity, (name, picture) in self.cameras.items():
            state = "idle" if picture else "unavailable"
            states.append({"entity_id": entity, "state": state, "attributes": {"friendly_name": name}})
        return JSONResponse(states)

    def _still(self, entity):
        if entity not in self.cameras:
            return PlainTextResponse("404: Not Found", 404)
        if (picture := self.cameras[entity][1]) is None:
            return PlainTextResponse("503: Service Unavailable", 503)
        self.served += 1
        return Response(picture, media_type="image/jpeg")
