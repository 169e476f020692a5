import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from unittest import mock

import numpy as np
import pytest

from benchmarks.storage import bytes_written
from edge_cl import Learner, StateError, limits
from edge_cl.errors import NotFoundError
from edge_cl.home import Home
from edge_cl.server.pool import Pool
from edge_cl.state import State
from tests.servers import PATIENCE, wait_for
from tests.support import require


@pytest.fixture
def pool(home):
    Home(home).create()
    with Learner(home / "a.db", backbone="embedding") as empty:
        pool = Pool(Home(home), budget=int(2.5 * empty.memory))
    for name in "abc":
        pool.create(name, {"backbone": "embedding"})
    yield pool
    pool.close()


def borrowed(pool, name):
    with pool.borrow(name) as learner:
        return learner


def is_open(learner):
    try:
        return bool(learner.status())
    except StateError:
        return False


def test_the_least_recently_used_is_closed(pool):
    a, b, _, c = (borrowed(pool, name) for name in "abac")
    assert [is_open(learner) for learner in (a, b, c)] == [True, False, True]


def test_a_large_learner_takes_the_room_of_several_and_stays_while_it_is_the_latest(pool):
    with pool.borrow("a") as a:
        a.learn_many((vector, "x") for vector in np.random.default_rng(0).normal(size=(100, 2000)))
    assert (len(pool), is_open(a)) == (1, True)
    borrowed(pool, "b")
    assert not is_open(a)


def test_making_room_does_not_rewrite_a_learner(home):
    require(sys.platform == "linux", "needs /proc")
    vectors = iter(np.random.default_rng(0).normal(size=(220, 384)))
    with closing(Pool(Home(home), budget=0)) as pool:
        Home(home).create()
        for name in "ab":
            pool.create(name, {"backbone": "embedding"})
            with pool.borrow(name) as learner:
                learner.learn_many((next(vectors), "xy"[number % 2]) for number in range(100))
        before = bytes_written()
        for name in "ab" * 10:
            with pool.borrow(name) as learner:
                learner.learn(next(vectors), "x")
            assert len(pool) == 1
        assert (bytes_written() - before) / 20 < 128_000


def test_learners_that_take_turns_only_to_be_asked_stop_applying_their_logs(home):
    for name in "ab":
        with Learner(home / f"{name}.db", backbone="embedding", device="pi-4") as learner:
            for step in range(30):
                learner.learn([step % 2, 1, step / 100], "xy"[step % 2])
    applied = []
    with closing(Pool(Home(home), budget=0)) as pool:
        for name in "ababab":
            with mock.patch.object(State, "apply", autospec=True, side_effect=State.apply) as apply:
                with pool.borrow(name) as learner:
                    assert learner.predict([1, 1, 0.05]).best == "y"
                applied.append(apply.call_count)
    assert applied == [30, 30, 30, 30, 0, 0]


def test_one_in_use_is_never_closed(pool):
    with pool.borrow("a") as a:
        for name in "bcbc":
            borrowed(pool, name)
        assert is_open(a)
    assert len(pool) == 2


def test_an_answer_takes_feedback_after_its_learner_made_room(pool):
    with pool.borrow("a") as a:
        answer = a.predict([1, 0])
    for name in "bc":
        borrowed(pool, name)
    assert not is_open(a)
    with pool.borrow("a") as a:
        a.feedback(answer.id, "late")
        assert a.labels == {"late": 1}


def test_a_survey_closes_no_learner_and_sees_changes_to_closed_files(pool, home):
    b, c = borrowed(pool, "b"), borrowed(pool, "c")
    assert pool.survey()["a"].lessons == 0
    with Learner(home / "a.db") as outside:
        outside.learn([1, 0], "x")
    assert pool.survey()["a"].lessons == 1
    assert is_open(b)
    assert is_open(c)


def test_deleting_waits_for_borrowers(pool, home):
    deleting = threading.Thread(target=pool.delete, args=["a"])
    with pool.borrow("a") as a:
        deleting.start()
        wait_for(lambda: pool._busy, "the deletion to begin")
        a.learn([1, 0], "still here")
        borrowed(pool, "b")
        assert pool.survey()["a"].lessons == 1
        assert (home / "a.db").exists()
    deleting.join(PATIENCE)
    with pytest.raises(NotFoundError):
        borrowed(pool, "a")


def test_no_lesson_is_lost_while_learners_keep_making_room(pool):
    def teach(number):
        with pool.borrow("abc"[number % 3]) as learner:
            learner.learn([1, number], "x")

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(teach, range(30)))
    assert [status.lessons for status in pool.survey().values()] == [10, 10, 10]


def test_the_number_of_learners_is_limited_even_in_a_race(pool, monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "LEARNERS", 5)
    with ThreadPoolExecutor(4) as threads:
        tries = [threads.submit(pool.create, name, {"backbone": "table"}) for name in "defg"]
    assert sum("limit" in str(attempt.exception()) for attempt in tries) == 2
    with pool.borrow("a") as a:
        a.backup(tmp_path / "backup")
    with pytest.raises(StateError, match="limit"):
        pool.restore("h", tmp_path / "backup", overwrite=False)
    pool.restore("b", tmp_path / "backup", overwrite=True)
