"""Windows of motion: their checks, their features, and recordings through the command."""

import io

import numpy as np
import pytest

from edge_cl import InputError, Learner
from edge_cl.backbones.motion import PER_CHANNEL, features, usual_length
from edge_cl.datasets.items import Reading
from edge_cl.datasets.paths import read_data
from edge_cl.kinds import kind_named
from edge_cl.kinds.motion import read_motion

pytestmark = pytest.mark.filterwarnings("error")

WINDOW = np.random.default_rng(0).normal(size=(30, 3)).round(3)


def saved(window=WINDOW, header="x,y,z", row="{x},{y},{z}"):
    lines = [row.format(n=n, ms=1000 + 16 * n + n % 2, x=x, y=y, z=z) for n, (x, y, z) in enumerate(window)]
    return "\n".join([header] * bool(header) + lines) + "\n"


@pytest.mark.parametrize(
    "content",
    [
        saved(),
        saved(header=""),
        saved(header="", row="{ms}, {x}, {y}, {z}"),
        saved(header="t,tRel,x,y,z", row="1433108{ms:06},{n}.5,{x},{y},{z}"),
        saved(header="time,seconds_elapsed,z,y,x", row="17408160{ms:05}000000,{n},{z},{y},{x}"),
        saved(header="Zeitpunkt;accX;accY;accZ;label", row="{ms};{x};{y};{z};3").replace(".", ","),
        saved(header="", row="08:00:00.{n:03} -> X:{x} Y:{y} Z:{z}"),
        saved(header="", row='{{"ts": 1740816{ms:06}, "acc": {{"x": {x}, "y": {y}, "z": {z}}}}}'),
        saved(header="x\ty\tz\ng\tg\tg", row="{x}\t{y}\t{z}") + "0.1\t-",
        str(WINDOW.tolist()),
    ],
    ids=lambda content: content[:24],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_recording_as_loggers_save_it_gives_the_array(content, encoding):
    assert np.array_equal(read_motion(content.encode(encoding)), WINDOW)


def test_every_form_of_a_window_gives_the_same(tmp_path):
    (path := tmp_path / "a.csv").write_text(saved())
    for sample in WINDOW.tolist(), path, str(path), io.BytesIO(path.read_bytes()):
        assert np.array_equal(read_motion(sample), WINDOW)
    assert np.array_equal(read_motion([1, 2, 3]), [[1], [2], [3]])


@pytest.mark.parametrize(
    ("sample", "cause"),
    [
        ([[1, 2, 3]], "fewer than 2 samples"),
        ([], "fewer than 2 samples"),
        ([[1, 2], [3]], "all of one length"),
        ([["1", "2"], ["3", "4"]], "row of numbers"),
        (np.zeros((4, 4, 3)), "row of numbers"),
        (WINDOW.T, "transposing"),
        (np.zeros((70_000, 3)), "more than 200,000"),
        ([[1, 2], [3, np.nan]], "Sample 2.*nan in channel 2"),
        ([[1e39], [3]], "within"),
        (b"x,y\n1,2\n3,\n5,6\n7,8\n", "line 3: A number is missing"),
        (b"text,label\nhi,a\nyo,b\n", "no column of readings"),
        (b"\xff\xd8\xff\xe0", "got a picture"),
        (b"a,b\nx,y", "not a recording. Send"),
        ("wave", "give the path"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_window_is_refused_with_the_cause(sample, cause):
    with pytest.raises(InputError, match=cause):
        read_motion(sample)


def test_a_request_cannot_name_a_file():
    for field in "motion", "sample", "text":
        with pytest.raises(InputError, match="takes a window of motion"):
            kind_named("motion").from_wire(field, "/etc/hostname")


@pytest.mark.parametrize("length", [2, 3, 7, 63, 64, 65, 200, 5_000])
@pytest.mark.parametrize("scale", [0, 1e-30, 1, 1e29])
def test_any_length_and_scale_gives_the_same_number_of_finite_features(length, scale):
    found = features(scale * np.random.default_rng(length).normal(size=(length, 2)))
    assert found.shape == (2, PER_CHANNEL)
    assert np.isfinite(found.astype(np.float32)).all()
    assert usual_length(found.ravel()) == length


def test_the_features_are_those_of_their_definition():
    signal = np.random.default_rng(0).normal(size=80)
    [found] = features(signal[:, None])
    assert found[:5] == pytest.approx(np.sort(signal).reshape(5, -1).mean(axis=1))
    assert found[17:33] == pytest.approx(np.sort(signal.reshape(8, -1)).reshape(16, -1).mean(axis=1))
    standard = np.sort((signal - signal.mean()) / signal.std())
    assert found[-22:-17] == pytest.approx(standard.reshape(5, -1).mean(axis=1))


def test_the_features_never_change():
    """Stored learners hold them. Other features need another identity."""
    steps = np.arange(50)
    found = features(np.c_[np.sin(steps**2 / 40), steps % 7])
    assert [found.sum(), found.ravel() @ np.arange(found.size)] == pytest.approx([-91.864247, -12484.2871])


def test_one_rule_holds_for_all_lengths():
    """No feature jumps between neighbouring lengths, as it would where short windows were treated apart."""

    def swing(length):
        return features(np.sin(2 * np.pi * np.linspace(0, 1, length))[:, None])[0, :53]

    assert max(np.abs(swing(length + 1) - swing(length)).max() for length in range(40, 300)) < 0.15


def test_duration_alone_tells_labels_apart():
    random = np.random.default_rng(0)

    def press(samples):
        return np.hanning(samples + random.integers(-3, 4))[:, None] + random.normal(0, 0.02)

    with Learner(backbone="motion") as learner:
        learner.learn_many((press(samples), str(samples)) for samples in (30, 60) for _ in range(5))
        assert [learner.predict(press(samples)).best for samples in (30, 60)] == ["30", "60"]


@pytest.fixture
def windows(tmp_path):
    def windows(content, name="a.csv", **reading):
        (tmp_path / name).write_text(content)
        items = read_data([tmp_path / name], Reading(**{"kind": "motion", "label": "a"} | reading))
        found = ((item, item.problem or read_motion(item.sample)) for item in items)
        return [item.problem or (item.label, window[0][0], len(window)) for item, window in found]

    return windows


def numbered(samples):
    return "x,y\n" + "".join(f"{n},{n % 3}\n" for n in range(samples))


def test_a_short_recording_is_one_window_and_a_long_one_is_cut(windows):
    assert windows(numbered(1_000)) == [("a", 0, 1_000)]
    assert windows(numbered(1_100)) == [("a", start, 200) for start in range(0, 1_000, 200)]
    assert windows(numbered(150), known_window=50) == [("a", 0, 150)]
    assert windows(numbered(160), known_window=50) == [("a", start, 50) for start in (0, 50, 100)]
    assert windows(numbered(20), window=10, stride=4) == [("a", start, 10) for start in (0, 4, 8)]
    assert windows(numbered(40), window=10, stride=15) == [("a", start, 10) for start in (0, 15, 30)]


def test_json_is_a_recording_or_a_list_of_windows(windows):
    assert (
        windows("[1, 2]\n[5, 4]\n[3, 6]\n", "a.jsonl") == windows("[[1, 2], [5, 4], [3, 6]]", "a.json") == [("a", 1, 3)]
    )
    assert windows('{"motion": [[7], [8]], "label": "b"}\n' * 2, "a.jsonl", label=None) == [("b", 7, 2)] * 2


def test_a_gap_costs_only_its_window(windows):
    first, broken, last = windows(numbered(30).replace("\n14,", "\n,"), window=10)
    assert (first, last) == (("a", 0, 10), ("a", 20, 10))
    assert "line 16" in broken


def test_no_window_spans_two_labels(windows):
    content = "x,activity\n" + "".join(f"{n},{'walk' if n < 25 else 'sit'}\n" for n in range(45))
    assert windows(content, label=None) == [("walk", 0, 25), ("sit", 25, 20)]
    assert [start for _, start, _ in windows(content, label=None, window=10)] == [0, 10, 25, 35]


def test_the_recordings_of_a_folder_get_one_order_of_channels(tmp_path):
    for label, content in ("a", "pitch,roll\n1,5\n3,2\n2,4\n"), ("b", "roll,pitch\n5,1\n2,3\n4,2\n"):
        (tmp_path / label).mkdir()
        (tmp_path / label / "1.txt").write_text(content)
    assert [item.sample for item in read_data([tmp_path], Reading())] == [{"pitch": [1, 3, 2], "roll": [5, 2, 4]}] * 2


def test_empty_lines_between_captures_of_one_length_part_the_windows(windows):
    capture = numbered(12).removeprefix("x,y\n")
    assert windows("x,y\n" + f"{capture}\n" * 3) == [("a", 0, 12)] * 3
    assert windows(f"x,y\n{capture}\n{capture}") == [("a", 0, 24)]


def test_who_moved_and_how_are_no_channels(windows):
    content = "user,x,activity,place\n" + "".join(f"33,{n % 7},{n // 20},gym\n" for n in range(40))
    assert windows(content, label=None) == [("0", 0, 20), ("1", 6, 20)]
    assert read_motion(content.encode()).shape == (40, 1)


@pytest.mark.parametrize(
    ("header", "cause"), [("x,sensor", "several sensors' rows in turn"), ("x,label", "changes every few rows")]
)
def test_rows_that_are_no_recording_stop(windows, header, cause):
    with pytest.raises(InputError, match=cause):
        windows(header + "".join(f"\n{n % 7},{'ab'[n % 2]}" for n in range(40)), label=None)


def test_a_phones_export_gives_only_one_sensors_recordings(tmp_path):
    def taught(name, content):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
        return [item.problem or len(read_motion(item.sample)) for item in read_data([tmp_path], Reading(label="a"))]

    assert taught("Accelerometer.csv", numbered(9)) == taught("meta/time.csv", "a,b\n0,1\n3,5\n") == [9]
    assert "those taught are ['x', 'y']" in taught("b.csv", "pitch,roll\n1,5\n3,2\n2,4\n")[1]
    with pytest.raises(InputError, match="one file a sensor"):
        taught("Gyroscope.csv", numbered(9))
