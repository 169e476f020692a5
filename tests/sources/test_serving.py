"""Watches in the real server, through their routes and commands."""

import csv
import subprocess
import sys
from contextlib import contextmanager
from io import BytesIO

import httpx
import numpy as np
import pytest
import soundfile
from PIL import Image

import edge_cl
from benchmarks.data import ROOT, files
from tests.servers import COMMAND, serve, wait_for
from tests.sources.peers import PASSWORD, running

pytestmark = pytest.mark.slow

PATH = "/v1/watches/tür"
CROP = {"left": 0.25, "top": 0, "right": 0.75, "bottom": 0.5}


@contextmanager
def serving(home, *options):
    with serve(home, *options) as server, httpx.Client(base_url=server.url, trust_env=False, timeout=120) as http:
        yield http


def run(*arguments, typed=""):
    return subprocess.run([*COMMAND, *arguments], input=typed, capture_output=True, text=True, check=False)


def test_a_source_is_added_taught_and_removed_while_the_server_runs(data, camera, home, tmp_path):
    photo = camera.picture = files("trashnet").paths[5].read_bytes()
    camera.login = "admin", PASSWORD
    with serving(home) as http:
        assert http.get("/v1/watches").json()["watches"] == []
        assert "being watched" in run("add-source", "tür", camera.url, "--username", "admin", typed=PASSWORD).stdout
        [waiting] = wait_for(lambda: http.get(PATH).json()["unsure"], "an unsure frame")
        assert Image.open(BytesIO(http.get(f"{PATH}/unsure/{waiting['id']}").content)).format == "JPEG"
        assert http.post(f"{PATH}/unsure/learn", json={"ids": [waiting["id"]], "label": "box"}).json()["lessons"]
        assert [http.get(PATH).json()[key] for key in ("label", "unsure")] == ["box", []]
        assert http.delete(f"{PATH}/unsure/{waiting['id']}").status_code == 404

        assert http.put(f"{PATH}/crop", json=CROP | {"right": 0.1}).status_code == 422
        assert http.put(f"{PATH}/crop", json=CROP | {"source": "usb"}).status_code == 422
        assert http.post(f"{PATH}/layout", json={"crop": CROP, "preview": True}).json()["stale"]
        assert http.put(f"{PATH}/crop", json=CROP).json()["crop"] == CROP
        frame = http.get(f"{PATH}/frame")
        assert Image.open(BytesIO(frame.content)).size == Image.open(BytesIO(photo)).size
        assert http.post(f"{PATH}/learn", json={"label": "lid", "frame": int(frame.headers["X-Frame"])}).is_success
        assert http.get(PATH).json()["label"] == "lid"

        camera.status = 500
        wait_for(lambda: not http.get(PATH).json()["available"], "the outage")
        assert [http.get(f"{PATH}/frame").status_code, http.get("/v1/watches/other").status_code] == [409, 404]
        camera.status = 200
        told = "".join(http.get(path).text for path in ("/v1/watches", f"{PATH}/history", "/metrics", "/openapi.json"))
        assert 'edge_cl_watch_up{learner="tür"}' in told
        assert PASSWORD not in told
        assert f"127.0.0.1:{camera.port}" not in told
        assert not [file.name for file in home.iterdir() if file.stat().st_mode & 0o077 and file.stat().st_size]

    with serving(home) as http, edge_cl.Client(str(http.base_url), "tür") as learner:
        wait_for(lambda: http.get(PATH).json()["label"] == "lid", "the kept source and crop")
        rows = list(csv.DictReader(run("timeline", "tür", "--since", "1h").stdout.splitlines()))
        assert [row["label"] or row["state"] for row in rows][:2] == ["unsure", "box"]
        assert [row["label"] or row["state"] for row in rows][-2:] == ["off", "lid"]
        totals = csv.DictReader(run("timeline", "tür", "--totals").stdout.splitlines())
        assert sum(int(total["spans"]) for total in totals) == len(rows)
        assert "no history of a region" in run("timeline", "tür", "--region", "left").stderr
        assert list(csv.DictReader(http.get(f"{PATH}/history?format=csv").text.splitlines())) == rows

        learner.backup(tmp_path / "backup")
        learner.delete()
        wait_for(lambda: http.get(PATH).json()["labels"] == [], "an empty learner")
        assert (learner.status().crop, http.get(PATH).json()["available"]) == (CROP, True)
        assert "lid" not in http.get(f"{PATH}/history").text
        learner.restore(tmp_path / "backup")
        wait_for(lambda: http.get(PATH).json()["label"] == "lid", "the restored learner")

        assert run("remove-source", "tür").returncode == 0
        assert http.get(PATH).status_code == 404

        with running(*COMMAND, "watch", "tür", camera.url.replace("//", f"//admin:{PASSWORD}@"), stdout=-1) as alone:
            assert b": lid (" in alone.stdout.readline()
            learner.rename("lid", "cap")
            assert b": cap (" in alone.stdout.readline()


