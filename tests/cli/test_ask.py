import json
import re
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageColor

from edge_cl import Learner
from edge_cl.backbones.plain import VectorBackbone
from edge_cl.cli.heat_map import draw
from edge_cl.regions import Layout
from edge_cl.results import Answer
from tests.servers import COMMAND


def test_predict_gives_the_scores_of_python(run, compass, home):
    answers = run("predict", "compass", "--vector", "1,2,0", "--vector", "[2, 1, 0]", "--json").json
    with Learner(home / "compass.db") as learner:
        assert [answer["scores"] for answer in answers] == [learner.predict(v).scores for v in ([1, 2, 0], [2, 1, 0])]
    assert "0,1,0: north (" in run("predict", "compass", "--vector", "0,1,0").out


def test_predict_goes_on_past_a_bad_sample_and_then_fails(run, compass, write, monkeypatch):
    with write("asked", "0,1,0\n0,0,0\n1,0,0\n").open() as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        ran = run("predict", "compass", "--jsonl", "--no-remember", status=1)
    answers = [json.loads(line) for line in ran.out.splitlines()]
    assert [(answer.get("best"), answer.get("id")) for answer in answers] == [
        ("north", None),
        (None, None),
        ("east", None),
    ]
    assert "standard input line 2" in ran.err


def test_embed_prints_the_unit_vector(run, compass):
    assert run("embed", "compass", "--vector", "3,4,0").out == "0.6,0.8,0.0\n"


def test_a_feed_is_ranked_before_and_after_a_vote(run):
    run("create", "feed", "--backbone", "embedding", "--task", "rank")
    candidates = ["--vector", "1,0", "--vector", "0,1"]
    for place in run("rank", "feed", *candidates, "--json").json:
        run("feedback", "feed", place["id"], "yes" if place["origin"] == "0,1" else "no")
    assert [place["index"] for place in run("rank", "feed", *candidates, "--top", "1", "--json").json] == [1]


def test_evaluate_counts_best_answers_and_changes_nothing(run, compass, write, home):
    before = (home / "compass.db").read_bytes()
    ran = run(
        "evaluate", "compass", write("t.csv", "0,1,0,North\n1,0,0,east\n1,0,0,north\n1,0,0,west\n0,0,0,east"), "--json"
    )
    assert (ran.json["samples"], ran.json["accuracy"], ran.json["balanced_accuracy"]) == (4, 0.5, 0.5)
    assert ran.json["labels"]["north"] == {"samples": 2, "recall": 0.5}
    assert len(ran.json["skipped"]) == 1
    assert "never taught ['west']" in ran.err
    assert (home / "compass.db").read_bytes() == before


def test_evaluate_gives_the_error_of_a_regression(run, write):
    run(
        "learn",
        "line",
        write("t.csv", "x,y\n" + "".join(f"{x % 7},{x % 7 * 2}\n" for x in range(60))),
        "--task",
        "regress",
    )
    test = write("test.csv", "x,y\n1,2\n5,10\n")
    low, high = (answer["value"] for answer in run("predict", "line", test, "--json").json)
    scored = run("evaluate", "line", test, "--json").json
    assert scored["error"] == pytest.approx((abs(low - 2) + abs(high - 10)) / 2)
    assert scored["error_of_mean"] == 4


def test_users_text_is_neither_markup_nor_a_terminal_command(run, write):
    run("learn", "odd", "--vector", "1,0", "--label", "[bold]<b>a/ü</b>[/]")
    assert "[bold]<b>a/ü</b>[/]" in run("status", "odd").out
    ran = run("predict", "odd", write("\x1b[2J.csv", "1,0\n"))
    assert "\\x1b[2J.csv line 1" in ran.out


@pytest.mark.parametrize("command", ["learn", "predict", "embed", "evaluate", "unlearn"])
def test_an_existing_learner_shows_the_download_of_its_backbone(run, compass, monkeypatch, command):
    monkeypatch.setattr(VectorBackbone, "load", lambda self, report=None: report and report("Downloading it", 0, 9))
    label = ["--label", "north"] if command == "unlearn" else []
    assert "Downloading it" in run(command, "compass", compass, *label).err
    assert "Downloading it" not in run("status", "compass").err


