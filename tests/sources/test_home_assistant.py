"""The real Home Assistant core, with the real server between a snapshot camera and Mosquitto."""

from contextlib import contextmanager

import httpx
import pytest

from benchmarks.data import files
from tests.servers import serve, wait_for
from tests.sources.peers import HomeAssistant, installed

pytestmark = pytest.mark.slow

SENSOR, LAST = "sensor.garage", "sensor.garage_last_command"
ODD = 'Bay #1/+ "ü" {{ 1 }}'


def test_an_installation_of_the_last_release_is_upgraded_restarted_and_given_regions(
    data, camera, broker, home, tmp_path
):
    @contextmanager
    def serving(**how):
        with (
            serve(home, "--watch", config, **how) as server,
            httpx.Client(base_url=f"{server.url}/v1", trust_env=False, timeout=120) as http,
        ):
            yield http

    def teach(photo, label):
        camera.picture, target = photo, camera.requests + 3
        wait_for(lambda: camera.requests >= target, "the frame")
        core.call("text.set_value", "text.garage_teach_a_label", value=label)
        core.await_state(SENSOR, label)

    def lessons(http):
        return http.get("/learners/garage").json()["labels"]

    closed, opened, other = (files("trashnet").paths[index].read_bytes() for index in (5, 600, 1900))
    camera.picture, config, core = closed, tmp_path / "watch.toml", HomeAssistant(tmp_path / "core", broker)
    config.write_text(f"[watch.garage]\nsource = '{camera.url}'\nfps = 5\n[mqtt]\nurl = '{broker.url}'\n")
    crop = {"left": 0.1, "top": 0.1, "right": 0.9, "bottom": 0.9}

    with core:
        with serving(command=[installed("released/bin/edge-cl")]) as http:
            core.await_state(SENSOR, "unknown")
            http.put("/watches/garage/crop", json=crop).raise_for_status()
            for photo, label in (closed, "closed"), (opened, "open"):
                teach(photo, label)
            released = wait_for(lambda: len(found := set(core.states)) == 5 and found, "the buttons")
        core.await_state(SENSOR, "unavailable")

        with serving() as http:
            core.await_state(SENSOR, "open")
            assert wait_for(lambda: LAST in core.states and set(core.states), "the new sensor") == released | {LAST}
            assert (http.get("/learners/garage").json()["crop"], http.get("/watches/garage").json()["notice"]) == (
                crop,
                None,
            )
            camera.picture = closed
            core.await_state(SENSOR, "closed")
            core.call("button.press", "button.garage_teach_closed")
            core.await_state(LAST, "Taught 'closed'.")
            teach(other, "ajar")
            assert lessons(http) == {"closed": 2, "open": 1, "ajar": 1}

    with serving() as http, core:
        core.await_state(SENSOR, "ajar")
        core.call("button.press", "button.garage_undo")
        wait_for(lambda: "button.garage_teach_ajar" not in core.states, "the button to go")
        assert lessons(http) == {"closed": 2, "open": 1}

        camera.picture = closed
        http.post("/watches/garage/layout", json={"crop": {}, "regions": {ODD: crop, "Sky": [0, 0, 1, 0.2]}})
        core.await_state("sensor.garage_bay_1_u_1", "closed")
        camera.picture = opened
        core.await_state("sensor.garage_bay_1_u_1", "open")
        core.call("select.select_option", "select.garage_teach_bay_1_u_1", option="open")
        wait_for(lambda: lessons(http) == {"closed": 2, "open": 2}, "the region's lesson")
        assert "sensor.garage_sky" in core.states
        http.post("/watches/garage/layout", json={"regions": {ODD: crop}})
        wait_for(lambda: "sensor.garage_sky" not in core.states, "the region's sensor to go")

        broker.send(http.get("/watches/garage").json()["mqtt"]["topic"] + "/teach", "open")
        wait_for(lambda: "which region" in core.states[LAST], "the refusal")
        camera.status = 500
        core.await_state("sensor.garage_bay_1_u_1", "unavailable")
        config.write_text(f"[mqtt]\nurl = '{broker.url}'\n")
        wait_for(lambda: not core.states, "a watch that is removed to leave")
    assert "ERROR" not in core.log.read_text()
