"""The real commands and backbone between a snapshot camera and a Mosquitto broker, all on loopback."""

import json
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from io import BytesIO

import httpx
import pytest
from paho.mqtt.client import CallbackAPIVersion, Client
from PIL import Image

import edge_cl
from benchmarks.data import ROOT, files
from edge_cl.sources.config import MqttConfig, WatchConfig
from edge_cl.sources.mqtt import Bridge
from edge_cl.sources.watch import Watch
from tests.servers import COMMAND, PATIENCE, serve, wait_for
from tests.support import require

pytestmark = pytest.mark.slow

PASSWORD = "hunter2-of-the-test"
BASE = "edge-cl/test/tür"
ODD = '<b>a/ü</b> "#+" {{ 1 }}'

# From Home Assistant's pages on MQTT discovery and on the MQTT sensor, button and text: required keys, then others.
DISCOVERY_TOPIC = re.compile(r"homeassistant/(sensor|button|text)/[\w-]+/[\w-]+/config", re.ASCII)
SHARED = {"availability", "availability_mode", "device", "icon", "name", "origin", "unique_id"}
KEYS = {
    "sensor": ({"state_topic"}, {"value_template", "json_attributes_topic"}),
    "button": ({"command_topic"}, {"payload_press"}),
    "text": ({"command_topic"}, {"max"}),
}


class Broker:
    """Mosquitto with a password, and a client that notes all that it hears."""

    def __init__(self, folder):
        self._program = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")
        require(self._program, "mosquitto is not installed")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        subprocess.run(["mosquitto_passwd", "-c", "-b", folder / "passwords", "home", PASSWORD], check=True)
        self._config = folder / "mosquitto.conf"
        self._config.write_text(f"listener {self.port} 127.0.0.1\npassword_file {folder / 'passwords'}\nuser root\n")
        self.start()

    def start(self):
        self.heard = []
        self._process = subprocess.Popen([self._program, "-c", self._config], stderr=subprocess.DEVNULL)
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        subscribed = []
        client.username_pw_set("home", PASSWORD)
        client.reconnect_delay_set(0.05, 0.05)
        client.on_connect = lambda *_: client.subscribe("#")
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.on_message = lambda _, __, message: self.heard.append(
            (message.topic, message.payload.decode(errors="replace"))
        )
        client.connect_async("127.0.0.1", self.port)
        client.loop_start()
        wait_for(lambda: subscribed, "the broker")

    def stop(self):
        self._client.disconnect()
        self._client.loop_stop()
        self._process.kill()
        self._process.wait()

    def send(self, topic, payload, retain=False):
        self._client.publish(topic, payload, qos=1, retain=retain).wait_for_publish(PATIENCE)

    def on(self, topic):
        return [payload for where, payload in list(self.heard) if where == topic]

    def await_last(self, topic, payload):
        wait_for(lambda: self.on(topic)[-1:] == [payload], f"{payload} on {topic}")

    @property
    def labels(self):
        return [json.loads(payload)["label"] for payload in self.on(f"{BASE}/state")]

    def await_label(self, label):
        wait_for(lambda: self.labels[-1:] == [label], f"the label {label}")

    @property
    def entities(self):
        latest = {topic: payload for topic, payload in list(self.heard) if topic.startswith("homeassistant/")}
        return {topic: json.loads(payload) for topic, payload in latest.items() if payload}

    @property
    def buttons(self):
        return {entity["payload_press"] for entity in self.entities.values() if "payload_press" in entity}


@pytest.fixture
def broker(tmp_path):
    broker = Broker(tmp_path)
    yield broker
    broker.stop()


@pytest.fixture
def photos(data, home, camera):
    """Three scenes, of which the learner knows two. The camera shows the first."""
    paths = files("trashnet").paths
    photos = [paths[index].read_bytes() for index in (5, 600, 1900)]
    home.mkdir()
    with edge_cl.Learner(home / "tür.db", backbone="dinov2-small") as learner:
        learner.learn_many(zip(photos, ["closed", "open"], strict=False))
    camera.picture, camera.login = photos[0], ("admin", PASSWORD)
    return photos


@pytest.fixture
def config(tmp_path, camera, broker):
    path = tmp_path / "watch.toml"
    path.write_text(
        f"[watch.'tür']\nsource = '{camera.url}'\nusername = 'admin'\npassword = '{PASSWORD}'\n"
        f"[mqtt]\nurl = 'mqtt://home:{PASSWORD}@127.0.0.1:{broker.port}'\ntopic = 'edge-cl/test'\n"
    )
    return path


