"""Teaching, asking and correcting."""

import doctest
import sqlite3
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import edge_cl.learner
from edge_cl import InputError, Learner, StateError, limits
from edge_cl.store import log
from tests.learner.streams import NAMES, PROBES, X, Y, scores, scores_after, teach


def test_the_docstring_example_runs():
    assert doctest.testmod(edge_cl.learner.learner) == (0, 1)


def test_an_untaught_learner_says_so(learner):
    answer = learner.predict(X[0])
    assert (answer.label, answer.best, answer.scores) == (None, None, {})
    assert "Nothing has been taught" in answer.reason


def test_an_answer_lists_the_scores_best_first(learner):
    teach(learner, range(30))
    answer = learner.predict(X[100])
    assert answer.label == answer.best == NAMES[Y[100]]
    assert list(answer.scores)[:2] == [answer.best, answer.runner_up]
    assert answer.confidence == max(answer.scores.values())
    assert sum(answer.scores.values()) == pytest.approx(1)
    assert answer.reason is None


def test_a_given_threshold_overrules_the_automatic_one(learner):
    teach(learner, range(30))
    learner.configure(unknown_threshold=1.0)
    refused = learner.predict(X[100])
    assert (refused.label, refused.best) == (None, NAMES[Y[100]])
    assert "1.00 is needed" in refused.reason
    learner.configure(unknown_threshold="auto")
    assert learner.predict(X[100]).label == NAMES[Y[100]]


def test_status_scores_each_lesson_before_learning_it(learner):
    hits = []
    for step in range(60):
        label = NAMES[(Y[step] + (step % 7 == 0)) % 3]
        hits.append(learner.predict(X[step]).best == label)
        learner.learn(X[step], label)
    status = learner.status()
    assert status.accuracy == pytest.approx(np.mean(hits[1:]))
    assert status.lessons == sum(status.labels.values()) == status.curve[-1].lessons == 60
    assert 0 < status.forgetting.peak <= status.max_decay
    assert set(status.forgetting.labels) == set(NAMES)


@pytest.mark.parametrize(
    ("sample", "label"),
    [
        (X[0][:5], "ant"),
        (np.full(16, np.nan), "ant"),
        ("a sentence", "ant"),
        (None, "ant"),
        (X[0], ""),
        (X[0], "  "),
        (X[0], None),
        (X[0], 3),
        (X[0], 10**5000),
        (X[0], "x" * 201),
        (X[0], "half \ud800"),
        (X[0], "bell\a"),
    ],
    ids=range(12),
)
def test_a_bad_lesson_changes_nothing(learner, sample, label):
    teach(learner, range(9))
    with pytest.raises(InputError):
        learner.learn(sample, label)
    assert scores(learner) == scores_after(range(9))
    assert len(learner.history()) == 9


def test_a_label_is_the_same_however_it_is_typed(learner):
    learner.learn(X[0], "caf\u00e9")
    learner.learn(X[3], " cafe\u0301 ")
    assert learner.labels == {"caf\u00e9": 2}


def test_a_lesson_that_blows_up_is_refused(learner, monkeypatch):
    teach(learner, range(9))
    head = learner._timeline.state.head
    learn = head.learn
    monkeypatch.setattr(head, "learn", lambda x, *rest: learn(x * np.float32("nan"), *rest))
    with pytest.raises(StateError, match="blow up"):
        teach(learner, [9])
    teach(learner, [10])
    assert scores(learner) == scores_after([*range(9), 10])


