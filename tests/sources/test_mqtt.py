"""The real commands and backbone between a snapshot camera and a Mosquitto broker, all on loopback."""

import json
import socket
import subprocess
from contextlib import ExitStack

import pytest

import edge_cl
from benchmarks.data import files
from edge_cl.sources.config import MqttConfig, WatchConfig, check_config
from edge_cl.sources.mqtt.bridge import Bridge
from edge_cl.sources.mqtt.identity import Installation
from edge_cl.sources.station import Station
from edge_cl.sources.teaching import Teacher
from edge_cl.sources.watch import Watch
from tests.servers import COMMAND, serve, wait_for
from tests.sources.peers import BASE, PASSWORD
from tests.sources.scenes import Lender

pytestmark = pytest.mark.slow

ODD = '<b>a/ü</b> "#+" {{ 1 }}'


@pytest.fixture
def photos(data, home, camera):
    """Three scenes, of which the learner knows two. The camera shows the first."""
    paths = files("trashnet").paths
    photos = [paths[index].read_bytes() for index in (5, 600, 1900)]
    home.mkdir()
    with edge_cl.Learner(home / "tür.db", backbone="dinov2-small", min_confidence=0) as learner:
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


def test_a_watch_is_followed_and_corrected_over_its_topics(photos, camera, broker, config, home):
    with serve(home, "--watch", config) as server, edge_cl.Client(server.url, "tür") as learner:
        broker.await_label("closed")
        broker.await_last(f"{BASE}/status", "online")
        broker.await_last(f"{BASE}/availability", "online")
        assert broker.buttons == {"closed", "open"}
        [field] = [entity for entity in broker.entities.values() if "max" in entity]

        before = len(broker.labels)
        camera.picture = photos[1]
        broker.await_label("open")
        let_frames_pass(camera)
        assert broker.labels[before:] == ["open"]

        broker.send(field["command_topic"], ODD)
        broker.await_label(ODD)
        wait_for(lambda: ODD in broker.buttons, "a button for the new label")
        assert not any("ü</b>" in topic for topic, _ in broker.heard)

        broker.send(f"{BASE}/undo", "PRESS")
        broker.await_label("open")
        wait_for(lambda: broker.buttons == {"closed", "open"}, "the button to go")
        assert ODD in json.loads(wait_for(lambda: broker.on(f"{BASE}/result")[1:], "the outcome")[0])["message"]
        broker.send(f"{BASE}/redo", "PRESS")
        broker.await_label(ODD)
        broker.send(f"{BASE}/undo", "PRESS")
        broker.await_label("open")
        learner.rename("open", "ajar")
        broker.await_label("ajar")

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
        wait_for(lambda: len(broker.entities) == 6 and broker.labels, "all that is retained")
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


def start_bridge(broker, name, folder, cleanup, topic="edge-cl/test"):
    folder.mkdir(exist_ok=True)
    watch = Watch(name, WatchConfig(source=str(folder)), Lender(), folder)
    bridge = Bridge(MqttConfig(url=broker.url, topic=topic), Installation(folder), Teacher(watch), lambda: None)
    bridge.start()
    cleanup.callback(watch.close)
    cleanup.callback(bridge.stop)
    wait_for(lambda: bridge.link.connected, "the watch to connect")
    broker.await_last(f"{bridge.link.topic}/status", "online")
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


def test_two_boards_of_one_name_keep_apart_and_a_renamed_one_keeps_its_topic(broker, tmp_path, monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "raspberrypi")
    with ExitStack() as cleanup:
        first, second = (start_bridge(broker, "door", tmp_path / board, cleanup, None) for board in "ab")
        assert first.link.topic == "edge-cl/raspberrypi/door" != second.link.topic
        statuses_by_now(broker)
        assert broker.on(f"{first.link.topic}/status") == broker.on(f"{second.link.topic}/status") == ["online"]
    monkeypatch.setattr(socket, "gethostname", lambda: "garage")
    with ExitStack() as cleanup:
        again = [start_bridge(broker, "door", tmp_path / board, cleanup, None).link.topic for board in "ba"]
        assert again == [second.link.topic, first.link.topic]


def test_the_state_tells_when_the_broker_is_lost_or_refuses(broker, tmp_path):
    with ExitStack() as cleanup:
        bridge = start_bridge(broker, "door", tmp_path, cleanup)
        broker.stop()
        wait_for(lambda: not bridge.link.connected and "broker" in bridge.link.problem, "the loss")
        broker.start()
        wait_for(lambda: bridge.link.connected, "the broker again")
        broker.url = broker.url.replace(PASSWORD, "wrong")
        refused = Bridge(MqttConfig(url=broker.url), Installation(tmp_path), bridge._teacher, lambda: None)
        refused.start()
        cleanup.callback(refused.stop)
        wait_for(lambda: "Check the user name" in refused.link.problem, "the refusal")


def test_readings_on_a_topic_feed_a_table_and_a_motion_learner(broker, tmp_path):
    source = f"mqtt://127.0.0.1:{broker.port}/sensors/fan"
    watches = {
        "heat": {"source": source, "columns": ["DHT.warmth"], "debounce": 0, "frozen_after": 3},
        "fan": {"source": source, "window": 8, "columns": ["x", "y"], "debounce": 0},
    }

    def send(warmth, shake):
        for step in range(16):
            reading = {"DHT": {"warmth": warmth + step / 50}, "x": shake * (-1) ** step + step % 3 / 50, "y": 1}
            broker.send("sensors/fan", json.dumps(reading))

    with ExitStack() as cleanup:
        heat, fan = (
            cleanup.enter_context(edge_cl.Learner(backbone=one, min_confidence=0)) for one in ("table", "motion")
        )
        station = Station(Lender(heat=heat, fan=fan), tmp_path, lambda state: None)
        station.configure(check_config({"watch": watches, "mqtt": {"url": broker.url}}, "a test", tmp_path))
        station.start()
        cleanup.callback(station.stop)
        posts = station.posts.values()
        wait_for(lambda: all(post.state.available for post in posts), "the subscription")

        def answers_after(warmth, shake):
            send(warmth, shake)
            last = {"DHT.warmth": warmth + 0.3}, shake
            wait_for(
                lambda: (
                    (frames := [post.watch.judge.frame for post in posts])
                    and all(frames)
                    and (frames[0].sample, round(frames[1].sample["x"][0], 0)) == last
                    and all(post.inbox.is_ready for post in posts)
                ),
                "the readings",
            )
            return [post.state.answer.best for post in posts]

        for label, warmth, shake in ("calm", 20, 0), ("wild", 60, 5), ("calm", 21, 0), ("wild", 61, 6):
            answers_after(warmth, shake)
            for post in posts:
                post.teacher.teach(label)
        assert [answers_after(20, 0), answers_after(60, 5)] == [["calm"] * 2, ["wild"] * 2]
        wait_for(lambda: "No reading" in (station.posts["heat"].state.problem or ""), "the silence to be noticed")
        assert station.posts["fan"].state.available