def let_frames_pass(camera, count=4):
    target = camera.requests + count
    wait_for(lambda: camera.requests >= target, "more frames")


def test_home_assistant_discovers_follows_and_corrects_a_watch(photos, camera, broker, config, home):
    with serve(home, "--watch", config) as server, edge_cl.Client(server.url, "tür") as learner:
        broker.await_label("closed")
        broker.await_last(f"{BASE}/status", "online")
        broker.await_last(f"{BASE}/availability", "online")
        assert (len(broker.entities), broker.buttons) == (5, {"closed", "open"})
        assert len({entity["unique_id"] for entity in broker.entities.values()}) == 5
        for topic, entity in broker.entities.items():
            required, optional = KEYS[DISCOVERY_TOPIC.fullmatch(topic)[1]]
            assert required <= set(entity) <= required | optional | SHARED
            assert entity["device"]["identifiers"]
            assert entity["origin"]["name"]
            assert entity.get("max", 0) <= 255
            assert [broker.on(source["topic"])[-1] for source in entity["availability"]] in (["online"], ["online"] * 2)
        [sensor] = [entity for entity in broker.entities.values() if "state_topic" in entity]
        [field] = [entity for entity in broker.entities.values() if "max" in entity]
        assert sensor["state_topic"] == f"{BASE}/state"

        before = len(broker.labels)
        camera.picture = photos[1]
        broker.await_label("open")
        let_frames_pass(camera)
        assert broker.labels[before:] == ["open"]

        began = time.monotonic()
        broker.send(field["command_topic"], ODD)
        broker.await_label(ODD)
        print(f"The correction took {time.monotonic() - began:.2f} s.")
        wait_for(lambda: ODD in broker.buttons, "a button for the new label")
        assert not any("ü</b>" in topic for topic, _ in broker.heard)

        broker.send(f"{BASE}/undo", "PRESS")
        broker.await_label("open")
        wait_for(lambda: broker.buttons == {"closed", "open"}, "the button to go")
        began = time.monotonic()
        learner.rename("open", "ajar")
        broker.await_label("ajar")
        print(f"A change from elsewhere took {time.monotonic() - began:.2f} s.")

        broker.send(f"{BASE}/teach", b"\xff")
        wait_for(lambda: "InputError" in broker.on(f"{BASE}/result")[-1], "the refusal")
        assert learner.labels == {"closed": 1, "ajar": 1}
        assert PASSWORD not in server.log.read_text()
    broker.await_last(f"{BASE}/status", "offline")


def test_a_dead_camera_is_unavailable_and_both_camera_and_broker_come_back(
    photos, camera, broker, config, home, tmp_path
):
    broker.send(f"{BASE}/teach", "stale", retain=True)
    with (tmp_path / "output").open("w") as output:
        watch = subprocess.Popen([*COMMAND, "watch", "--config", config, "--json"], stdout=output, stderr=output)
    try:
        broker.await_label("closed")
        before = len(broker.labels)
        camera.stop()
        broker.await_last(f"{BASE}/availability", "offline")
        broker.await_label(None)
        broker.send(f"{BASE}/teach", "closed")
        wait_for(lambda: "StateError" in "".join(broker.on(f"{BASE}/result")), "the refusal")
        camera.picture = photos[1]
        camera.start()
        broker.await_last(f"{BASE}/availability", "online")
        assert broker.labels[before:] == [None, "open"]

        broker.stop()
        camera.picture = photos[0]
        wait_for(lambda: (tmp_path / "output").read_text().count('"closed"') == 2, "a change while the broker is off")
        broker.start()
        broker.await_last(f"{BASE}/status", "online")
        wait_for(lambda: len(broker.entities) == 5 and broker.labels, "all that is retained")
        assert broker.labels == ["closed"]
        broker.send(f"{BASE}/teach", " Closed")
        wait_for(lambda: broker.on(f"{BASE}/result"), "the lesson")
    finally:
        watch.kill()
        watch.wait()
    broker.await_last(f"{BASE}/status", "offline")
    assert PASSWORD not in (tmp_path / "output").read_text()

    with edge_cl.Learner(home / "tür.db") as learner:
        assert learner.labels == {"closed": 2, "open": 1}
        learner.forget("open")
    with subprocess.Popen([*COMMAND, "watch", "--config", config], stdout=subprocess.DEVNULL) as watch:
        try:
            wait_for(lambda: broker.buttons == {"closed"}, "the forgotten label's button to go")
        finally:
            watch.terminate()
    assert watch.returncode == 0