def test_an_interrupted_lesson_leaves_no_trace(learner, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    teach(learner, range(9))
    with monkeypatch.context() as patch:
        patch.setattr(learner._timeline.database, "commit", interrupt)
        with pytest.raises(KeyboardInterrupt):
            teach(learner, [9])
    assert scores(learner) == scores_after(range(9))


def test_an_interruption_loses_no_earlier_lesson_of_a_learner_in_memory(learner, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    teach(learner, range(9))
    with monkeypatch.context() as patch:
        patch.setattr(log, "checksum", interrupt)
        with pytest.raises(KeyboardInterrupt):
            learner.history()
    learner.undo()
    assert (scores(learner), len(learner.history())) == (scores_after(range(8)), 10)


def test_a_retried_id_counts_once_even_after_a_restart(path):
    with Learner(path, backbone="embedding") as learner:
        assert not learner.learn(X[0], "ant", id="first").repeated
    with Learner(path) as learner:
        assert learner.learn(X[0], "ant", id="first").repeated
        with pytest.raises(StateError, match="id of its own"):
            learner.learn(X[1], "bee", id="first")
        assert learner.labels == {"ant": 1}


def test_feedback_teaches_the_sample_behind_an_answer_after_a_restart(path):
    with Learner(path, backbone="embedding") as learner:
        teach(learner, range(9))
        answer = learner.predict(X[9])
    with Learner(path) as learner:
        lesson = learner.feedback(answer.id, NAMES[Y[9]])
        again = learner.feedback(answer.id, NAMES[Y[9]])
        assert (again.id, again.repeated) == (lesson.id, True)
        assert scores(learner) == scores_after(range(10))
        learner.feedback(answer.id, "cat")
        assert learner.predict(X[9]).best == "cat"


@pytest.mark.parametrize("take_back", [lambda learner: learner.undo(), lambda learner: learner.rollback("start")])
def test_feedback_that_was_taken_back_can_be_given_again(learner, take_back):
    learner.snapshot("start")
    answer = learner.predict(X[0])
    learner.feedback(answer.id, "ant")
    take_back(learner)
    assert not learner.feedback(answer.id, "ant").repeated
    assert learner.labels == {"ant": 1}


def test_repeated_feedback_counts_once_whatever_happened_between(learner):
    learner.snapshot("start")
    answer = learner.predict(X[0])
    learner.feedback(answer.id, "ant")
    learner.feedback(answer.id, "bee")
    learner.undo()
    learner.rename("ant", "emmet")
    learner.rollback(learner.rollback("start").name)
    assert learner.feedback(answer.id, "emmet").repeated
    assert learner.labels == {"emmet": 1}


@pytest.mark.parametrize("verb", [("undo",), ("retract", "p"), ("rollback", "start")], ids=str)
def test_a_lesson_that_was_taken_back_frees_its_id(learner, verb):
    learner.snapshot("start")
    learner.learn(X[0], "wrong", id="p")
    getattr(learner, verb[0])(*verb[1:])
    assert [learner.learn(X[0], "right", id="p").repeated for _ in range(2)] == [False, True]
    assert learner.labels == {"right": 1}


def test_a_result_given_in_place_of_its_id_is_told_so(learner):
    with pytest.raises(InputError, match=r"Pass its `\.id`"):
        learner.feedback(learner.predict(X[0]), "ant")
    with pytest.raises(InputError, match=r"Pass its `\.name`"):
        learner.rollback(learner.snapshot())


def test_only_the_latest_answers_take_feedback(learner):
    ids = [learner.predict(X[0]).id for _ in range(limits.ANSWERS + 1)]
    assert learner.predict(X[0], remember=False).id is None
    with pytest.raises(StateError, match="only the last 2,000"):
        learner.feedback(ids[0], "ant")
    learner.feedback(ids[1], "ant")
    assert learner.labels == {"ant": 1}


def test_asking_writes_nothing(path):
    def files():
        return {file.name: (file.stat().st_size, file.stat().st_mtime_ns) for file in path.parent.iterdir()}

    with Learner(path, backbone="embedding") as learner:
        teach(learner, range(9))
        before = files()
        for probe in PROBES:
            learner.predict(probe)
        learner.status()
        assert files() == before


def test_ranked_ids_survive_a_crash(path):
    script = (
        "import os, sys; from edge_cl import Learner;"
        "feed = Learner(sys.argv[1], backbone='embedding', task='rank');"
        "print(next(item.id for item in feed.rank([[1, 0], [0, 1]]) if item.index == 1), flush=True); os._exit(0)"
    )
    item = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True, check=True).stdout
    with Learner(path) as feed:
        feed.feedback(item.strip(), True)
        assert [item.index for item in feed.rank([[1, 0], [0, 1]])] == [1, 0]
        assert feed.labels == {"true": 1}


def test_an_import_lists_bad_items_and_can_be_rolled_back(learner):
    teach(learner, range(3))
    pairs = [(X[step], NAMES[Y[step]]) for step in range(3, 100)]
    imported = learner.learn_many([(X[0][:5], "ant"), *pairs[:80], (X[0], ""), "no pair", *pairs[80:]])
    assert (imported.lessons, [item.index for item in imported.skipped]) == (97, [0, 81, 82])
    assert scores(learner) == scores_after(range(100))
    learner.rollback(imported.snapshot)
    assert scores(learner) == scores_after(range(3))


def test_an_import_of_bad_items_alone_changes_nothing(learner):
    assert learner.learn_many([(X[0], "")]).snapshot is None
    assert (learner.snapshots, learner.history()) == ({}, [])


def test_an_interrupted_import_keeps_what_it_read(learner):
    def pairs():
        yield X[0], "ant"
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        learner.learn_many(pairs())
    assert learner.labels == {"ant": 1}


def test_a_rename_keeps_the_scores_and_never_merges(learner):
    teach(learner, range(9))
    before = learner.predict(X[0]).scores["ant"]
    learner.rename("ant", "emmet")
    assert learner.predict(X[0]).scores["emmet"] == before
    with pytest.raises(StateError, match="already a label 'bee'"):
        learner.rename("emmet", "bee")
    with pytest.raises(StateError, match="no label 'ant'"):
        learner.rename("ant", "wasp")


def test_a_regression_learner_gives_values():
    with Learner(backbone="table", task="regress") as meter:
        for watts in np.random.default_rng(0).uniform(100, 900, 300):
            meter.learn({"watts": watts}, 20 + watts / 100)
        assert meter.predict({"watts": 500}).value == pytest.approx(25, abs=0.3)
        assert (meter.status().lessons, meter.status().columns, meter.labels) == (300, ["watts"], {})
        with pytest.raises(InputError, match="finite number"):
            meter.learn({"watts": 500}, float("nan"))
        with pytest.raises(StateError, match="task is 'rank'"):
            meter.rank([{"watts": 500}])


@pytest.mark.parametrize("row", [{"heat": None}, {"heat": "n/a"}, [float("nan")]], ids=str)
def test_a_row_with_every_value_missing_gets_no_label_and_stops_no_stream(row):
    with Learner(backbone="table") as room:
        for heat, label in [(20, "cold"), (30, "warm"), (None, "cold"), (21, "cold"), (31, "warm")]:
            room.learn({"heat": heat}, label)
        dead = room.predict(row)
        assert (dead.label, dead.reason) == (None, "Every value of this row is missing.")
        assert room.predict({"heat": 30}).label == "warm"


def test_threads_lose_no_lesson(learner):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda step: (teach(learner, [step]), learner.predict(X[step])), range(120)))
    assert learner.labels == dict.fromkeys(NAMES, 40)


