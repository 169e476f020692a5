"""`scan` in Python, through a server and from the command line, with the real backbones."""

import csv
import json
import tracemalloc
from io import BytesIO

import httpx
import numpy as np
import pytest
import soundfile

from edge_cl import Client, InputError, Learner, StateError
from edge_cl.cli import main
from tests.servers import PATIENCE, serve

RATE = 16_000
PITCHES = {"=kettle": 900, "timer, red": 2800}
random = np.random.default_rng(0)


def room(seconds, level=0.004):
    return random.normal(0, level, round(seconds * RATE))


def beep(label, seconds=1.0):
    time = np.arange(round(seconds * RATE)) / RATE
    return room(seconds) + random.uniform(0.2, 0.4) * np.sin(2 * np.pi * PITCHES[label] * time)


def teach(learner, seconds=1.0):
    for label in PITCHES:
        for _ in range(5):
            beeping = beep(label, seconds)
            for sound in beeping, np.concatenate([room(0.2), beeping[: -round(0.4 * RATE)], room(0.2)]):
                learner.learn((sound, RATE), label)
    return learner


SOUND = np.concatenate([room(3), beep("=kettle"), room(4), beep("timer, red"), room(3)])


def check(spans):
    assert [span.label for span in spans] == list(PITCHES)
    assert np.allclose([(span.start, span.end) for span in spans], [(3, 4), (8, 9)], atol=0.25)


@pytest.fixture(scope="module")
def kitchen():
    return teach(Learner(backbone="sound"))


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    soundfile.write(path := tmp_path_factory.mktemp("night") / "night.flac", SOUND, RATE)
    return path


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("served")) as server:
        yield server, teach(Client(server.url, "kitchen", backbone="sound"))
        assert "Traceback" not in server.log.read_text()


def test_every_form_of_a_recording_gives_its_spans(kitchen, night):
    soundfile.write(stereo := BytesIO(), np.repeat(SOUND, 3)[:, None] * [1, 0], 3 * RATE, format="WAV")
    unfinished = bytearray(stereo.getvalue())
    unfinished[4:8] = unfinished[40:44] = bytes(4)
    for recording in night, str(night), night.read_bytes(), (SOUND, RATE), stereo, unfinished:
        check(kitchen.scan(recording))
    assert not stereo.closed


def test_progress_rises_to_one(kitchen, night):
    kitchen.scan(night, progress=(shares := []).append)
    assert (shares, shares[-1]) == (sorted(shares), 1)
    assert 0 < shares[0] < 0.5


def test_a_span_of_a_review_can_be_taught_by_its_id():
    learner, time = teach(Learner(backbone="sound")), np.arange(RATE) / RATE
    chirp = room(1) + 0.3 * np.sin(2 * np.pi * (300 + 3000 * (time % 0.2)) * (time % 0.2))
    recording = np.concatenate([room(3), chirp, room(3)]), RATE
    [stranger] = [span for span in learner.scan(recording, review=True) if span.start < 3.5 < span.end]
    assert stranger.label is None
    learner.feedback(stranger.id, "bird")
    assert [(span.label, span.id) for span in learner.scan(recording)] == [("bird", None)]


@pytest.mark.slow
def test_memory_does_not_grow_with_the_recording(kitchen, tmp_path):
    def peak(minutes):
        with soundfile.SoundFile(path := tmp_path / "long.wav", "w", RATE, 1) as file:
            for _ in range(minutes):
                file.write(room(60))
        tracemalloc.start()
        kitchen.scan(path)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(8) < peak(1) + 2**19


@pytest.mark.parametrize(
    ("recording", "options", "message"),
    [
        (b"", {}, "empty"),
        (b"time,x\n0,1\n", {}, "not a sound"),
        ("missing.wav", {}, "Cannot open"),
        (np.zeros(9), {}, "samples, rate"),
        ((SOUND, RATE), {"rate": 50}, "Leave `rate` out"),
    ],
)
@pytest.mark.slow
def test_what_is_no_recording_is_refused(kitchen, served, recording, options, message):
    for learner in kitchen, served[1]:
        with pytest.raises(InputError, match=message):
            learner.scan(recording, **options)


def test_a_learner_that_cannot_scan_says_why(night):
    with pytest.raises(StateError, match="takes vectors"):
        Learner(backbone="embedding").scan(night)
    with pytest.raises(StateError, match="Nothing has been taught"):
        Learner(backbone="motion").scan(night)


