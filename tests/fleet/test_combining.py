"""A round without Flower."""

import json

import pytest

from benchmarks.merging import one_round
from edge_cl import InputError
from edge_cl.cli import main
from edge_cl.fleet.combining import combine_files
from tests.fleet.test_merge import knows, lessons, taught

SWAPPED = "badcfe"


def combine(folder, *learners):
    files = [folder / str(number) for number in range(len(learners))]
    for learner, file in zip(learners, files, strict=True):
        learner.share(file)
    return list(combine_files(files, folder / "combined").values())


def test_a_round_teaches_all_and_the_next_changes_nothing():
    boards = [taught(lessons(labels, seed=seed)) for seed, labels in enumerate(["ab", "bc", "d", ""])]
    one_round(boards)
    revisions = [board.revision for board in boards]
    one_round(boards)
    assert [board.revision for board in boards] == revisions
    assert all(board.labels == {"a": 10, "b": 20, "c": 10, "d": 10} and knows(board, "abcd") for board in boards)


@pytest.mark.parametrize("others", [("abcd", "abcd"), ("ab", "cd"), ("ac", "bd"), ("abcd",) * 7])
def test_a_board_with_swapped_labels_is_outvoted_but_the_rest_of_it_is_heard(tmp_path, others):
    swapped = taught(lessons("abcd", 30, seed=9, names=SWAPPED) + lessons("e"))
    boards = [taught(lessons(labels, seed=seed)) for seed, labels in enumerate(others)]
    reports = combine(tmp_path, swapped, *boards)
    assert [report.held_back for report in reports] == [list("abcd"), *[[]] * len(others)]
    boards[0].merge(tmp_path / "combined")
    assert knows(boards[0], "abcde")


def test_in_a_tie_neither_is_passed_on(tmp_path):
    reports = combine(tmp_path, taught(lessons("abc")), taught(lessons("ab", seed=1, names=SWAPPED)), taught())
    assert [report.held_back for report in reports] == [["a", "b"], ["a", "b"], []]
    assert taught().merge(tmp_path / "combined").labels == {"c": 10}


@pytest.mark.parametrize("wrong", [3, 10, 40])
def test_a_board_that_goes_wrong_later_does_no_harm(wrong):
    boards = [taught(lessons("abc", seed=seed)) for seed in range(3)]
    one_round(boards)
    boards[2].learn_many(lessons("ab", wrong, seed=7, names=SWAPPED))
    one_round(boards)
    assert knows(boards[0], "abc")


def test_a_relabelled_lesson_reaches_every_board():
    boards, sample = [taught(lessons("ab", seed=seed)) for seed in range(3)], lessons("b", seed=5)[0][0]
    slip = boards[1].learn(sample, "a").id
    one_round(boards)
    boards[1].relabel([slip], "b")
    for seed in (6, 7):
        one_round(boards)
        assert [board.predict(sample).label for board in boards] == ["b"] * 3
        boards[0].learn_many(lessons("ab", 1, seed))


def test_a_new_look_of_a_label_is_no_dispute():
    boards = [taught(lessons("abc", seed=seed)) for seed in range(3)]
    one_round(boards)
    boards[2].learn_many(lessons("ef", 5, names="abcdab"))
    one_round(boards)
    assert boards[0].predict(lessons("e", seed=5)[0][0]).label == "a"


def test_boards_that_do_not_fit_are_named_and_the_others_go_on(tmp_path):
    odd = taught([([1.0], "x")], None, "table"), taught([([1, 0], "x")])
    reports = combine(tmp_path, *odd, taught(lessons("a")), taught(lessons("b")))
    assert "backbones" in reports[0].problem
    assert "16 numbers" in reports[1].problem
    assert taught().merge(tmp_path / "combined").labels == {"a": 10, "b": 10}


def test_the_result_takes_the_place_of_no_other_file(tmp_path):
    taught(lessons("a"), tmp_path / "combined").close()
    before = (tmp_path / "combined").read_bytes()
    with pytest.raises(InputError, match="was not shared"):
        combine(tmp_path, taught(lessons("b")))
    assert (tmp_path / "combined").read_bytes() == before


def test_the_commands_share_combine_and_merge(tmp_path, home, capsys):
    def run(*arguments):
        with pytest.raises(SystemExit, match="0"):
            main([str(argument) for argument in arguments])
        return capsys.readouterr().out

    for folder in (home, tmp_path / "files"):
        folder.mkdir()
    for name in "abc":
        taught(lessons(name), home / f"{name}.db").close()
    assert "Took in 10 lessons, with the new labels 'b'." in run("merge", "a", "b")
    run("share", "a", tmp_path / "files" / "a")
    (tmp_path / "files" / "notes").write_text("no learner")
    assert "notes: This is no learner" in run("fleet", "combine", tmp_path / "files", tmp_path / "all")
    assert json.loads(run("merge", "c", tmp_path / "all", "--json"))["labels"] == {"a": 10, "b": 10}
    assert run("merge", "c", "b") == "Nothing was new.\n"
