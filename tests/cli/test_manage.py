"""Every command that changes or shows a learner, on its file and through a running server."""

import pytest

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
