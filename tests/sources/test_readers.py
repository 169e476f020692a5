"""Each type of source."""

import json
import os
import ssl
import threading
import time
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from edge_cl.errors import InputError
from edge_cl.kinds.row import LEFT_OUT
from edge_cl.sources.config import WatchConfig
from edge_cl.sources.feed import Feed
from edge_cl.sources.inbox import Inbox
from edge_cl.sources.readers import attached
from edge_cl.sources.readers.base import LoginError, SourceError
from edge_cl.sources.readers.folder import folder
from edge_cl.sources.readers.recording import recording
from edge_cl.sources.readers.snapshots import snapshots
from edge_cl.sources.readers.video import keeping_up, video
from edge_cl.sources.readings import Topic
from tests.sources.peers import certificate
from tests.sources.scenes import scene
from tests.support import require

RATE = 8_000
NO_PYAV = "PyAV is not installed; it is the extra `video`"


def opened(reader, **keys):
    config = WatchConfig(**{"fps": 60} | keys)
    return (getattr(item, "sample", item) for item in reader(config, Feed(config, Inbox(config, "picture"))))


@pytest.mark.parametrize("digest", [False, True])
def test_a_camera_is_logged_into_either_way(camera, digest):
    camera.picture, camera.login, camera.digest = scene(1), ("admin", "p@ss/word"), digest
    assert (
        list(islice(opened(snapshots, source=camera.url, username="admin", password="p@ss/word"), 2)) == [scene(1)] * 2
    )
    assert next(opened(snapshots, source=camera.url.replace("//", "//admin:p%40ss%2Fword@"))) == scene(1)
    with pytest.raises(LoginError, match="refuses the login"):
        next(opened(snapshots, source=camera.url, username="admin", password="wrong"))


def test_a_camera_takes_a_bearer_token(camera):
    camera.picture, camera.token = scene(1), "abc.def"
    assert next(opened(snapshots, source=camera.url, token="abc.def")) == scene(1)


@pytest.mark.slow
def test_a_camera_with_only_rsa_key_exchange_works_without_verification(camera, tmp_path):
    camera.stop()
    camera.picture, camera.tls = scene(1), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    camera.tls.load_cert_chain(*certificate(tmp_path))
    camera.tls.maximum_version = ssl.TLSVersion.TLSv1_2
    camera.tls.set_ciphers("AES128-SHA")
    camera.start()
    assert next(opened(snapshots, source=camera.url, verify_tls=False)) == scene(1)
    with pytest.raises(SourceError, match="verify_tls = false"):
        next(opened(snapshots, source=camera.url))


@pytest.mark.parametrize("with_length", [False, True])
def test_an_mjpeg_stream_stays_open(camera, with_length):
    def parts():
        for seed in range(4):
            length = b"Content-Length: %d\r\n" % len(scene(seed)) if with_length else b""
            yield b"--frame\r\nContent-Type: image/jpeg\r\n" + length + b"\r\n" + scene(seed) + b"\r\n"
        threading.Event().wait(1)

    camera.media_type, camera.picture = "multipart/x-mixed-replace; boundary=frame", parts()
    count = 4 if with_length else 3
    assert [one.rstrip() for one in islice(opened(snapshots, source=camera.url), count)] == list(
        map(scene, range(count))
    )
    assert camera.requests == 1


def test_a_folder_gives_its_newest_picture_and_then_each_finished_file(tmp_path):
    def put(name, content, time):
        (tmp_path / name).write_bytes(content)
        os.utime(tmp_path / name, (time, time))

    put("old.jpg", scene(1), 1)
    put("newest.jpg", scene(2), 2)
    files = opened(folder, source=str(tmp_path))
    assert list(islice(files, 2)) == [scene(2), None]
    put("growing.jpg", scene(3)[:500], 3)
    put("notes.txt", b"hello", 3)
    assert next(files) is None
    put("growing.jpg", scene(3), 5)
    put("old.jpg", scene(4), 4)
    assert list(islice(files, 5)) == [None, scene(4), scene(3), None, None]


def test_one_picture_file_is_given_whenever_it_is_rewritten(tmp_path):
    (tmp_path / "now.jpg").write_bytes(scene(1))
    files = filter(None, opened(folder, source=str(tmp_path / "now.jpg")))
    assert next(files) == scene(1)
    (tmp_path / "now.jpg").write_bytes(scene(2))
    assert next(files) == scene(2)