def test_a_mistyped_column_does_not_pass_unnoticed(run):
    run("learn", "boiler", "--row", "temp=20,damp=3", "--label", "on")
    assert "not been taught ['tmp']" in run("predict", "boiler", "--row", "tmp=20,damp=3").err
    assert not run("predict", "boiler", "--row", "Temp=20,damp=3").err


def test_an_empty_sample_is_named_by_its_option(run, compass):
    assert run("predict", "compass", "--vector", " ", status=1).err.startswith("Error: --vector: ")


@pytest.mark.skipif(sys.platform == "win32", reason="has no signals")
def test_ids_outlive_a_predict_that_is_told_to_stop(run, compass):
    command = [*COMMAND, "predict", "compass", "--jsonl"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as pipe:
        print('{"vector": [1, 0, 0]}', file=pipe.stdin, flush=True)
        answer = json.loads(pipe.stdout.readline())
        pipe.terminate()
        assert pipe.wait() == 143
    run("feedback", "compass", answer["id"], "east")


def lamp(path, left, right):
    """A grey frame with a patch of colour in each half."""
    pixels = np.random.default_rng(sum(path.name.encode())).integers(120, 130, (224, 448, 3), np.uint8)
    pixels[28:84, 28:84], pixels[140:196, 364:420] = ImageColor.getrgb(left), ImageColor.getrgb(right)
    Image.fromarray(pixels).save(path)
    return path


def test_show_tints_the_place_that_tells_the_labels_apart(run, tmp_path):
    for number, colour in enumerate(["blue", "lime"] * 3):
        (tmp_path / "p" / colour).mkdir(parents=True, exist_ok=True)
        lamp(tmp_path / "p" / colour / f"{number}.png", "grey", colour)
    run("learn", "lamp", tmp_path / "p")
    question = lamp(tmp_path / "q.png", "grey", "blue")
    run("predict", "lamp", question, "--show", tmp_path / "shown.png")
    tint = np.abs(np.asarray(Image.open(tmp_path / "shown.png"), int) - np.asarray(Image.open(question))).sum(axis=2)
    row, column = np.unravel_index(tint.argmax(), tint.shape)
    assert 112 < row < 224 and 336 < column < 448  # noqa: PT018
    assert "overwrite" in run("predict", "lamp", question, "--show", question, status=1).err
    assert "only one" in run("predict", "lamp", tmp_path / "p", "--show", tmp_path / "a.png", status=1).err


def test_regions_are_taught_singly_and_answered_together(run, tmp_path):
    frame = lamp(tmp_path / "a.png", "red", "blue")
    run("create", "lamps", "--backbone", "dinov2-small", "--regions", "left=0,0,0.5,1", "--regions", "right=0.5,0,1,1")
    assert "which region" in run("learn", "lamps", frame, "-l", "red", status=1).err
    run("learn", "lamps", frame, "-l", "red", "--region", "left")
    run("learn", "lamps", frame, "-l", "blue", "--region", "right")
    left, right = run("predict", "lamps", frame).out.splitlines()
    assert (re.search("png left: .*red", left), re.search("png right: .*blue", right)).count(None) == 0
    assert run("evaluate", "lamps", frame, "-l", "blue", "--region", "right", "--json").json["accuracy"] == 1


def test_a_map_is_drawn_in_its_own_box_of_the_frame(tmp_path):
    layout = Layout(None, {"a": {"left": 0.5, "top": 0, "right": 1, "bottom": 0.5}})
    answer = Answer(regions={"a": Answer(where=[[0, 0], [1, 0]])})
    draw(np.zeros((80, 80, 3), np.uint8), answer, layout, None, tmp_path / "a.png")
    red = np.asarray(Image.open(tmp_path / "a.png"))[:, :, 0]
    assert (red[35, 45], red[5, 75], red[:, :40].max(), red[40:].max()) == (153, 0, 0, 0)