def test_add_source_asks_for_the_brokers_password_and_says_whether_it_is_connected(data, camera, broker, home):
    camera.picture, camera.login = files("trashnet").paths[5].read_bytes(), ("admin", "the camera's")

    def add(url, *typed):
        options = ["--username", "admin", "--mqtt", url]
        return run("add-source", "door", camera.url, *options, typed="\n".join(["the camera's", *typed])).stdout

    with serve(home):
        assert "broker refuses" in add(f"mqtt://127.0.0.1:{broker.port}")
        add(f"mqtt://home@127.0.0.1:{broker.port}", PASSWORD)
        wait_for(lambda: broker.entities, "the sensor")
        add("none")
        wait_for(lambda: not broker.entities, "the sensor to leave")


def test_the_server_follows_its_file_but_not_into_a_mistake(data, home, tmp_path):
    photo, config = files("trashnet").paths[5], tmp_path / "watch.toml"
    config.write_text(f"[watch.a]\nsource = '{photo}'\n")
    with serve(home, "--watch", config) as server, httpx.Client(base_url=server.url, trust_env=False) as http:
        assert "Edit that" in run("remove-source", "a").stderr
        config.write_text(f"[watch.a]\nsorce = '{photo}'\n")
        wait_for(lambda: "stay as they were" in server.log.read_text(), "the refusal")
        config.write_text(f"[watch.a]\nsource = '{photo}'\nregions.top = [0, 0, 1, 0.5, 10]\n")
        [region] = wait_for(lambda: http.get("/v1/watches/a").json().get("regions"), "the region")
        assert (region["name"], region["box"]["angle"]) == ("top", 10)


def test_a_learner_that_was_made_on_a_guess_gives_way_to_what_the_source_sends(data, broker, home, tmp_path):
    def state(name):
        return http.get(f"/v1/watches/{name}").json()

    (tmp_path / "in").mkdir()
    (config := tmp_path / "watch.toml").write_text(
        f"[watch.bell]\nsource = 'in'\n[watch.cats]\nsource = '{broker.url}/frigate/yard/cat/snapshot'\n"
    )
    photos = [files("trashnet").paths[index].read_bytes() for index in (5, 600)]
    with serving(home, "--watch", config) as http:
        wait_for(lambda: state("bell")["available"] and state("cats")["available"], "both sources")
        assert [state("bell")["kind"], state("cats")["kind"]] == ["picture", "row"]
        soundfile.write(tmp_path / "in/ring.wav", np.sin(np.arange(8_000)) / 2, 16_000)
        [ring] = wait_for(lambda: state("bell")["unsure"], "the sound")
        assert (state("bell")["kind"], ring["seconds"]) == ("sound", 0.5)

        for photo, name in zip([*photos, photos[0]], ["Tom", "Kit", None], strict=True):
            before = state("cats")["frame"]
            broker.send("frigate/yard/cat/snapshot", photo, retain=True)
            wait_for(lambda before=before: state("cats")["frame"] != before, "the crop")
            if name:
                http.post("/v1/watches/cats/learn", json={"label": name}).raise_for_status()
        assert state("cats")["label"] == "Tom"
    with serving(home, "--watch", config) as http:
        wait_for(lambda: state("cats")["label"] == "Tom", "the retained crop")


def test_the_benchmark_runs(data):
    command = [sys.executable, "-m", "benchmarks.watching", "parking", "--quick"]
    assert "80 labels on the later days" in subprocess.check_output(command, cwd=ROOT, text=True)
