"""Every command that changes or shows a learner, on its file and through a running server."""

import json

import numpy as np
import onnxruntime
import pytest
from PIL import Image

from edge_cl import Learner
from tests.servers import serve


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("served"), "--token", "a-token-for-the-test") as served:
        yield served


@pytest.fixture(params=["on its file", "through the server"])
def reached(request, monkeypatch, run):
    if request.param == "through the server":
        monkeypatch.setenv("EDGE_CL_HOME", str(request.getfixturevalue("server").home))
    request.getfixturevalue("compass")
    yield
    for learner in run("list", "--json").json:
        run("delete", learner["name"])


def scores(run, name="compass"):
    return run("predict", name, "--vector", "1,2,1", "--json").json[0]["scores"]


def test_undo_retract_and_rollback_give_the_very_scores_back(run, reached):
    before = scores(run)
    teach = ["learn", "compass", "--vector", "1,2,1", "--label", "up", "--json"]
    run("snapshot", "compass", "good")
    run(*teach)
    assert scores(run) != before
    assert [event["label"] for event in run("undo", "compass", "--json").json] == ["up"]
    run("retract", "compass", run(*teach).json["id"])
    assert scores(run) == before
    run(*teach)
    replaced = run("rollback", "compass", "good", "--json").json["name"]
    assert scores(run) == before
    run("delete-snapshot", "compass", "good")
    assert replaced in run("snapshots", "compass").out
    assert "good" not in [kept["name"] for kept in run("snapshots", "compass", "--json").json]
    assert "rollback" in run("history", "compass").out


def test_labels_are_renamed_protected_unlearned_and_forgotten(run, reached):
    run("rename", "compass", "north", "up")
    run("protect", "compass", "up")
    assert run("status", "compass", "--json").json["protected"] == ["up"]
    run("unprotect", "compass", "up")
    assert run("unlearn", "compass", "--label", "up", "--vector", "0,1,0", "--json").json["removed"] > 0
    run("forget", "compass", "up")
    assert run("status", "compass", "--json").json["labels"] == {"east": 3}
    assert run("forget", "compass", "up", "--json", status=3).json["error"] == "NotFoundError"


def test_a_backup_is_restored_under_any_name_but_overwrites_only_if_told_to(run, reached, tmp_path):
    before = scores(run)
    backup = run("backup", "compass", tmp_path, "--json").json["path"]
    run("undo", "compass", "2")
    assert "--replace" in run("restore", "compass", backup, status=3).err
    run("restore", "copy", backup)
    run("restore", "compass", backup, "--replace")
    assert scores(run) == scores(run, "copy") == before
    assert [(row["name"], row["lessons"]) for row in run("list", "--json").json] == [("compass", 6), ("copy", 6)]


def test_settings_change_and_a_failed_first_lesson_leaves_nothing(run, reached):
    changed = run("configure", "compass", "--unknown-threshold", "0.5", "--on-drift", "hold", "--json").json
    assert (changed["unknown_threshold"], changed["on_drift"]) == (0.5, "hold")
    assert run("configure", "compass", "--unknown-threshold", "auto", "--json").json["unknown_threshold"] is None
    run("resume", "compass")
    run("learn", "empty", "--vector", "0,0", "--label", "a", status=1)
    assert [row["name"] for row in run("list", "--json").json] == ["compass"]


def test_the_exit_status_tells_what_failed(run, compass, home, tmp_path):
    assert "Did you mean 'compass'?" in run("status", "compas", status=3).err
    run("status", "../compass", status=1)
    run("status", status=2)
    run("pull", "no-such-backbone", status=1)
    run("--home", tmp_path / "other", "status", "compass", status=3)
    with Learner(home / "compass.db"):
        assert "another" in run("status", "compass", "--home", home, status=3).err


def test_a_damaged_learner_is_listed_beside_the_others(run, compass, home):
    (home / "broken.db").write_bytes(b"not a learner" * 100)
    assert ["problem" in row for row in run("list", "--json").json] == [True, False]


def test_someone_at_a_terminal_is_asked_before_a_deletion(run, compass, home, monkeypatch, write):
    with write("typed", "n\n").open() as terminal:
        monkeypatch.setattr(terminal, "isatty", lambda: True)
        monkeypatch.setattr("sys.stdin", terminal)
        run("delete", "compass", status=1)
        assert (home / "compass.db").exists()
        run("delete", "compass", "--yes")
    assert not (home / "compass.db").exists()


def test_lessons_are_listed_relabelled_and_retracted(run, reached):
    def labels():
        return run("status", "compass", "--json").json["labels"]

    newest, second = run("lessons", "compass", "--limit", "2", "--json").json
    assert (newest["label"], second["label"]) == ("east", "east")
    assert newest["id"] in run("lessons", "compass", "--label", "east").out
    assert newest["id"] not in run("lessons", "compass", "--label", "north").out

    run("relabel", "compass", newest["id"], status=2)
    run("relabel", "compass", newest["id"], second["id"], "--label", "North")
    assert labels() == {"north": 5, "east": 1}
    run("undo", "compass")
    run("relabel", "compass", newest["id"], "--unknown")
    assert [one["id"] for one in run("lessons", "compass", "--unknown", "--json").json] == [newest["id"]]
    run("undo", "compass")

    run("retract", "compass", newest["id"], "no-such-lesson", status=3)
    assert labels() == {"north": 3, "east": 3}
    assert len(run("retract", "compass", newest["id"], second["id"], "--json").json) == 2
    assert labels() == {"north": 3, "east": 1}


