import copy

import numpy as np
import pytest

from benchmarks import ranking
from edge_cl import Learner
from edge_cl.heads.registry import make_head
from tests.support import clusters

X, TOPIC = clusters(1200, labels=10, dimension=64, spread=0.8)
FEED = slice(1000, 1200)


def voted(*votes, x=X, **options):
    """Each vote is (topic, how many of its items, liked)."""
    head = make_head("fade-memory", x.shape[1], "rank", **options)
    for topic, count, liked in votes:
        for item in x[topic == TOPIC][:count]:
            head.learn(item, liked)
    return head


def top(head, count=10, x=X):
    return TOPIC[FEED][np.argsort(-head.rank(x[FEED]), kind="stable")[:count]].tolist()


def test_before_any_vote_the_given_order_stays():
    assert top(voted()) == TOPIC[FEED][:10].tolist()
    assert voted().predict(X[0]).probabilities.tolist() == [0.5, 0.5]


@pytest.mark.parametrize("offset", [0, 3], ids=["spread out", "all alike"])
def test_one_like_leads_the_list_but_does_not_flood_it(offset):
    x = X + np.float32(offset / 8)
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    shown = top(voted((3, 1, 1), x=x), x=x)
    assert shown[0] == 3
    assert 2 <= shown.count(3) <= 6


def test_many_likes_fill_the_list_but_for_an_explorer_that_varies():
    lists = [top(voted((3, likes, 1))) for likes in range(20, 26)]
    assert all(shown.count(3) == 9 and shown[4] != 3 for shown in lists)
    assert len({shown[4] for shown in lists}) >= 3


def test_a_disliked_topic_sinks_below_untried_ones():
    assert 3 not in top(voted((3, 2, 0)), 40)


def test_a_contrary_vote_on_the_same_item_replaces_the_earlier():
    head = voted((3, 60, 1))
    item = X[TOPIC == 3][0]
    head.learn(item, 0)
    assert len(head.save()["items"]) == 60
    assert head.predict(item + np.float32(0.002)).probabilities[1] < 0.05
    assert head.predict(X[TOPIC == 3][-1]).probabilities[1] > 0.8


def test_a_few_dislikes_end_a_long_liking_unless_decay_is_off():
    chances = {}
    for max_decay in (0, 0.01, 0.5):
        head = voted()
        head.max_decay = max_decay
        for count, item in enumerate(X[TOPIC == 3][:72]):
            head.learn(item, count < 60)
        assert head.decay().peak <= max_decay
        chances[max_decay] = np.mean([head.predict(item).probabilities[1] for item in X[TOPIC == 3][100:]])
    assert chances[0.5] < 0.5 < 0.7 < chances[0.01] < chances[0]


def test_a_few_likes_outlast_many_dislikes_of_other_things():
    head = voted((3, 4, 1), *((topic, 100, 0) for topic in (0, 1, 2, 4, 5)), slots=64)
    assert len(head.save()["items"]) == 64
    assert top(head, 3) == [3, 3, 3]


def test_the_trace_agrees_with_finite_differences(monkeypatch):
    monkeypatch.setattr("edge_cl.heads.ranker.head.META_STEP", 0)
    head = voted((3, 5, 1), (4, 5, 0))
    nudged, before = copy.deepcopy(head), head.trace
    nudged.log_decay += 1e-6
    for each in (head, nudged):
        each.learn(X[TOPIC == 3][50], 0)
    assert np.log(nudged.mass / head.mass)[:-1] / 1e-6 == pytest.approx(head.trace[:-1] - before, rel=1e-3)


def test_copies_of_one_item_do_not_stand_together():
    feed = X[[3 + 500] * 3 + [3 + 600, 3 + 700]]
    order = np.argsort(-voted((3, 10, 1)).rank(feed))
    assert {3, 4} < set(order[:3])


def test_rows_are_ranked_whatever_their_scales_and_idle_columns():
    rng, hits = np.random.default_rng(0), []
    with Learner(backbone="table", task="rank") as flats:
        for _ in range(20):
            rows = [
                {"rent": rng.uniform(4e5, 2e6), "area": rng.choice(["north", "south", "east"]), "same": 1}
                | {f"idle {i}": rng.normal(0, 10.0 ** (3 * i - 9)) for i in range(6)}
                for _ in range(40)
            ]
            for item in flats.rank(rows)[:5]:
                hits.append(rows[item.index]["rent"] < 1e6 and rows[item.index]["area"] == "south")
                flats.feedback(item.id, bool(hits[-1]))
    assert np.mean(hits[50:]) > 0.6  # One row in eight is liked.


@pytest.mark.slow
@pytest.mark.parametrize("name", ["banking77-minilm", "cifar100-dinov2"])
def test_it_follows_a_change_of_taste_better_than_logistic_regression(data, name):
    x, y = ranking.load(name)

    def mean(make):
        return np.mean([ranking.precision(make(), x, y, ranking.Reader(), seed) for seed in range(8)])

    peer = max(mean(lambda step=step: ranking.GreedyLogistic(384, step)) for step in ranking.STEPS)
    assert mean(lambda: make_head("fade-memory", 384, "rank")) >= max(peer + 0.05, 0.62)


@pytest.mark.slow
def test_the_quick_benchmark_runs(data, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["ranking", "--quick"])
    ranking.main()
    assert "best fixed decay 0." in capsys.readouterr().out
