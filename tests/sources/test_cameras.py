"""Cameras, folders and topics as they really behave."""

import base64
import os
import time
from functools import partial
from io import BytesIO
from itertools import islice

import pytest
from PIL import Image, ImageDraw

from edge_cl.sources import feed
from edge_cl.sources.config import WatchConfig, read_config
from edge_cl.sources.inbox import Inbox, Outage
from edge_cl.sources.readers import folder as folders
from edge_cl.sources.readers.base import LoginError, Message, SourceError, Whole
from edge_cl.sources.readers.snapshots import snapshots
from tests.servers import wait_for
from tests.sources.scenes import CLOSED, OPEN, Lender, scene
from tests.sources.test_readers import opened
from tests.sources.test_station import running


def test_a_whole_picture_is_taken_although_the_camera_announces_more(camera):
    camera.picture, camera.headers = scene(1), {"Content-Length": len(scene(1)) + 48}
    assert next(opened(snapshots, source=camera.url)) == scene(1)
    camera.picture = scene(1)[:-100]
    with pytest.raises(SourceError, match="breaks off early"):
        next(opened(snapshots, source=camera.url))


def test_a_redirect_is_followed_only_within_the_camera(camera):
    old = camera.url.replace("now.jpg", "old")
    camera.picture, camera.login, camera.digest = scene(1), ("admin", "secret"), True
    camera.moved = {"/old": "/now.jpg"}
    assert list(islice(opened(snapshots, source=old, username="admin", password="secret"), 2)) == [scene(1)] * 2
    for target, requests in (camera.url.replace("127.0.0.1", "localhost"), 1), ("/old", 4):
        camera.moved, camera.requests = {"/old": target}, 0
        with pytest.raises(SourceError, match="redirects"):
            next(opened(snapshots, source=old))
        assert camera.requests == requests


@pytest.mark.parametrize(
    ("body", "headers", "error", "cause"),
    [
        (b'[{"error": {"detail": "login failed"}}]', {}, LoginError, "refuses the login"),
        (b"<html>Starting</html>", {}, SourceError, "no picture"),
        (scene(1), {"X-Frigate-Offline": "true"}, SourceError, "offline"),
    ],
    ids=["login", "page", "frigate"],
)
def test_a_failure_inside_status_200_is_an_outage(camera, body, headers, error, cause):
    camera.picture, camera.headers = body, headers
    with pytest.raises(error, match=cause):
        next(opened(snapshots, source=camera.url))


def test_a_login_that_has_worked_is_soon_tried_twice_more_and_then_when_asked(rig, camera, monkeypatch):
    monkeypatch.setattr(feed, "_PROVEN_LOGIN_RETRY_SECONDS", (0.01, 0.02, 600))
    camera.picture = scene(OPEN)
    with running(Lender(door=rig.learner), rig.folder, door={"source": camera.url, "fps": 20}) as station:
        post = station.posts["door"]
        wait_for(lambda: post.state.label, "a label")
        camera.status = 403
        assert wait_for(lambda: post.state.retry_at, "the long wait") > time.time() + 400
        assert camera.requests - camera.pictures == 3
        camera.status = 200
        post.retry()
        wait_for(lambda: post.state.label == "open", "the label again")
        assert post.state.retry_at is None


def screen(kind, text="Ready", background=None):
    image = Image.open(BytesIO(background)) if background else Image.new("RGB", (320, 240), (30, 60, 90))
    ImageDraw.Draw(image).text((20, 20), text)
    image.save(file := BytesIO(), kind)
    return file.getvalue()


def by_night(noise):
    """All is black but for one lamp."""
    image = Image.new("RGB", (192, 144))
    image.paste(Image.open(BytesIO(scene(OPEN, noise))).crop((0, 0, 64, 64)))
    image.save(file := BytesIO(), "JPEG")
    return file.getvalue()


def after(door, frame, seconds):
    door.show(frame)
    door.now += seconds
    return door.show(frame, frame)


@pytest.mark.parametrize("picture", [partial(scene, OPEN), by_night])
def test_a_camera_that_repeats_one_file_becomes_unavailable_also_after_a_restart(rig, picture):
    door = rig()
    door.show(picture(1))
    assert after(door, picture(2), 280).available
    assert "very same picture" in after(door, picture(2), 30).problem
    assert not after(rig(), picture(2), 310).available
    assert door.show(OPEN).label == "open"
    assert after(rig(frozen_after=0), picture(2), 9_000).available


@pytest.mark.parametrize("background", [None, scene(OPEN)], ids=["plain", "photo"])
@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_a_still_screen_is_not_frozen_whatever_it_shows(rig, kind, background):
    washer = rig()
    washer.show(screen(kind, background=scene(3)), *(screen(kind, f"{seconds} s", background) for seconds in range(9)))
    assert after(washer, screen(kind, background=background), 90_000).available
    assert not after(rig(frozen_after=60), screen(kind, background=background), 90).available


