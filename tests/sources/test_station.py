"""Sources and watches on their threads."""

import threading
import time
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest
import soundfile

from edge_cl import Learner
from edge_cl.sources.config import check_config
from edge_cl.sources.station import Station
from tests.servers import wait_for
from tests.sources import peers
from tests.sources.scenes import CLOSED, OPEN, Lender, scene


def configure(station, **watches):
    station.configure(check_config({"watch": watches}, "a test", station._folder))
    station.start()


@contextmanager
def running(lender, folder, listener=lambda state: None, **watches):
    station = Station(lender, folder, listener)
    try:
        configure(station, **watches)
        yield station
    finally:
        station.stop()


def test_a_station_outlasts_a_camera_that_fails_and_never_tells_its_password(rig, camera, caplog):
    camera.picture, told = scene(OPEN), []
    source = camera.url.replace("//", "//admin:hunter2@") + "?password=hunter2"
    with running(Lender(door=rig.learner), rig.folder, told.append, door={"source": source, "fps": 20}) as station:
        wait_for(lambda: told and told[-1].label == "open", "a label")
        camera.status = 503
        wait_for(lambda: "503" in (told[-1].problem or ""), "the outage")
        camera.status = 200
        wait_for(lambda: told[-1].label == "open", "the label again")
    assert all(state.label is None for state in told if not state.available)
    assert "hunter2" not in f"{told} {station.posts['door'].watch.config} {caplog.text} {rig.spans()}"


def test_a_refused_login_is_not_tried_again_for_minutes_unless_it_is_mended(rig, camera):
    camera.picture, camera.login = scene(OPEN), ("admin", "right")
    door = {"source": camera.url, "username": "admin", "password": "wrong"}
    with running(Lender(door=rig.learner), rig.folder, door=door) as station:
        wait_for(lambda: "again in 10 minutes" in station.posts["door"].state.problem, "the refusal")
        time.sleep(0.5)  # any other failure has been tried again by now
        assert camera.requests == 2  # the challenge, and one answer
        configure(station, door=door | {"password": "right"})
        wait_for(lambda: station.posts["door"].state.label == "open", "a label")


def test_watches_share_a_source_each_at_its_own_pace_and_come_and_go(rig, camera):
    camera.picture = scene(OPEN)
    fast, slow = {"source": camera.url, "fps": 40}, {"source": camera.url, "fps": 0.01}
    with running(Lender(**dict.fromkeys("abc", rig.learner)), rig.folder, a=fast) as station:
        first = station.posts["a"]
        configure(station, a=dict(fast), b=dict(fast), c=slow)
        wait_for(lambda: station.posts["b"].watch.frames_seen > 10 and station.posts["c"].state.label, "frames")
        assert len({post.feed for post in station.posts.values()}) == station.posts["c"].watch.frames_seen == 1
        assert camera.requests < first.watch.frames_seen + station.posts["b"].watch.frames_seen - 5
        configure(station, a=dict(fast))
        camera.picture = scene(CLOSED)
        wait_for(lambda: first.state.label == "closed", "the first to go on")
    wait_for(lambda: not first.feed.thread.is_alive(), "the source to be closed")


def test_a_snapshot_is_fetched_only_when_a_watch_will_take_it(rig, camera, monkeypatch):
    camera.picture, go = scene(OPEN), threading.Event()
    embed = rig.learner.backbone.embed
    monkeypatch.setattr(rig.learner.backbone, "embed", lambda sample: go.wait() and embed(sample))
    with running(Lender(door=rig.learner), rig.folder, door={"source": camera.url, "fps": 20}) as station:
        wait_for(lambda: camera.requests, "a fetch")
        time.sleep(0.2)
        fetched = camera.requests
        go.set()
        wait_for(lambda: camera.requests > 3, "more fetches")
        camera.status = 503
        wait_for(lambda: not station.posts["door"].state.available, "the outage")
    assert (fetched, camera.pictures) == (1, station.posts["door"].watch.frames_seen)


