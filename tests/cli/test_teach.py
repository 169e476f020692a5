import json
import re
import shlex
import subprocess
from itertools import islice

import numpy as np
import pytest

from edge_cl import InputError, Learner
from edge_cl.importing import in_runs
from tests.servers import COMMAND


def test_the_first_lesson_picks_the_backbone_and_takes_the_settings(run, write):
    table = write("t.csv", "x,y\n1,2.5\n2,5\n")
    run("learn", "line", table, "--task", "regress", "--max-decay", "0.25", "--sequential", "--undo-depth", "7")
    run("learn", "dots", "--vector", "1,2", "--label", "a", "--head-option", "slots=64")
    line, dots = (run("status", name, "--json").json for name in ("line", "dots"))
    assert (line["backbone"], line["task"], line["max_decay"], line["undo_depth"]) == ("table", "regress", 0.25, 7)
    assert (dots["backbone"], dots["head_options"]["slots"], dots["labels"]) == ("embedding", 64, {"a": 1})


def test_a_numeric_table_can_be_vectors_and_its_numeric_labels_are_classes(run, write):
    run("learn", "v", write("t.csv", "a,b,label\n1,0,0\n0,1,1.0\n0,2,1"), "--backbone", "embedding")
    assert run("status", "v", "--json").json["labels"] == {"0": 1, "1": 2}


def test_a_window_makes_a_learner_of_motion_and_is_refused_by_another(run, write):
    rows = (f"{np.sin(n):.2f},{n % 7},{'ab'[n // 60]}\n" for n in range(120))
    recording = write("r.csv", "ax,ay,label\n" + "".join(rows))
    run("learn", "fan", recording, "--window", "20")
    fan = run("status", "fan", "--json").json
    assert (fan["backbone"], fan["labels"]) == ("motion", {"a": 3, "b": 3})
    run("learn", "rows", recording)
    assert "the learner takes" in run("learn", "rows", recording, "--stride", "10", status=1).err
    assert run("status", "rows", "--json").json["labels"] == {"a": 60, "b": 60}


def test_bad_items_are_listed_by_line_and_the_rest_are_taught(run, write, compass):
    lines = [
        '{"vector": [0, 1, 0], "label": "NORTH"}',
        "{",
        '{"vector": [1], "label": "east"}',
        '{"vector": [1, 0, 0]}',
    ]
    path = write("more.jsonl", "\n".join(lines))
    ran = run("learn", "compass", path, "--json")
    assert ran.json["lessons"] == 1
    assert sorted(item["origin"] for item in ran.json["skipped"]) == [f"{path} line {n}" for n in (2, 3, 4)]
    assert ran.err.count("Skipped") == 3
    assert run("status", "compass", "--json").json["labels"] == {"north": 4, "east": 3}
    run("learn", "compass", path, "--strict", status=5)


@pytest.mark.parametrize(
    "arguments",
    [
        ["--vector", "0,0", "--label", "a"],
        ["--vector", "1,2", "--label", " "],
        ["--vector", "1,2"],
        ["--vector", "1,2", "--label", "a", "--task", "guess"],
        ["--vector", "1,2", "--label", "a", "--head-option", "slots"],
        ["--vector", "0,0", "--vector", "nan,1", "--label", "a"],
        ["absent.csv"],
    ],
)
def test_no_learner_is_left_if_nothing_could_be_taught(run, home, arguments):
    assert run("learn", "new", *arguments, "--json", status=1).json["error"] == "InputError"
    assert not list(home.glob("*"))


def test_a_refused_command_changes_no_setting(run, compass):
    assert "takes vectors" in run("learn", "compass", "--text", "hi", "-l", "a", "--undo-depth", "1", status=1).err
    assert "cannot change" in run("learn", "compass", compass, "--head", "fade", status=3).err
    status = run("status", "compass", "--json").json
    assert (status["lessons"], status["undo_depth"]) == (6, 200)


def test_a_retried_id_counts_once(run, compass):
    lesson = ["learn", "compass", "--vector", "1,1,0", "--label", "north-east", "--id", "once", "--json"]
    assert [run(*lesson).json["lessons"] for _ in range(2)] == [1, 0]
    run("learn", "compass", compass, "--id", "twice", status=1)


def test_an_import_of_several_runs_is_taken_back_by_one_rollback(run, compass, monkeypatch):
    monkeypatch.setattr("edge_cl.importing.RUN_ITEMS", 4)
    imported = run("learn", "compass", compass, "--json").json
    run("rollback", "compass", imported["snapshot"])
    assert (imported["lessons"], run("status", "compass", "--json").json["lessons"]) == (6, 6)