def start_bridge(broker, name, folder, cleanup):
    config = MqttConfig(url=f"home:{PASSWORD}@127.0.0.1:{broker.port}", topic="edge-cl/test")
    bridge = Bridge(config, Watch(name, WatchConfig(source=str(folder)), None, folder))
    before = broker.on(f"edge-cl/test/{name}/status").count("online")
    bridge.start()
    cleanup.callback(bridge.stop)
    wait_for(lambda: broker.on(f"edge-cl/test/{name}/status").count("online") > before, "the watch to connect")
    return bridge


def statuses_by_now(broker):
    broker.send("marker", marker := str(len(broker.heard)))
    broker.await_last("marker", marker)
    return {topic.split("/")[2]: payload for topic, payload in list(broker.heard) if topic.endswith("/status")}


def test_a_watch_that_ends_leaves_the_others_of_its_computer_online(broker, tmp_path):
    with ExitStack() as cleanup:
        start_bridge(broker, "door", tmp_path, cleanup)
        start_bridge(broker, "gate", tmp_path, cleanup).stop()
        broker.await_last("edge-cl/test/gate/status", "offline")
        assert statuses_by_now(broker) == {"door": "online", "gate": "offline"}


def test_the_connection_from_before_a_power_cut_cannot_take_the_watch_offline(broker, tmp_path):
    with ExitStack() as cleanup:
        dead = start_bridge(broker, "door", tmp_path, cleanup)._client
        dead.loop_stop()  # the broker still takes it for alive
        start_bridge(broker, "door", tmp_path, cleanup)
        dead.socket().shutdown(socket.SHUT_WR)
        wait_for(lambda: dead.loop(0.05), "the broker to give up the old connection")
        assert statuses_by_now(broker) == {"door": "online"}


def test_the_page_can_show_crop_and_teach_a_watch_but_learns_nothing_of_its_source(photos, camera, config, home):
    camera.picture = photos[2]
    with edge_cl.Learner(home / "tür.db") as learner:
        learner.configure(unknown_threshold=0.9)
    with (
        serve(home, "--watch", config) as server,
        httpx.Client(base_url=server.url, trust_env=False, timeout=60) as http,
    ):
        path = "/v1/watches/tür"
        [waiting] = wait_for(lambda: http.get(path).json()["unsure"], "an unsure frame")
        assert Image.open(BytesIO(http.get(f"{path}/unsure/{waiting['id']}").content)).format == "JPEG"
        assert http.post(f"{path}/unsure/{waiting['id']}/learn", json={"label": "box"}).json()["id"]
        assert [http.get(path).json()[key] for key in ("label", "unsure")] == ["box", []]
        assert http.delete(f"{path}/unsure/{waiting['id']}").status_code == 404

        crop = {"left": 0.25, "top": 0, "right": 0.75, "bottom": 0.5}
        assert http.put(f"{path}/crop", json=crop | {"right": 0.1}).status_code == 422
        assert http.put(f"{path}/crop", json=crop | {"source": "usb"}).status_code == 422
        assert http.put(f"{path}/crop", json=crop).json()["crop"] == crop
        frame = http.get(f"{path}/frame")
        assert Image.open(BytesIO(frame.content)).size == Image.open(BytesIO(photos[2])).size
        assert http.post(f"{path}/learn", json={"label": "lid", "frame": int(frame.headers["X-Frame"])}).is_success
        assert http.get(path).json()["label"] == "lid"

        told = http.get("/v1/watches").text + http.get("/metrics").text + http.get("/openapi.json").text
        assert 'edge_cl_watch_up{learner="tür"} 1' in told
        assert PASSWORD not in told
        assert f"127.0.0.1:{camera.port}" not in told

        camera.status = 500
        wait_for(lambda: not http.get(path).json()["available"], "the outage")
        assert [http.get(f"{path}/frame").status_code, http.get("/v1/watches/other").status_code] == [409, 404]
        camera.status = 200
    with serve(home, "--watch", config) as server:
        wait_for(lambda: httpx.get(server.url + path, trust_env=False).json()["label"] == "lid", "the kept crop")


def test_the_benchmark_runs(data):
    command = [sys.executable, "-m", "benchmarks.watching", "--quick"]
    assert "0 of 4 embedded" in subprocess.check_output(command, cwd=ROOT, text=True)