def test_a_watch_that_joins_a_folder_gets_its_newest_picture(rig, tmp_path):
    (tmp_path / "now.jpg").write_bytes(scene(OPEN))
    still = {"source": str(tmp_path / "now.jpg"), "fps": 20}
    with running(Lender(a=rig.learner, b=rig.learner), rig.folder, a=still) as station:
        wait_for(lambda: station.posts["a"].state.label, "a label")
        configure(station, a=dict(still), b=dict(still))
        wait_for(lambda: station.posts["b"].state.label == "open", "the same label")


@pytest.fixture
def rtsp(tmp_path):
    with peers.RtspCamera(tmp_path).running() as camera:
        yield camera


@pytest.mark.slow
def test_a_slow_judge_sees_a_fresh_rtsp_picture_for_a_minute_while_its_sound_feeds_another(rig, rtsp, monkeypatch):
    ages, embed = [], rig.learner.backbone.embed

    def slowly(picture):
        time.sleep(0.6)
        ages.append(time.monotonic() - rtsp.taken_at(picture))
        return embed(picture)

    monkeypatch.setattr(rig.learner.backbone, "embed", slowly)
    watches = {"door": {"source": rtsp.url, "change": 0}, "bell": {"source": rtsp.url}}
    with (
        Learner(backbone="whisper-tiny") as bell,
        running(Lender(door=rig.learner, bell=bell), rig.folder, **watches) as station,
    ):
        wait_for(lambda: len(ages) >= 100, "a minute of judgements")
        heard = station.posts["bell"].watch.judge.frame.sample
        assert station.posts["bell"].watch.frames_seen >= 15
    print(f"The oldest picture was {max(ages):.2f} s old when its judgement ended.")
    assert max(ages) < 2
    assert 1 <= len(heard[0]) / heard[1] <= 2
    assert heard[0].max() > 0.1  # the beep
    assert rtsp.log.read_text().count("is reading from") == 1


@pytest.mark.slow
def test_an_rtsp_cameras_certificate_and_login_are_checked(rig, rtsp):
    watches = {
        "checked": {"source": rtsp.secure_url},
        "trusting": {"source": rtsp.secure_url, "verify_tls": False},
        "refused": {"source": rtsp.url, "password": "wrong"},
    }
    with running(Lender(**dict.fromkeys(watches, rig.learner)), rig.folder, **watches) as station:
        wait_for(lambda: station.posts["trusting"].state.frame, "a frame")
        wait_for(lambda: "verify_tls = false" in (station.posts["checked"].state.problem or ""), "the distrust")
        wait_for(lambda: "again in 10 minutes" in station.posts["refused"].state.problem, "the refusal")


@pytest.mark.slow
def test_a_missing_microphone_beside_a_working_one_harms_nothing(tmp_path, monkeypatch):
    soundfile.write(tmp_path / "beep.wav", np.concatenate([np.zeros(16_000), np.sin(np.arange(8_000)) / 2]), 16_000)
    with ExitStack() as stack:
        for name, value in stack.enter_context(peers.pulse_audio(tmp_path)).items():
            monkeypatch.setenv(name, value)
        learner, told = stack.enter_context(Learner(backbone="whisper-tiny")), []
        watches = {"here": {"source": "microphone"}, "gone": {"source": "microphone:no such thing"}}
        station = stack.enter_context(running(Lender(here=learner, gone=learner), tmp_path, told.append, **watches))
        here, gone = station.posts.values()
        wait_for(lambda: here.state.available and "No input device" in gone.state.problem, "both to be tried")
        for heard in range(1, 4):  # meanwhile, the missing one is tried again and again
            with peers.running("paplay", tmp_path / "beep.wav") as player:
                assert player.wait() == 0
            wait_for(lambda heard=heard: here.watch.frames_seen >= heard, "the beep")
        assert {state.problem for state in told if state.name == "here"} <= {"Connecting…", None}
