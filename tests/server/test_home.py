import pytest

from edge_cl import InputError
from edge_cl.errors import LockedError, StorageError
from edge_cl.home import Home, RunningServer, check_name


@pytest.mark.parametrize(
    "name", ["", ".", "..", "../a", "a/b", "a\\b", ".hidden", "-a", "a b", "a.db", "\ud800", "語" * 70, 3]
)
def test_a_name_that_is_unsafe_somewhere_is_refused(name):
    with pytest.raises(InputError, match="cannot name"):
        check_name(name)


def test_names_in_any_script_have_one_spelling():
    assert check_name("Tu\u0308r") == "Tür"
    assert check_name("दरवाज़ा_v1.2") == "दरवाज़ा_v1.2"


def test_only_learners_are_listed(home):
    assert Home().names() == []
    Home().create()
    for name in ("b.db", "a.db", "a.db-wal", "a.db.lock", "._a.db", "a copy.db"):
        (home / name).touch()
    (home / "folder.db").mkdir()
    assert Home().names() == ["a", "b"]


def test_a_home_has_one_server_whose_record_is_private(home):
    server = RunningServer("http://127.0.0.1:1", "secret")
    with Home().serving(server):
        assert Home().server() == server
        assert [file.stat().st_mode & 0o77 for file in home.iterdir() if b"secret" in file.read_bytes()] == [0]
        with pytest.raises(LockedError, match="already running"), Home().serving(RunningServer("other")):
            pass
        assert Home().server() == server
    assert Home().server() is None


def test_a_file_in_place_of_the_folder_is_explained(home):
    home.touch()
    with pytest.raises(StorageError, match="home folder"):
        Home().create()
