"""The Home Assistant app, from its start script, between a stand-in Supervisor, Mosquitto and the real core."""

import shutil

import httpx
import pytest

from edge_cl.backbones import pull
from edge_cl.devices import load_profile
from tests.deploy.supervisor import ADDRESS, PREFIX, Supervisor
from tests.server.support import ok, refused
from tests.servers import wait_for
from tests.sources.peers import Broker

pytestmark = pytest.mark.slow

GARAGE = "camera.garage"


@pytest.fixture
def door(data):
    """Three daylight frames of each state to teach, and a later one of each."""
    taught = {"closed": ["10_08_49a", "10_09_27a", "10_12_30a"], "open": ["10_08_49b", "10_09_27b", "10_12_30b"]}
    later = {"closed": "13_11_41a", "open": "13_11_41b"}
    return {
        label: [(data / "garage" / label / f"2017-11-{name}.jpg").read_bytes() for name in [*names, later[label]]]
        for label, names in taught.items()
    }


@pytest.fixture
def broker(tmp_path):
    broker = Broker(tmp_path)
    yield broker
    broker.stop()


@pytest.fixture
def supervisor(tmp_path, door):
    profile = load_profile()
    model = pull(profile.picture_backbone, profile)  # in place of the app's own download
    shutil.copytree(model, tmp_path / "data" / "models" / model.name)
    supervisor = Supervisor(tmp_path / "data")
    supervisor.cameras = {GARAGE: ("Garage", door["closed"][0]), "camera.attic": ("<b>Attic</b>", None)}
    yield supervisor
    supervisor.close()


def test_only_the_supervisor_is_answered_and_only_a_cameras_entity_is_taken(supervisor):
    http, app = supervisor.http, f"http://127.0.0.1:{supervisor.app_port}"
    with supervisor.running_app(device="pi-4"):
        claims = dict.fromkeys(["X-Forwarded-For", "X-Real-IP", "Host"], ADDRESS) | {
            "Forwarded": f"for={ADDRESS}",
            "X-Ingress-Path": PREFIX,
            "X-Hass-Source": "core.ingress",
            "Authorization": f"Bearer {supervisor.token}",
        }
        for path in ("/", "/healthz", "/page/icon.svg", "/v1/learners", "/v1/cameras"):
            for headers in ({}, claims):
                assert "sidebar" in refused(httpx.get(app + path, headers=headers, trust_env=False), 403)

        remote = {"Host": "proxy.internal:8123", "Origin": "https://home.example"}
        ok(http.put("v1/learners/sums", json={"backbone": "embedding"}, headers=remote))
        assert "profile pi-4" in supervisor.log.read_text()
        refused(http.delete("v1/learners/sums", headers={"Sec-Fetch-Site": "cross-site"}), 403)
        assert "frame-ancestors 'self'" in http.get("").headers["Content-Security-Policy"]

        assert ok(http.get("v1/cameras"))["cameras"] == [
            {"entity": "camera.attic", "name": "<b>Attic</b>", "available": False, "watches": []},
            {"entity": GARAGE, "name": "Garage", "available": True, "watches": []},
        ]
        assert http.get(f"v1/cameras/{GARAGE}/frame").content == supervisor.cameras[GARAGE][1]
        refused(http.get("v1/cameras/camera.attic/frame"), 503)
        for entity in ("camera.gone", "sun.sun", "camera.garage%3Fwidth=1"):
            refused(http.get(f"v1/cameras/{entity}/frame"), 404, "NotFoundError")
            refused(http.put(f"v1/cameras/{entity}/watches/door"), 404, "NotFoundError")
        refused(http.put(f"v1/cameras/{GARAGE}/watches/door", json={"source": supervisor.url}), 422)
        refused(http.put(f"v1/cameras/{GARAGE}/watches/door", json={"fps": 0}), 422)
        refused(http.put(f"v1/cameras/{GARAGE}/watches/sums"), 409, "StateError")
        refused(http.delete(f"v1/cameras/{GARAGE}/watches/door"), 404, "NotFoundError")
        assert ok(http.get("v1/watches"))["watches"] == []

        # Ingress streams a POST, so that neither a file nor arguments come with a length.
        ok(http.post("v1/learners/sums/learn?label=a", json=[1, 0]))
        ok(http.post("v1/learners/copy/restore", content=http.get("v1/learners/sums/backup").content))
        ok(http.post("v1/learners/copy/learn?label=b", json=[0, 1]))
        assert ok(http.post("v1/learners/sums/merge", json={"other": "copy"}))["new_labels"] == ["b"]

        supervisor.core_is_up = False
        assert "Home Assistant does not answer" in refused(http.get("v1/cameras"), 503)


def test_a_broker_that_comes_later_is_found_and_brings_the_topics_of_the_options(supervisor, broker, door):
    http, topic = supervisor.http, "frigate/Hof 1/cat/snapshot"
    broker.send(topic, door["open"][0], retain=True)
    with supervisor.running_app(topics=[{"learner": "cats", "topic": topic, "kind": "picture"}]):
        ok(http.put(f"v1/cameras/{GARAGE}/watches/door"))
        assert "Mosquitto" in ok(http.get("v1/cameras"))["broker_problem"]
        supervisor.broker = broker
        wait_for(lambda: any("door" in topic for topic in broker.entities), "the door's entities")
        wait_for(lambda: http.get("v1/watches/cats/frame").is_success, "the topic's picture")
        assert ok(http.get("v1/cameras"))["broker_problem"] is None

        ok(http.put("v1/learners/tank", json={"backbone": load_profile().picture_backbone, "task": "regress"}))
        ok(http.put(f"v1/cameras/{GARAGE}/watches/tank", json={"unit": "L"}))
        wait_for(lambda: "L" in [one.get("unit_of_measurement") for one in broker.entities.values()], "the number")

        ok(http.delete(f"v1/cameras/{GARAGE}/watches/door"))
        wait_for(lambda: not any("door" in topic for topic in broker.entities), "the door's entities to go")
        ok(http.get("v1/learners/door"))