def test_of_files_that_have_never_changed_only_a_jpeg_photo_is_a_frozen_camera(rig):
    assert not after(rig(), scene(OPEN), 310).available
    for still in screen("JPEG"), screen("PNG", background=scene(OPEN)):
        assert after(rig(), still, 90_000).available


def test_a_watched_file_is_not_frozen(rig, tmp_path):
    rig(str(tmp_path)).show(OPEN, OPEN)
    assert after(rig, scene(OPEN), 90_000).available


def test_a_camera_that_always_renews_its_picture_slowly_is_given_more_time(rig):
    door = rig()
    assert [after(door, scene(OPEN, noise), 600).available for noise in range(3)] == [False, True, True]
    assert not after(door, scene(CLOSED), 3_000).available


def put(path, seed, time):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(scene(seed))
    os.utime(path, (time, time))


def test_uploads_into_dated_folders_are_given_and_old_days_are_left_alone(tmp_path, monkeypatch):
    for day in range(1, 6):
        put(tmp_path / f"2026/03/0{day}/a.jpg", day, day)
    (tmp_path / "readme.txt").write_text("Uploads of the yard's camera")
    put(tmp_path / "2026/03/05/@eaDir/thumbnail.jpg", 9, 6)
    files = opened(folders.folder, source=str(tmp_path))
    assert list(islice(files, 3)) == [scene(5), None, None]
    put(tmp_path / "2026/04/01/a.jpg", 6, 7)
    (tmp_path / "2026/03/01/a.jpg").rename(tmp_path / "2026/04/01/moved.jpg")
    assert [one for one in islice(files, 6) if one] == [scene(6)]

    scanned, scan = [], folders._scan
    monkeypatch.setattr(folders, "_scan", lambda place: scanned.append(place) or scan(place))
    next(files)
    assert scanned == [str(tmp_path), str(tmp_path / "2026/04/01")]


def test_a_folder_with_samples_of_its_own_ignores_those_below_it(tmp_path):
    put(tmp_path / "a.jpg", 1, 1)
    put(tmp_path / "small/a.jpg", 2, 2)
    files = opened(folders.folder, source=str(tmp_path))
    assert next(files) == scene(1)
    (tmp_path / "a.jpg").unlink()
    put(tmp_path / "small/b.jpg", 3, 3)
    assert not any(islice(files, 4))


@pytest.mark.parametrize(
    "encode",
    [bytes, base64.b64encode, base64.encodebytes, lambda file: b"data:image/jpeg;base64," + base64.b64encode(file)],
)
def test_a_topics_pictures_come_plain_or_encoded_and_a_retained_one_counts_once(encode):
    inbox = Inbox(WatchConfig(source="mqtt://broker/frigate/yard/cat/snapshot"), "picture")
    taken = []
    for payload, is_retained in [(encode(scene(1)), True)] * 2 + [(b"", False), (encode(scene(2)), False)]:
        inbox.put(Message(payload, is_retained))
        taken.append(inbox.take(0)[0])
    assert taken == [Whole("picture", scene(1)), None, None, Whole("picture", scene(2))]
    inbox.put(Message(b'{"warmth": 20}'))
    assert isinstance(inbox.take(0)[0], Outage)


def test_a_published_pictures_label_counts_at_once_and_ends_after_hold(rig):
    cats = rig("mqtt://broker/frigate/yard/cat/snapshot", hold=3)
    assert [cats.show(seed).label for seed in (OPEN, CLOSED)] == ["open", "closed"]
    state = cats.show(*[None] * 8)
    assert (state.available, state.state, state.label) == (True, "quiet", None)
    assert cats.show(CLOSED).label == "closed"


@pytest.mark.slow
def test_a_retained_picture_whose_label_has_ended_does_not_return_at_a_restart(rig, broker):
    def labels():
        return [span.label for span in rig.spans() if span.label]

    cats = {"source": f"{broker.url}/frigate/yard/cat/snapshot", "hold": 0.5}
    broker.send("frigate/yard/cat/snapshot", scene(OPEN), retain=True)
    with running(Lender(door=rig.learner), rig.folder, door=cats) as station:
        wait_for(lambda: labels() and station.posts["door"].state.state == "quiet", "the visit to end")
    with running(Lender(door=rig.learner), rig.folder, door=cats) as station:
        wait_for(lambda: station.posts["door"].state.available, "the broker")
        broker.send("frigate/yard/cat/snapshot", scene(CLOSED), retain=True)
        wait_for(lambda: "closed" in labels(), "the next visit")
    assert labels() == ["open", "closed"]


def test_a_configuration_that_was_pasted_from_a_web_page_is_read(tmp_path):
    text = '[watch.a]\n\xa0\xa0source\xa0=\xa0"http://camera/"\npassword = "a\xa0b"\nusername\u202f= "me"\n'
    (tmp_path / "watch.toml").write_text(text)
    assert read_config(tmp_path / "watch.toml").watch["a"].login == ("me", "a\xa0b")
