"""A call from cron pays for every import, and without a server for every change that opening applies again."""

import subprocess
import sys
from unittest import mock

import pytest
from PIL import Image

from edge_cl import Client, Learner
from edge_cl.state import State
from tests.servers import serve

HEAVY = {"numpy", "PIL", "pydantic", "httpx", "fastapi", "rich.console", "chardet", "sqlite3", "edge_cl.learner"}


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "edge_cl.cli", *map(str, arguments)]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in report.splitlines()}


@pytest.mark.slow
def test_a_command_that_asks_a_server_imports_nothing_heavy(home, tmp_path):
    Image.linear_gradient("L").save(photo := tmp_path / "a.jpg")
    with serve(home) as server, Client(server.url, "door", backbone="resnet18"):
        for command in [("learn", "door", photo, "-l", "open"), ("predict", "door", photo), ("status", "door")]:
            imported = imported_by(*command)
            assert "edge_cl.client" in imported
            assert not imported & HEAVY, command


def test_the_help_lists_every_command_without_numpy(run):
    assert "merge-labels" in run("--help").out
    assert "numpy" not in imported_by("--help")


@pytest.mark.parametrize(("lessons", "applied"), [(10, [10, 10]), (90, [90, 0])])
def test_a_long_log_is_applied_for_the_first_question_only(run, home, lessons, applied):
    with Learner(home / "door.db", backbone="embedding", device="pi-4") as learner:
        for step in range(lessons):
            learner.learn([step % 2, 1, step / 100], "ab"[step % 2])
    for count in applied:
        with mock.patch.object(State, "apply", autospec=True, side_effect=State.apply) as apply:
            assert ": b (" in run("predict", "door", "--vector", "1,1,0.05").out
        assert apply.call_count == count
