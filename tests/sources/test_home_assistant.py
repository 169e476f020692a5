"""The real Home Assistant core, with the real server between a snapshot camera and Mosquitto."""

import csv
from contextlib import contextmanager

import httpx
import numpy as np
import pytest

from benchmarks.data import files
from tests.servers import serve, wait_for
from tests.sources.peers import HomeAssistant, installed

pytestmark = pytest.mark.slow

SENSOR, LAST = "sensor.garage", "sensor.garage_last_command"
ODD = 'Bay #1/+ "ü" {{ 1 }}'
BAY = "sensor.lot_bay_1_u_1"
CROP = {"left": 0.1, "top": 0.1, "right": 0.9, "bottom": 0.9}


@pytest.fixture
def core(tmp_path, broker):
    core = HomeAssistant(tmp_path / "core", broker)
    yield core
    assert "ERROR" not in core.log.read_text()


@pytest.fixture
def serving(home, tmp_path, camera, broker):
    """Runs a server whose watches, given with their keys, all look at the camera."""

    def configure(**watches):
        tables = [f"[watch.{name}]\nsource = '{camera.url}'\nfps = 20\n{keys}\n" for name, keys in watches.items()]
        (tmp_path / "watch.toml").write_text("".join(tables) + f"[mqtt]\nurl = '{broker.url}'\n")

    @contextmanager
    def serving(**how):
        with (
            serve(home, "--watch", tmp_path / "watch.toml", **how) as server,
            httpx.Client(base_url=f"{server.url}/v1", trust_env=False, timeout=120) as http,
        ):
            yield http

    serving.configure = configure
    return serving


def show(camera, http, name, picture):
    """Give the watch's state once it has judged the picture."""
    camera.picture = picture
    wait_for(lambda: http.get(f"/watches/{name}/frame").content == picture, "the frame")
    number = int(http.get(f"/watches/{name}/frame").headers["X-Frame"])
    return wait_for(lambda: (state := http.get(f"/watches/{name}").json())["frame"] >= number and state, "its answer")


def lessons(http, name):
    return http.get(f"/learners/{name}").json()["labels"]


def test_an_installation_of_the_last_release_is_upgraded_renamed_deleted_and_restarted(data, camera, core, serving):
    def teach(photo, label):
        show(camera, http, "garage", photo)
        core.call("text.set_value", "text.garage_teach_a_label", value=label)
        core.await_state(SENSOR, label)

    def past(name, **which):
        spans = http.get(f"/watches/{name}/history", params={"state": "label", **which}).json()["spans"]
        return [span["label"] for span in spans]

    closed, opened, other = (files("trashnet").paths[index].read_bytes() for index in (5, 600, 1900))
    camera.picture = closed
    serving.configure(garage="debounce = 0", lot="debounce = 0")

    with core:
        with serving(command=[installed("released/bin/edge-cl")]) as http:
            core.await_state(SENSOR, "unknown")
            http.put("/watches/garage/crop", json=CROP).raise_for_status()
            core.await_state("sensor.lot", "unknown")
            http.post("/watches/lot/layout", json={"regions": {ODD: CROP, "Sky": [0, 0, 1, 0.2]}}).raise_for_status()
            for photo, label, use in (closed, "closed", "none"), (opened, "open", "car"):
                teach(photo, label)
                show(camera, http, "lot", photo)
                http.post("/watches/lot/learn", json={"label": use, "region": ODD}).raise_for_status()
            core.await_state(BAY, "car")
            released = wait_for(lambda: len(found := set(core.states)) == 13 and found, "all entities")
        core.await_state(SENSOR, "unavailable")

        with serving() as http:
            core.await_state(SENSOR, "open")
            core.await_state(BAY, "car")
            assert set(core.states) == released
            assert [http.get("/watches/garage").json()[key] for key in ("crop", "notice")] == [CROP, None]
            camera.picture = closed
            core.await_state(SENSOR, "closed")
            core.await_state("select.lot_teach_bay_1_u_1", "(none)")
            core.call("select.select_option", "select.lot_teach_bay_1_u_1", option="(none)")
            wait_for(lambda: lessons(http, "lot") == {"none": 2, "car": 1}, "the region's lesson")

            http.post("/learners/garage/rename", json={"old": "closed", "new": "shut"}).raise_for_status()
            http.post("/watches/lot/layout", json={"regions": {"Left": CROP}}).raise_for_status()
            core.await_state(SENSOR, "shut")
            wait_for(lambda: "Left" in core.ask("states")[BAY]["friendly_name"], "the region's new name")
            wait_for(lambda: set(core.states) == {one for one in released if "sky" not in one}, "the other to go")
            assert past("garage") == ["shut", "open", "open", "shut"]
            assert past("lot", region="Left") == ["none", "car", "car", "none"]
            core.call("button.press", "button.garage_teach_closed")
            core.await_state(LAST, "Taught 'shut'.")
            teach(other, "ajar")
            assert lessons(http, "garage") == {"shut": 2, "open": 1, "ajar": 1}

    with serving() as http:
        with core:
            core.await_state(SENSOR, "ajar")
            core.call("button.press", "button.garage_undo")
            wait_for(lambda: "button.garage_teach_ajar" not in core.states, "the button to go")
            camera.picture = opened
            core.await_state(BAY, "car")
            core.await_birth()
            # The watch answers the birth before this refusal. Deleted amid that answer, the device would be made anew.
            undone = wait_for(lambda: (said := core.states[LAST]).startswith("Undone") and said, "the undo's answer")
            core.broker.send(http.get("/watches/garage").json()["mqtt"]["topic"] + "/teach", " ")
            wait_for(lambda: core.states[LAST] != undone, "the refusal")
            core.ask("delete_device", entity=SENSOR)
            wait_for(lambda: not any("garage" in topic for topic in core.broker.entities), "its messages to be cleared")
            assert SENSOR not in core.states
        with core:
            core.await_state(SENSOR, "open")
            core.broker.send(http.get("/watches/lot").json()["mqtt"]["topic"] + "/teach", "car")
            wait_for(lambda: "which region" in core.states["sensor.lot_last_command"], "the refusal")
            camera.status = 500
            core.await_state(BAY, "unavailable")
            serving.configure()
            wait_for(lambda: not core.states, "the watches that are removed to leave")


