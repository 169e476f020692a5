"""Each kind of source, and the configuration that names them."""

import os
import sys
import threading
from importlib.util import find_spec
from itertools import islice
from unittest.mock import Mock, call

import numpy as np
import pytest
import soundfile

from benchmarks.watching import OneLearner
from edge_cl import Learner
from edge_cl.errors import InputError, StateError
from edge_cl.sources.base import SourceError
from edge_cl.sources.config import WatchConfig, check_config, read_config
from edge_cl.sources.folder import arrivals
from edge_cl.sources.microphone import recording, sounds_in
from edge_cl.sources.picamera import picamera
from edge_cl.sources.snapshots import snapshots
from edge_cl.sources.station import Station
from edge_cl.sources.video import video
from tests.servers import wait_for
from tests.sources.scenes import PixelLearner, scene
from tests.support import require

RATE = 8_000
NO_PYAV = "PyAV is not installed; it is the extra `video`"


def opened(generator, *arguments, **settings):
    return generator(WatchConfig(fps=60, **settings), *arguments, threading.Event())


@pytest.mark.parametrize("digest", [False, True])
def test_a_camera_is_logged_into_either_way(camera, digest):
    camera.picture, camera.login, camera.digest = scene(1), ("admin", "p@ss/word"), digest
    assert (
        list(islice(opened(snapshots, source=camera.url, username="admin", password="p@ss/word"), 2)) == [scene(1)] * 2
    )
    assert next(opened(snapshots, source=camera.url.replace("//", "//admin:p%40ss%2Fword@"))) == scene(1)
    with pytest.raises(SourceError, match="refuses the login"):
        next(opened(snapshots, source=camera.url, username="admin", password="wrong"))


def test_an_mjpeg_stream_gives_its_first_picture(camera):
    camera.media_type = "multipart/x-mixed-replace; boundary=frame"
    camera.picture = b"".join(b"--frame\r\nContent-Type: image/jpeg\r\n\r\n" + scene(seed) + b"\r\n" for seed in (1, 2))
    assert next(opened(snapshots, source=camera.url)).rstrip() == scene(1)


def test_a_station_outlasts_a_camera_that_fails_and_never_tells_its_password(camera, tmp_path, caplog):
    camera.picture, told = scene(1), []
    source = camera.url.replace("//", "//admin:hunter2@") + "?password=hunter2"
    with PixelLearner() as learner:
        learner.learn(scene(1), "open")
        config = check_config({"watch": {"door": {"source": source, "fps": 20}}}, "a test", tmp_path)
        station = Station(config, OneLearner(learner), tmp_path)
        station.listen(told.append)
        station.start()
        try:
            wait_for(lambda: told and told[-1].label == "open", "a label")
            camera.status = 503
            wait_for(lambda: "503" in (told[-1].problem or ""), "the outage")
            camera.status = 200
            wait_for(lambda: told[-1].label == "open", "the label again")
        finally:
            station.stop()
    assert all(state.label is None for state in told if not state.available)
    assert "hunter2" not in f"{told} {config} {caplog.text}"


def test_a_folder_gives_its_newest_picture_and_then_each_finished_file(tmp_path):
    def put(name, content, time):
        (tmp_path / name).write_bytes(content)
        os.utime(tmp_path / name, (time, time))

    put("old.jpg", scene(1), 1)
    put("newest.jpg", scene(2), 2)
    files = opened(arrivals, "picture", source=str(tmp_path))
    assert list(islice(files, 2)) == [scene(2), None]
    put("growing.jpg", scene(3)[:500], 3)
    put("notes.txt", b"hello", 3)
    assert next(files) is None
    put("growing.jpg", scene(3), 5)
    put("old.jpg", scene(4), 4)
    assert list(islice(files, 5)) == [None, scene(4), scene(3), None, None]


def test_one_picture_file_is_given_whenever_it_is_rewritten(tmp_path):
    (tmp_path / "now.jpg").write_bytes(scene(1))
    files = filter(None, opened(arrivals, "picture", source=str(tmp_path / "now.jpg")))
    assert next(files) == scene(1)
    (tmp_path / "now.jpg").write_bytes(scene(2))
    assert next(files) == scene(2)


def noise(seconds, level):
    return np.random.default_rng(0).normal(0, level, int(seconds * RATE)).astype(np.float32)


