"""Damage, backups and the file format."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from benchmarks.storage import bytes_written
from edge_cl import InputError, Learner, StateError
from edge_cl.state import pack
from edge_cl.store import database, delete
from edge_cl.store.lessons import Lessons
from edge_cl.store.timeline import Timeline
from tests.learner.streams import pairs, scores, scores_after, teach
from tests.support import require


@pytest.fixture
def taught(path):
    """A closed learner with 30 lessons, checkpoints after 20 and 30, and a snapshot after 20."""
    with Learner(path, backbone="embedding") as learner:
        teach(learner, range(20))
        learner.snapshot("twenty")
    with Learner(path) as learner:
        teach(learner, range(20, 30))
        learner._timeline.checkpoint()
    return path


def flip_a_bit(path, table, column, where):
    with closing(sqlite3.connect(path)) as connection, connection:
        for rowid, blob in connection.execute(f"SELECT rowid, {column} FROM {table} {where}").fetchall():
            damaged = bytearray(blob)
            damaged[len(blob) // 2] ^= 1
            connection.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (bytes(damaged), rowid))


def test_a_damaged_checkpoint_gives_way_to_the_one_before(taught, caplog):
    flip_a_bit(taught, "states", "state", "ORDER BY serial DESC LIMIT 1")
    with Learner(taught) as learner:
        assert scores(learner) == scores_after(range(30))
    assert "checkpoint is damaged" in caplog.text
    caplog.clear()
    Learner(taught).close()
    assert caplog.text == ""


def test_even_the_checkpoint_of_a_rollback_has_one_before_it(taught):
    with Learner(taught) as learner:
        learner.rollback("twenty")
    flip_a_bit(taught, "states", "state", "ORDER BY serial DESC LIMIT 1")
    with Learner(taught) as learner:
        assert scores(learner) == scores_after(range(20))


def test_a_file_with_no_whole_checkpoint_is_refused(taught):
    flip_a_bit(taught, "states", "state", "")
    with pytest.raises(StateError, match=r"damaged.*restore"):
        Learner(taught)


def test_a_damaged_lesson_is_left_out_rather_than_learned_wrongly(taught, caplog):
    flip_a_bit(taught, "log", "numbers", "ORDER BY number DESC LIMIT 1 OFFSET 2")
    with Learner(taught) as learner:
        learner.undo()
        assert scores(learner) == scores_after([*range(27), 28])
    assert "is damaged, and is left out" in caplog.text


def test_a_damaged_snapshot_is_refused(taught):
    flip_a_bit(taught, "states", "state", "WHERE last <= 20")
    with Learner(taught) as learner:
        with pytest.raises(StateError, match="'twenty' is damaged"):
            learner.rollback("twenty")
        assert scores(learner) == scores_after(range(30))


def test_a_backup_is_one_file_that_restores_everything(taught, tmp_path):
    backup = tmp_path / "backups" / "monday.db"
    with Learner(taught) as learner:
        learner.backup(backup)
        teach(learner, [30])
        learner.backup(backup)
        teach(learner, [31])
    assert list(backup.parent.iterdir()) == [backup]
    with pytest.raises(StateError, match="exists"):
        Learner.restore(backup, taught)
    Learner.restore(backup, taught, replace=True)
    with Learner(taught) as learner:
        assert scores(learner) == scores_after(range(31))
        learner.undo(2)
        assert scores(learner) == scores_after(range(29))
        assert list(learner.snapshots) == ["twenty"]


def test_a_backup_overwrites_neither_its_learner_nor_other_files(taught, tmp_path):
    (tmp_path / "notes.txt").write_text("Buy milk.")
    Learner(tmp_path / "cats.db", backbone="embedding").close()
    with Learner(taught) as learner:
        for target in (taught, tmp_path / "notes.txt", tmp_path / "cats.db", tmp_path):
            with pytest.raises(InputError):
                learner.backup(target)
    assert (tmp_path / "notes.txt").read_text() == "Buy milk."
    assert not (tmp_path / "notes.txt.lock").exists()


@pytest.mark.parametrize("spoil", [lambda data: data[: len(data) // 2], lambda data: b"", lambda data: data[::-1]])
def test_a_spoilt_backup_replaces_nothing(taught, tmp_path, spoil):
    before = taught.read_bytes()
    (tmp_path / "backup").write_bytes(spoil(before))
    with pytest.raises(InputError, match="cannot be restored"):
        Learner.restore(tmp_path / "backup", taught, replace=True)
    assert taught.read_bytes() == before
    assert not list(tmp_path.glob(".*"))


def test_a_learner_that_was_dropped_unclosed_frees_its_file(path):
    Learner(path, backbone="embedding").learn([1, 0], "ant")
    with Learner(path) as learner:
        assert learner.labels == {"ant": 1}


def test_ids_survive_a_program_that_ends_without_closing(path):
    program = "import sys, edge_cl; it = edge_cl.Learner(sys.argv[1], 'embedding'); print(it.predict([1, 0]).id)"
    at_exit = subprocess.check_output([sys.executable, "-c", program, path], text=True).strip()
    dropped = Learner(path).predict([0, 1]).id
    with Learner(path) as learner:
        learner.feedback(at_exit, "ant")
        learner.feedback(dropped, "bee")
        assert learner.predict([1, 0.1]).best == "ant"


@pytest.mark.parametrize(
    ("part", "step", "kept"),
    [(Lessons, "_trim_samples", 0), (database.Database, "commit", 64), (Timeline, "after_import", 70)],
)
def test_ctrl_c_before_or_after_a_commit_says_what_was_kept(path, monkeypatch, part, step, kept):
    carry_out = getattr(part, step)

    def then_interrupt(*arguments):
        monkeypatch.setattr(part, step, carry_out)
        carry_out(*arguments)
        raise KeyboardInterrupt

    with Learner(path, backbone="embedding") as learner:
        monkeypatch.setattr(part, step, then_interrupt)
        with pytest.raises(KeyboardInterrupt) as stopped:
            learner.learn_many(pairs(range(70)))
        assert stopped.value.imported.lessons == learner.status().lessons == kept


def test_sqlites_name_for_memory_makes_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Learner(":memory:", backbone="embedding") as learner:
        teach(learner, range(3))
    assert not list(tmp_path.iterdir())


def test_a_snapshot_of_a_young_learner_has_no_room_for_empty_slots(path, tmp_path):
    with Learner(path, backbone="embedding", head_options={"slots": 8192}) as learner:
        teach(learner, range(9))
        learner.snapshot()
        learner.backup(tmp_path / "backup")
    assert (tmp_path / "backup").stat().st_size < 3 * 8192 * 16 * 4  # What the three states' keys alone would take.


def test_a_checkpoint_reaches_the_write_ahead_log_and_the_file_once_each(path):
    require(sys.platform == "linux", "needs /proc")
    with Learner(path, backbone="embedding", head="fade") as learner:
        learner.learn_many((row, str(number)) for number, row in enumerate(np.eye(40, 4096)))
        size = len(pack(learner._timeline.state))
    with Learner(path) as learner:
        before = bytes_written()
        learner.snapshot()
    assert size > 2 * database.CACHE_BYTES
    assert 2 * size < bytes_written() - before < 2.3 * size


def test_an_open_learner_is_neither_replaced_nor_deleted(taught, tmp_path):
    with Learner(taught) as learner:
        learner.backup(tmp_path / "backup")
        with pytest.raises(StateError, match="open in another"):
            Learner.restore(tmp_path / "backup", taught, replace=True)
        with pytest.raises(StateError, match="open in another"):
            delete(taught)
    delete(taught)
    assert [file.name for file in tmp_path.iterdir()] == ["backup"]


def test_a_file_of_a_newer_format_is_refused(taught):
    with closing(sqlite3.connect(taught)) as file:
        file.execute("PRAGMA user_version = 99")
    with pytest.raises(StateError, match="Upgrade edge-cl"):
        Learner(taught)


def test_files_are_private_and_never_become_less_so(tmp_path):
    def shared():
        return [file.name for file in tmp_path.rglob("*") if file.stat().st_mode & 0o077]

    path, backup, before = tmp_path / "home" / "a.db", tmp_path / "backups" / "a.backup", os.umask(0o022)
    try:
        with Learner(path, backbone="embedding") as learner:
            teach(learner, range(3))
            learner.backup(backup)
            learner.backup(backup)
            assert shared() == []
        Learner.restore(backup, path, replace=True)
    finally:
        os.umask(before)
    assert shared() == []
