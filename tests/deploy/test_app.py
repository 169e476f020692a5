"""The Home Assistant app, from its start script, between a stand-in Supervisor, Mosquitto and the real core."""

import shutil

import httpx
import pytest

from edge_cl.backbones import pull
from edge_cl.devices import load_profile
from tests.browser.driving import PLAIN_HOST, App, Devices, chromium, expect
from tests.deploy.supervisor import ADDRESS, PREFIX, Supervisor
from tests.server.support import ok, refused
from tests.servers import wait_for
from tests.sources.peers import Broker, HomeAssistant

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
    cats = {"learner": "cats", "topic": topic, "kind": "picture", "hold": 1}
    with supervisor.running_app(frozen_after=0, topics=[cats], inspections=[{"learner": "cats", "usual": "Tom"}]):
        ok(http.put(f"v1/cameras/{GARAGE}/watches/door"))
        assert "Mosquitto" in ok(http.get("v1/cameras"))["broker_problem"]
        supervisor.broker = broker
        wait_for(lambda: any("door" in topic for topic in broker.entities), "the door's entities")
        wait_for(lambda: http.get("v1/watches/cats/frame").is_success, "the topic's picture")
        wait_for(lambda: ok(http.get("v1/watches/cats"))["state"] == "quiet", "the visit to end")
        for label in ("stray", "Tom"):
            ok(http.post("v1/watches/cats/learn", json={"label": label}))
        assert ok(http.get("v1/watches/cats"))["usual"] == "Tom"
        assert ok(http.get("v1/cameras"))["broker_problem"] is None

        ok(http.put("v1/learners/tank", json={"backbone": load_profile().picture_backbone, "task": "regress"}))
        ok(http.put(f"v1/cameras/{GARAGE}/watches/tank", json={"unit": "L"}))
        wait_for(lambda: "L" in [one.get("unit_of_measurement") for one in broker.entities.values()], "the number")

        del supervisor.cameras[GARAGE]
        gone = {"entity": GARAGE, "name": GARAGE, "available": False, "watches": ["door", "tank"]}
        assert gone in ok(http.get("v1/cameras"))["cameras"]
        ok(http.delete(f"v1/cameras/{GARAGE}/watches/door"))
        wait_for(lambda: not any("door" in topic for topic in broker.entities), "the door's entities to go")
        ok(http.get("v1/learners/door"))


@pytest.mark.browser
def test_from_the_sidebar_to_a_sensor_that_follows_the_door_also_after_a_restore(supervisor, broker, door, tmp_path):
    def teach(label, picture):
        supervisor.show(GARAGE, picture)
        number = ok(supervisor.http.get("v1/watches/garage"))["frame"]
        wait_for(lambda: tab.page.wait_for_timeout(100) or shown[-1] >= number, "the page to show the frame")
        with tab.page.expect_response("**/watches/garage/learn*"):
            frame.get_by_role("button", name=f"Teach this frame “{label}”").click()

    def follow(*labels):
        for label in labels:
            supervisor.show(GARAGE, door[label][-1])
            core.await_state("sensor.garage", label)

    supervisor.broker, shown = broker, [-1]
    with HomeAssistant(tmp_path / "core", broker) as core, chromium(Devices(tmp_path)) as browser:
        # Plain HTTP under a name that is not localhost, as at homeassistant.local.
        tab = App(
            browser.new_context(viewport={"width": 1100, "height": 900}), f"http://{PLAIN_HOST}:{supervisor.port}"
        )
        tab.page.on("response", lambda answer: shown.append(int(answer.headers.get("x-frame", shown[-1]))))
        frame = tab.page.frame_locator("iframe")
        with supervisor.running_app():
            tab.open("sidebar")
            expect(frame.get_by_text("<b>Attic</b>")).to_be_visible()
            frame.get_by_role("button", name="Garage").click()
            frame.get_by_role("button", name="Start watching").click()
            for place, label in enumerate(door):
                frame.get_by_label("Label name").nth(place).fill(label)
                tab.page.keyboard.press("Enter")
            for lesson in range(3):
                for label, pictures in door.items():
                    teach(label, pictures[lesson])
            assert ok(supervisor.http.get("v1/learners/garage/labels")) == {"closed": 3, "open": 3}
            follow("closed", "open")
            expect(frame.locator(".verdict-title")).to_have_text("open")
            entities = core.states.keys()
            assert tab.errors == []
        core.await_state("sensor.garage", "unavailable")

        # A cold backup is the data folder of the stopped app.
        supervisor.data = shutil.move(supervisor.data, tmp_path / "restored")
        with supervisor.running_app():
            follow("open", "closed")
            expect(frame.locator(".verdict-title")).to_have_text("closed")
            assert core.states.keys() == entities

            supervisor.core_is_up = False
            core.await_state("sensor.garage", "unavailable")
            supervisor.core_is_up = True
            follow("open")
    own = [url for url in tab.requests[1:] if not url.startswith(("blob:", "data:"))]
    assert all(url.startswith(f"{tab.url}{PREFIX}/") for url in own)