def beep(seconds):
    return 0.3 * np.sin(np.arange(int(seconds * RATE), dtype=np.float32))


def heard(*parts):
    blocks = np.concatenate(parts).reshape(-1, RATE // 10)
    return [len(sound[0]) / RATE for sound in sounds_in(blocks, RATE, 12) if sound]


def test_silence_and_steady_noise_are_not_sounds_but_a_beep_above_them_is():
    assert heard(noise(5, 0)) == heard(noise(5, 0), noise(5, 0.0003)) == heard(noise(5, 0.05)) == []
    assert heard(noise(2, 0.01), beep(0.3), noise(0.2, 0.01), beep(0.3), noise(2, 0.01), beep(0.1), noise(1, 0.01)) == [
        1.2,
        0.5,
    ]


def test_a_long_sound_is_cut_and_its_short_rest_is_no_new_sound():
    assert heard(noise(1, 0.01), beep(4.1), noise(1, 0.01), beep(0.1), noise(1, 0.01)) == [2, 2, 0.5]


def test_a_fan_becomes_background_and_a_beeping_alarm_never_does():
    assert len(heard(noise(30, 0.002), noise(120, 0.05))) <= 15
    assert len(heard(noise(1, 0.002), *[beep(1), noise(1, 0.002)] * 60)) == 60


def test_a_recording_is_cut_like_a_microphone(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.concatenate([noise(0.2, 0.001), beep(0.25)]), RATE)
    [(sound, rate)] = filter(None, opened(recording, source=str(tmp_path / "a.wav")))
    assert (len(sound), rate) == (0.4 * RATE, RATE)


@pytest.mark.slow
def test_a_video_file_gives_frames_at_the_asked_rate(tmp_path):
    require(find_spec("av"), NO_PYAV)
    import av

    with av.open(tmp_path / "a.mp4", "w") as file:
        stream = file.add_stream("mpeg4", rate=20, width=64, height=48)
        for number in range(20):
            pixels = np.full((48, 64, 3), (200, 0, 0) if number < 10 else (0, 0, 200), np.uint8)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        file.mux(stream.encode())
    frames = video(WatchConfig(source=str(tmp_path / "a.mp4"), fps=4), threading.Event())
    assert ["rgb"[np.argmax(frame.getpixel((9, 9)))] for frame in frames] == list("rrbb")
    with pytest.raises(SourceError, match="No such file"):
        next(opened(video, source=f"/dev/v4l/by-id/{tmp_path.name}"))


@pytest.mark.slow
def test_a_stream_that_is_off_does_not_tell_its_password(camera):
    require(find_spec("av"), NO_PYAV)
    camera.stop()
    with pytest.raises(SourceError, match="refused") as failure:
        next(opened(video, source=f"rtsp://admin:hunter2@127.0.0.1:{camera.port}/live"))
    assert "hunter2" not in str(failure.value)


@pytest.fixture
def pi_camera(monkeypatch):
    """Stands in for picamera2 with one camera, whose calls it gives. It opens and closes its pipe as that does."""
    calls = Mock()

    class Picamera2:
        global_camera_info = Mock(return_value=[{"Model": "imx708", "Num": 0}])

        def __init__(self, number):
            reading, self.notifyme_w = os.pipe()
            self.notifymeread, self.is_open = os.fdopen(reading, "rb"), False
            calls.pipe = self.notifyme_w
            calls.acquire()
            self.is_open = True
            calls.find_modes()

        def close(self):
            if self.is_open:
                calls.close()
                self.notifymeread.close()
                os.close(self.notifyme_w)

        def __getattr__(self, name):
            return getattr(calls, name)

    monkeypatch.setitem(sys.modules, "picamera2", Mock(Picamera2=Picamera2))
    monkeypatch.setenv("LIBCAMERA_LOG_LEVELS", "ERROR")
    return calls


def test_a_missing_pi_camera_is_reported(pi_camera):
    with pytest.raises(SourceError, match="it is not there"):
        next(opened(picamera, source="picamera:1"))


@pytest.mark.parametrize("step", ["acquire", "find_modes"])
def test_a_pi_camera_that_cannot_be_opened_leaves_nothing_open(pi_camera, monkeypatch, step):
    getattr(pi_camera, step).side_effect = RuntimeError("Camera __init__ sequence did not complete.")
    monkeypatch.setattr(os, "close", close := Mock(wraps=os.close))
    with pytest.raises(SourceError, match="another program"):
        next(opened(picamera, source="picamera"))
    assert close.call_args_list.count(call(pi_camera.pipe)) == 1
    assert pi_camera.close.called == (step == "find_modes")


def test_a_pi_camera_that_stalls_is_flushed_and_closed(pi_camera):
    pixels = np.zeros((768, 1024, 3), np.uint8)
    pi_camera.wait.side_effect = [pixels, TimeoutError]
    frames = opened(picamera, source="picamera")
    assert next(frames) is pixels
    with pytest.raises(SourceError, match="does not answer"):
        next(frames)
    assert [name for name, *_ in pi_camera.method_calls[-2:]] == ["cancel_all_and_flush", "close"]


@pytest.mark.parametrize(
    ("source", "library", "remedy"),
    [("usb", "av", "pip install av"), ("microphone", "sounddevice", "libportaudio2"), ("picamera", "picamera2", "apt")],
)
def test_a_missing_library_explains_its_install(monkeypatch, tmp_path, source, library, remedy):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(InputError, match=remedy):
        Station(check_config({"watch": {"door": {"source": source}}}, "a test", tmp_path), None, tmp_path)


def test_a_learner_of_another_kind_is_refused(tmp_path):
    with Learner(backbone="table") as learner:
        config = check_config({"watch": {"door": {"source": "."}}}, "a test", tmp_path)
        station = Station(config, OneLearner(learner), tmp_path)
        with pytest.raises(StateError, match="classifies pictures"):
            station.prepare(station.watches["door"])


def test_a_configuration_is_read_as_notepad_saves_it_with_paths_beside_it(tmp_path):
    (tmp_path / "shots").mkdir()
    text = "[watch.'tür']\r\nsource = 'shots'\r\nbackbone = 'mine'\r\ncrop = [0, 0.5, 1, 1]\r\n"
    text += "[mqtt]\r\nurl = 'broker.local'\r\n"
    (tmp_path / "watch.toml").write_bytes(text.encode("utf-8-sig"))
    door = read_config(tmp_path / "watch.toml").watch["tür"]
    assert (door.type, door.place, door.crop.top) == ("folder", str(tmp_path / "shots"), 0.5)
    assert door.backbone == str(tmp_path / "mine")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", r"needs a table"),
        ("[watch.a]\nsource = http://u:hunter2@x", "not TOML"),
        ("[watch.a]\nsorce = 'http://u:hunter2@x'", "sorce: There is no such key"),
        ("[watch.a]\nsource = 'ftp://u:hunter2@x'", "Expected an address"),
        ("[watch.a]\nsource = 'http://u:hunter2/@x'", "percent-encoding"),
        ("[watch.a]\nsource = 'u:hunter2@x/now.jpg'", "no such file or folder"),
        ("[watch.a]\nsource = 'usb'\nfps = 0", "watch.a.fps"),
        ("[watch.a]\nsource = 'usb'\ncrop = [0.5, 0, 0.4, 1]", "Right must be"),
        ("[watch.a]\nsource = 'usb'\n[watch.b]\nsource = '/dev/video0'", "a and b name the same camera"),
        ("[watch.a]\nsource = 'picamera'\n[watch.b]\nsource = 'picamera:0'", "a and b name the same camera"),
        ("[watch.a]\nsource = '~no-such-user/shots'", "no such file or folder"),
        ("[watch.'a/#']\nsource = 'usb'", "cannot name a learner"),
        ("[watch.a]\nsource = 'usb'\n[mqtt]\nurl = 'x'\npassword = ['hunter2']", "mqtt.password"),
        ("[watch.a]\nsource = 'usb'\n[mqtt]\nurl = 'x'\ntopic = 'a/#'", "mqtt.topic"),
    ],
)
def test_a_wrong_configuration_names_its_key_but_no_value(tmp_path, text, cause):
    (tmp_path / "watch.toml").write_text(text)
    with pytest.raises(InputError, match=cause) as failure:
        read_config(tmp_path / "watch.toml")
    assert "hunter2" not in str(failure.value)