def test_a_group_is_undone_under_later_changes(run, reached):
    run("merge-labels", "compass", "east", "north", "--group", "tidying")
    assert run("status", "compass", "--json").json["labels"] == {"north": 6}
    run("learn", "compass", "--vector", "0,0,1", "--label", "up")
    assert "tidying" in run("history", "compass", "--grouped").out
    assert [event["kind"] for event in run("undo", "compass", "--group", "tidying", "--json").json] == ["merge_labels"]
    assert run("status", "compass", "--json").json["labels"] == {"north": 3, "east": 3, "up": 1}


def test_a_learner_is_merged_by_its_name(run, reached):
    run("learn", "sky", "--backbone", "embedding", "--vector", "0,0,1", "--label", "up")
    assert run("merge", "compass", "sky", "--json").json["labels"] == {"up": 1}
    assert run("merge", "compass", "compass").out == "Nothing was new.\n"


def test_a_retraction_is_undone_and_redone_unless_it_was_erased(run, reached):
    first, second, *_ = (lesson["id"] for lesson in run("lessons", "compass", "--json").json)
    run("retract", "compass", first)
    assert [event["kind"] for event in run("undo", "compass", "--json").json] == ["retract"]
    assert "Brought back 1 change" in run("redo", "compass").out
    assert "cannot be undone" in run("retract", "compass", second, "--erase").err
    status = run("status", "compass", "--json").json
    assert (status["lessons"], status["final"]) == (4, "erase")


def test_going_back_says_first_how_many_lessons_go(run, reached):
    run("snapshot", "compass", "six")
    run("learn", "compass", "--vector", "0,0,1", "--label", "up")
    preview = run("rollback", "compass", "six", "--dry-run", "--json").json
    assert (preview["lessons"], preview["lost"], preview["regained"], len(preview["lost_ids"])) == (6, 1, 0, 1)
    assert run("status", "compass", "--json").json["lessons"] == 7
    assert "takes away 1 lesson and leaves 6" in run("rollback", "compass", "six").err


def test_kept_samples_are_written_out_and_taught_anew(run, reached, tmp_path, write):
    run("configure", "compass", "--keep-samples")
    lesson = run("learn", "compass", "--vector", "0,0,2", "--label", "up", "--json").json["id"]
    run("sample", "compass", lesson, tmp_path / "up.json")
    assert json.loads((tmp_path / "up.json").read_text()) == [0, 0, 2]
    run("sample", "compass", lesson, tmp_path / "up.json", status=1)

    # A profile of one's own is a path, which no server takes.
    for new, device in {"small": "pi-3", "own": write("mine.toml", "slots = 32")}.items():
        assert run("reteach", "compass", new, "--device", device, "--caution", "0.2", "--json").json["lessons"] == 1
        assert run("status", new, "--json").json.items() >= {"labels": {"up": 1}, "caution": 0.2}.items()
    run("reteach", "compass", "own", status=3)


def test_a_frozen_file_gives_the_learners_scores(run, reached, compass, tmp_path):
    run("learn", "linear", compass, "--head", "ridge")
    frozen = run("freeze", "linear", tmp_path / "linear.onnx", "--json").json
    session = onnxruntime.InferenceSession(frozen["path"])
    [found], _ = session.run(None, {session.get_inputs()[0].name: np.float32([[1, 2, 1]])})
    assert dict(zip(frozen["labels"], found, strict=True)) == pytest.approx(scores(run, "linear"), abs=1e-4)


def test_the_crop_and_the_regions_are_settings(run, tmp_path):
    Image.linear_gradient("L").save(tmp_path / "a.png")
    run("learn", "door", tmp_path / "a.png", "--label", "open", "--backbone", "resnet18")
    cropped = run("configure", "door", "--crop", "0.5,0,1,0.4", "--json")
    assert cropped.json["crop"] == {"left": 0.5, "top": 0, "right": 1, "bottom": 0.4}
    assert "Its lesson stays, but of the whole frame" in cropped.err
    parts = run("configure", "door", "--crop", "none", "--regions", "a=b=0,0,0.5,1", "--regions", "c=0.5,0,1,1,30")
    assert ("a=b=0,0,0.5,1" in parts.out, "c=0.5,0,1,1,30" in parts.out, "Crop" in parts.out) == (True, True, False)
    for mistake in [("--regions", "0,0,1,1"), ("--crop", "0,0,640,480"), ("--crop", "left"), ("--caution", "2")]:
        run("configure", "door", *mistake, status=1)
    assert run("configure", "door", "--regions", "none", "--json").json["regions"] == {}