def test_feedback_corrects_an_answer_of_an_earlier_command(run, compass):
    [answer] = run("predict", "compass", "--vector", "0,1,0", "--json").json
    run("feedback", "compass", answer["id"], "East")
    assert run("status", "compass", "--json").json["labels"] == {"north": 3, "east": 4}
    assert run("feedback", "compass", answer["id"], "east", "--json").json["repeated"]
    run("feedback", "compass", "no-such-id", "east", status=3)


def test_a_pipe_is_learned_as_it_arrives(home):
    with subprocess.Popen(
        [*COMMAND, "learn", "live"], stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as pipe:
        # The learner refuses the short vector, which shows that it got the lessons while the pipe stayed open.
        for vector in ([1, 0], [0, 1], [1]):
            print(json.dumps({"vector": vector, "label": str(vector)}), file=pipe.stdin, flush=True)
        assert any("standard input line 3" in line for line in pipe.stderr)
        pipe.kill()
    with Learner(home / "live.db") as learner:
        assert learner.labels == {"[1, 0]": 1, "[0, 1]": 1}


def test_a_failing_pipe_gives_what_it_had_before_its_error():
    def items():
        yield from "ab"
        raise OSError("gone")

    got = []
    with pytest.raises(OSError, match="gone"):
        got.extend(item for run in in_runs(items(), live=True) for item in run)
    assert got == ["a", "b"]


def test_learn_names_its_labels_and_its_way_back(run, compass):
    ran = run("learn", "compass", compass)
    assert ran.out.splitlines()[-1] == "Labels taught: north (3), east (3)."
    run(*shlex.split(re.search("edge-cl (undo .*)", ran.out)[1]))
    assert run("status", "compass", "--json").json["lessons"] == 6


@pytest.mark.parametrize("apart", [0, 9])
def test_learn_warns_of_labels_that_it_cannot_tell_apart(run, write, apart):
    noise = np.random.default_rng(0).normal(size=(60, 2))
    rows = "".join(f"{x + apart * (n % 2):.3f},{y:.3f},{'ab'[n % 2]}\n" for n, (x, y) in enumerate(noise))
    ran = run("learn", "coin", write("t.csv", "x,y,label\n" + rows), "--json")
    assert bool(ran.json["warning"]) == ("edge-cl check coin" in ran.err) == (not apart)


def test_unknown_stands_in_place_of_a_label(run, compass, write, home):
    run("learn", "compass", "--vector", "0,0,1", "--unknown")
    assert (
        run("learn", "compass", write("odd.jsonl", "[0, -1, 0]\n[1]\n[-1, 0, 0]"), "--unknown", "--json").json[
            "lessons"
        ]
        == 2
    )
    [answer] = run("predict", "compass", "--vector", "1,1,0", "--json").json
    run("feedback", "compass", answer["id"], "--unknown")
    run("feedback", "compass", answer["id"], status=2)
    run("feedback", "compass", answer["id"], "east", "--unknown", status=2)
    run("learn", "compass", "--vector", "0,0,1", "--unknown", "--label", "up", status=2)
    with Learner(home / "compass.db") as learner:
        assert (len(learner.lessons(unknown=True)), learner.labels) == (4, {"north": 3, "east": 3})


def test_a_lesson_knows_its_file_but_a_typed_sample_is_not_stored_as_its_origin(run, compass, home):
    run("learn", "compass", "--vector", "1,1,0", "--label", "east")
    with Learner(home / "compass.db") as learner:
        assert [lesson.origin for lesson in learner.lessons(limit=2)] == [None, f"{compass} line 6"]


@pytest.mark.parametrize(("error", "status"), [(KeyboardInterrupt(), 130), (InputError("Cut off."), 1)])
def test_an_interrupted_import_says_how_much_was_kept(run, compass, monkeypatch, error, status):
    def failing(data, schema):
        yield from islice(data, 5)
        raise error

    monkeypatch.setattr("edge_cl.importing.RUN_ITEMS", 3)
    monkeypatch.setattr("edge_cl.cli.teach.with_notes", failing)
    assert "Stopped: 5 lessons are kept" in run("learn", "compass", compass, status=status).err
    assert run("status", "compass", "--json").json["lessons"] == 11


def test_a_long_recording_is_cut_into_windows_like_the_lessons(run, write):
    random = np.random.default_rng(0)

    def recording(*parts):
        swings = np.concatenate([size * np.sin(np.arange(samples)) for size, samples in parts])
        return "time,x\n" + "".join(f"{n},{x:.4f}\n" for n, x in enumerate(swings + random.normal(0, 0.1, len(swings))))

    for number in range(10):
        folder = write(f"r/{('idle', 'wave')[number % 2]}/{number}.csv", recording((number % 2, 50))).parents[1]
    run("learn", "wand", folder)
    answers = run("predict", "wand", write("long.csv", recording((0, 100), (1, 120))), "--json").json
    assert [answer["best"] for answer in answers] == ["idle", "idle", "wave", "wave"]
