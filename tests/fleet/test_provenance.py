"""Stamps against the truth: plain sets of lessons."""

import numpy as np
import pytest

from edge_cl.state.provenance import KEPT, Provenance, Stamps


class Holder:
    def __init__(self, random, lessons=0):
        self.random, self.stamps, self.truth, self.counted = random, Stamps(), set(), 0
        self.teach(lessons)

    def teach(self, lessons):
        for stamp in self.random.integers(2**64, size=lessons, dtype=np.uint64).tolist():
            self.stamps.add(stamp)
            self.truth.add(stamp)
        self.counted += lessons

    def take(self, other):
        new = other.stamps.count_new(other.counted, np.sort(self.stamps.hashes), self.stamps.ceiling)
        if new:
            self.stamps.unite(other.stamps)
        self.truth |= other.truth
        self.counted += new
        return new


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_counts_are_exact_however_knowledge_travels(random):
    holders = [Holder(random) for _ in range(5)]
    for _ in range(200):
        one, other = random.choice(holders, 2, replace=False)
        one.teach(random.integers(20))
        lacking = len(one.truth - other.truth)
        assert other.take(one) == lacking


def test_a_long_stream_is_estimated_and_counts_once(random):
    one, other = Holder(random, 50_000), Holder(random, 30_000)
    assert one.take(other) == 30_000
    assert one.take(other) == 0
    other.teach(20_000)
    assert one.take(other) == pytest.approx(20_000, rel=0.1)
    assert one.take(other) == 0
    assert other.take(one) == pytest.approx(50_000, rel=0.1)


def test_one_correction_and_a_small_newcomer_are_seen_beside_a_long_stream(random):
    one, other = Holder(random), Holder(random, 100_000)
    one.take(other)
    for _ in range(20):
        other.teach(1)
        assert one.take(other) == 1
        assert one.take(Holder(random, 5)) == 5


def test_a_thousand_sources_leave_a_bounded_number_of_stamps(random):
    hub, most = Holder(random), 0
    for _ in range(1000):
        hub.take(Holder(random, 50))
        most = max(most, len(hub.stamps.hashes))
    assert hub.counted == 50_000
    assert most <= 3 * KEPT


def test_a_fleet_of_long_streams_comes_to_rest(random):
    boards, taken = [Holder(random, 10_000) for _ in range(5)], []
    for _ in range(4):
        hub = Holder(random)
        for board in boards:
            hub.take(board)
        taken.append(sum(board.take(hub) for board in boards))
    assert taken[-1] == 0
    assert [board.counted for board in boards] == pytest.approx([50_000] * 5, rel=0.1)


def test_equal_ids_of_different_samples_get_different_stamps_and_survive_saving():
    provenance, loaded = Provenance(), Provenance()
    for embedding in (np.float32([0, 1]), np.float32([1, 0]), {"heat": 1.0}, {"heat": 2.0}):
        provenance.record(1, "a", "1", embedding)
    loaded.load(provenance.save())
    assert len(set(loaded[1].hashes.tolist())) == 4
    assert len(loaded[0].hashes) == 0