def test_a_dial_is_a_number_and_a_faulty_solar_cell_a_problem(data, camera, core, serving):
    def command(service, entity, name, **fields):
        before = http.get(f"/learners/{name}").json()["lessons"]
        core.call(service, entity, **fields)
        wait_for(lambda: http.get(f"/learners/{name}").json()["lessons"] > before, "the lesson")

    def read(picture):
        value = show(camera, http, "dial", picture)["value"]
        wait_for(lambda: core.states["sensor.dial"] == ("unknown" if value is None else str(value)), "the number")
        return np.nan if value is None else float(core.states["sensor.dial"])

    def is_problem(path):
        state = show(camera, http, "cell", path.read_bytes())
        core.await_state("binary_sensor.cell_unusual", "on" if state["unusual"] else "off")
        core.await_state("sensor.cell", "unusual" if state["unusual"] else "good")
        core.await_state("sensor.cell_unusualness", str(state["unusualness"]))
        return state["unusual"]

    rows = csv.DictReader((data / "dial/readings.csv").read_text().splitlines())
    dials = [((data / "dial" / row["file"]).read_bytes(), float(row["reading"])) for row in rows]
    dials = [(picture, reading) for picture, reading in dials if 1 <= reading <= 9]
    good, faulty = (sorted((data / "solar_cells" / name).iterdir()) for name in ("good", "faulty"))
    camera.picture = dials[0][0]
    serving.configure(dial="task = 'regress'\nunit = 'L'\ndebounce = 0")

    with core, serving() as http:
        core.await_state("sensor.dial", "unknown")
        for picture, reading in dials[:30]:
            show(camera, http, "dial", picture)
            command("number.set_value", "number.dial_teach_a_value", "dial", value=reading)
        errors = np.array([abs(read(picture) - reading) for picture, reading in dials[30:]])
        print(f"Of {len(errors)} later frames, {np.isfinite(errors).sum()} were read, {np.nanmean(errors):.2f} off.")
        assert np.nanmean(errors) <= 0.4
        assert np.isfinite(errors).mean() >= 0.85
        read(dials[0][0])
        sensor = core.ask("states")["sensor.dial"]
        assert (sensor["unit_of_measurement"], sensor["state_class"]) == ("L", "measurement")
        assert sensor["low"] < float(sensor["state"]) < sensor["high"]
        assert http.get("/watches/dial/history").json()["series"][0]["points"]

        camera.picture = good[0].read_bytes()
        serving.configure(cell="debounce = 0")
        core.await_state("sensor.cell", "unknown")
        core.call("text.set_value", "text.cell_teach_a_label", value="good")
        core.await_state("sensor.cell", "good")
        for path in good[4::4]:
            show(camera, http, "cell", path.read_bytes())
            command("button.press", "button.cell_teach_good", "cell")
        assert core.ask("states")["binary_sensor.cell_unusual"]["device_class"] == "problem"
        show(camera, http, "cell", faulty[0].read_bytes())
        core.call("button.press", "button.cell_teach_as_unusual")
        core.await_state("sensor.cell_last_command", "Taught as unusual.")
        caught, false_alarms = (np.mean([is_problem(path) for path in some]) for some in (faulty[1::4], good[2::8]))
        print(f"{caught:.0%} of the faulty cells were a problem, and {false_alarms:.0%} of the good ones.")
        assert caught >= 0.6
        assert false_alarms <= 0.3