@pytest.mark.slow
def test_a_server_takes_the_file_itself_and_keeps_nothing_of_it(served, night):
    server, client = served
    before = sorted(server.home.iterdir())
    check(spans := client.scan(night, progress=(shares := []).append))
    assert shares[-1] == 1
    with httpx.Client(base_url=f"{server.url}/v1/learners/kitchen", timeout=PATIENCE, trust_env=False) as http:
        chunked = http.post("/scan", content=iter([night.read_bytes()])).json()
        assert chunked == http.post("/scan", files={"file": night.read_bytes()}).json()
        assert [span["start"] for span in chunked] == [span.start for span in spans]
        assert http.post("/scan", json={"file": str(night)}).status_code == 422
    assert sorted(server.home.iterdir()) == before


@pytest.mark.slow
def test_the_command_prints_csv_json_or_a_label_track(served, night, capsys):
    def run(*options):
        with pytest.raises(SystemExit) as stop:
            main(["scan", "kitchen", str(night), "--home", str(served[0].home), *options])
        assert not stop.value.code
        return capsys.readouterr().out

    header, *rows = csv.reader(run().splitlines())
    assert (header, [row[2] for row in rows]) == (["start", "end", "label", "confidence"], ["'=kettle", "timer, red"])
    spans = [(span["start"], span["end"], span["label"]) for span in json.loads(run("--json"))]
    track = [line.split("\t") for line in run("--audacity").splitlines()]
    assert [(float(start), float(end), label) for start, end, label in track] == spans


@pytest.mark.parametrize("seconds", [0.5, 4])
def test_whisper_is_given_the_length_that_it_was_taught(seconds):
    learner = Learner(backbone="whisper-tiny")
    for label in [*PITCHES] * 4:
        learner.learn((beep(label, seconds), RATE), label)
    assert learner.status().lengths == pytest.approx([seconds] * 2, rel=0.4, abs=0.35)
    spans = learner.scan((np.concatenate([beep(label, 20) for label in PITCHES]), RATE))
    assert [span.label for span in spans] == list(PITCHES)
    assert sum(span.end - span.start for span in spans) > 30


def shaking(pace, rows):
    return np.sin(pace * np.arange(rows)[:, None] + random.uniform(0, 6)) * [1, 2, 0.5] + random.normal(
        0, 0.1, (rows, 3)
    )


@pytest.fixture(scope="module")
def fans(served):
    fans = Learner(backbone="motion"), Client(served[0].url, "fan", backbone="motion")
    lessons = [(shaking(pace, 100), label) for label, pace in {"slow": 0.3, "fast": 1.5}.items() for _ in range(12)]
    for fan in fans:
        fan.learn_many(lessons)
    return fans


@pytest.mark.slow
def test_motion_is_timed_by_its_clock_or_a_rate_or_else_counted(fans):
    readings = np.vstack([shaking(0.3, 1000), shaking(1.5, 500)])
    rows = [f"{1_700_000_000_000 + 20 * n},{x:.4f},{y:.4f},{z:.4f}" for n, (x, y, z) in enumerate(readings)]
    rows[300] = rows[300].rpartition(",")[0] + ","
    rows[400] = "," + rows[400].partition(",")[2]
    log = "\n".join(["timestamp,x,y,z", *rows]).encode()
    for fan in fans:
        for recording, rate, step in (log, None, 0.02), (log, 100, 0.01), (readings, 50, 0.02), (readings, None, 1):
            spans = fan.scan(recording, rate=rate)
            assert [span.label for span in spans] == ["slow", "fast"]
            times = np.array([(span.start, span.end) for span in spans]) / step
            assert np.allclose(times, [(0, 1000), (1000, 1500)], atol=60)


@pytest.mark.slow
def test_no_span_of_motion_crosses_a_pause_of_the_logger(fans):
    times = np.append(np.arange(500), 5000 + np.arange(500)) / 50
    log = "time,x,y,z\n" + "".join(f"{t},{x},{y},{z}\n" for t, (x, y, z) in zip(times, shaking(0.3, 1000), strict=True))
    assert [(round(span.start), round(span.end)) for span in fans[0].scan(log.encode())] == [(0, 10), (100, 110)]


@pytest.mark.parametrize(
    ("recording", "rate", "message"),
    [(np.ones((300, 3)), 0, "above 0"), (np.ones((300, 2)), 1, "channels"), ([[1, 2], [3]], 1, "array of")],
)
@pytest.mark.slow
def test_what_is_no_recording_of_motion_is_refused(fans, recording, rate, message):
    for fan in fans:
        with pytest.raises(InputError, match=message):
            fan.scan(recording, rate=rate)