def test_a_closed_learner_frees_its_state_at_once(learner):
    teach(learner, range(9))
    head = weakref.ref(learner._timeline.state.head)
    learner.close()
    assert head() is None


def test_a_closed_learner_says_so(learner):
    learner.close()
    with pytest.raises(StateError, match="closed"):
        learner.predict(X[0])


def test_stored_settings_hold_until_others_are_given(path):
    Learner(path, backbone="embedding", max_decay=0.25, on_drift="hold").close()
    Learner(path, undo_depth=7).close()
    with Learner(path, backbone="embedding", task="classify") as learner:
        status = learner.status()
    assert (status.max_decay, status.on_drift, status.undo_depth) == (0.25, "hold", 7)


@pytest.mark.parametrize(
    "conflict", [{"backbone": "table"}, {"task": "rank"}, {"head": "fade"}, {"head_options": {"slots": 100}}], ids=str
)
def test_a_fixed_setting_cannot_change(path, conflict):
    Learner(path, backbone="embedding").close()
    with pytest.raises(
        StateError, match=r"with (the backbone 'embedding'|task 'classify'|head 'fade-memory'|slots 512)"
    ):
        Learner(path, undo_depth=7, **conflict)
    with Learner(path) as learner:
        assert learner.status().undo_depth == 200


@pytest.mark.parametrize(
    "settings",
    [
        {"backbone": None},
        {"backbone": "no-such-model"},
        {"task": "cluster"},
        {"head": "oracle"},
        {"head_options": {"colour": 1}},
        {"head_options": {"slots": float("nan")}},
        {"max_decay": 1.5},
        {"max_decay": float("nan")},
        {"sequential": "yes"},
        {"undo_depth": -1},
        {"on_drift": "panic"},
        {"head": "fade", "unknown_threshold": 0.5},
        {"device": "toaster"},
    ],
    ids=str,
)
def test_a_bad_setting_leaves_no_file(path, settings):
    with pytest.raises(InputError):
        Learner(path, **{"backbone": "embedding"} | settings)
    assert list(path.parent.iterdir()) == []


def test_a_file_has_one_owner(path):
    with Learner(path, backbone="embedding"), pytest.raises(StateError, match="open in another"):
        Learner(path)


def test_other_files_are_left_alone(tmp_path):
    (tmp_path / "notes.db").write_text("Buy milk. " * 100)
    other = sqlite3.connect(tmp_path / "other.db")
    other.execute("CREATE TABLE recipes (name)")
    other.close()
    for name in ("notes.db", "other.db"):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(StateError, match="not a learner"):
            Learner(tmp_path / name, backbone="embedding")
        assert (tmp_path / name).read_bytes() == before


def test_a_learner_that_the_board_could_not_hold_is_refused_at_its_first_lesson():
    with Learner(backbone="embedding", device="pi-zero-2w") as learner:
        with pytest.raises(StateError, match=r"need \d+ MiB of memory.*pi-zero-2w allows"):
            learner.learn(np.ones(8192), "wide")
        with pytest.raises(StateError, match="MiB of memory"):
            learner.learn_unknown(np.ones(8192))
        empty = learner.memory
        learner.learn(np.ones(1024), "narrow")
        assert (learner.labels, learner.memory - empty > 512 * 1024 * 4) == ({"narrow": 1}, True)


@pytest.mark.slow
def test_slots_that_the_board_could_not_hold_are_refused_at_creation(path):
    settings = {"backbone": "resnet18", "device": "pi-zero-2w"}
    with pytest.raises(StateError, match=r"these settings.*MiB of memory.*fewer slots"):
        Learner(path, head_options={"slots": 8192}, **settings)
    Learner(path, head_options={"slots": 256}, **settings).close()


def test_a_label_too_many_for_the_board_is_refused_and_the_others_go_on():
    with Learner(backbone="embedding", head="fade", device="pi-zero-2w") as learner:
        rows = np.eye(200, 4096)
        imported = learner.learn_many((row, str(number)) for number, row in enumerate(rows))
        assert 50 < imported.lessons < 200
        assert all("MiB of memory" in item.reason for item in imported.skipped)
        learner.learn(rows[0], "0")