def test_a_recording_is_played_whole_and_then_ends(tmp_path):
    soundfile.write(tmp_path / "a.wav", sound := np.sin(np.arange(RATE // 4)) / 2, RATE)
    *blocks, end = opened(recording, source=str(tmp_path / "a.wav"))
    assert np.allclose(np.concatenate([block.samples for block in blocks]), sound, atol=1e-4)
    assert (len(end.samples), end.rate) == (0, RATE)


@pytest.mark.parametrize(
    ("payload", "readings"),
    [
        (b"21.5", [["21.5"]]),
        (b"1, 2,ON\n", [["1", " 2", "ON"]]),
        (
            b'{"Time": "2026-05-01T10:00:00", "ts": 1777629600, "DHT": {"wet": 40}}',
            [{"Time": LEFT_OUT, "ts": LEFT_OUT, "DHT.wet": 40}],
        ),
        (b'[{"x": 1}, {"x": 2}]', [{"x": 1}, {"x": 2}]),
    ],
)
def test_a_message_gives_its_readings_without_its_clock(payload, readings):
    assert Topic("row", 4, None, 0).read(payload, [], 0) == readings


@pytest.mark.parametrize("payload", [b'{"a": 1', b"\xff\xd8", b"[" * 100_000, b"[]", b'{"other": 1}'])
def test_a_message_that_is_no_reading_is_refused(payload):
    with pytest.raises(InputError):
        Topic("row", 4, ["a"], 0).read(payload, [], 0)


def test_windows_overlap_by_half_whatever_the_order_of_keys():
    topic = Topic("motion", 4, None, 0)
    messages = (f'{{"y": {-n}, "x": {n}}}' if n % 2 else f'{{"x": {n}, "y": {-n}}}' for n in range(6))
    given = [topic.read(message.encode(), [], 0) for message in messages]
    windows = [[{"x": [*range(start, start + 4)], "y": [*range(-start, -start - 4, -1)]}] for start in (0, 2)]
    assert given == [[], [], [], windows[0], [], windows[1]]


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
    frames = opened(video, source=str(tmp_path / "a.mp4"), fps=4)
    assert ["rgb"[np.argmax(frame.getpixel((9, 9)))] for frame in frames] == list("rrbb")
    with pytest.raises(SourceError, match="No such file"):
        next(opened(video, source=f"/dev/v4l/by-id/{tmp_path.name}"))


@pytest.mark.parametrize(
    ("decoding", "tick", "decoded"),
    [(0.02, 1 / 25, 1_500), (0.02, 1 / 40, 1_500), (0.11, 1 / 25, 30 * 15)],
    ids=["fast board", "slow camera clock", "slow board"],
)
def test_a_stream_that_is_decoded_too_slowly_skips_to_its_key_frames(monkeypatch, decoding, tick, decoded):
    def arriving():
        for number in range(1_500):
            clock.now = max(clock.now, number / 25)
            yield SimpleNamespace(stream=clock, dts=number, time_base=tick, is_keyframe=number % 50 == 0)

    clock, ages = SimpleNamespace(now=0.0), {}
    monkeypatch.setattr(time, "monotonic", lambda: clock.now)
    for packet in keeping_up(arriving(), clock):
        clock.now += decoding
        ages[packet.dts] = clock.now - packet.dts / 25
    assert (len(ages), max(ages.values()) < 1.2) == (decoded, True)
    assert all(number % 50 == 0 or number - 1 in ages for number in ages)  # each needs the one before it


@pytest.mark.slow
def test_a_stream_that_is_off_does_not_tell_its_password(camera):
    require(find_spec("av"), NO_PYAV)
    camera.stop()
    with pytest.raises(SourceError, match="refused") as failure:
        next(opened(video, source=f"rtsp://admin:hunter2@127.0.0.1:{camera.port}/live"))
    assert "hunter2" not in str(failure.value)


@pytest.fixture
def pi_camera(monkeypatch, tmp_path):
    """Puts a stand-in for picamera2 in the capturing process's way. It is told how to behave through this folder."""
    (tmp_path / "picamera2.py").write_text(Path(__file__).with_name("camera_module_3.py").read_text())
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    return tmp_path


@pytest.mark.slow
def test_a_pi_camera_shows_its_whole_field_in_focus(pi_camera):
    assert next(opened(attached.picamera, source="picamera")).shape == (576, 1024, 3)
    asked = json.loads((pi_camera / "configuration").read_text())
    assert (asked["raw"]["size"], asked["controls"]) == ([2304, 1296], {"AfMode": 2})


@pytest.mark.slow
def test_a_pi_camera_that_is_missing_busy_or_stalls_says_so_and_leaves_nothing_open(pi_camera, monkeypatch):
    before = len(list(Path("/dev/fd").iterdir()))
    with pytest.raises(SourceError, match="it is not there"):
        next(opened(attached.picamera, source="picamera:1"))
    (pi_camera / "busy").touch()
    with pytest.raises(SourceError, match="another program"):
        next(opened(attached.picamera, source="picamera"))
    (pi_camera / "busy").unlink()
    next(frames := opened(attached.picamera, source="picamera", timeout=1))
    (pi_camera / "stalls").touch()
    with pytest.raises(SourceError, match="does not answer"):
        next(frames)
    assert len(list(Path("/dev/fd").iterdir())) <= before
