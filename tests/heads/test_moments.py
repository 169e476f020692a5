import numpy as np
import pytest

from edge_cl.heads.moments import Moments, WaryMoments


def observed(moments, rows):
    for row in rows:
        moments.observe(row)
    return moments


@pytest.mark.parametrize("kind", [Moments, WaryMoments])
@pytest.mark.parametrize("scale", [1e-250, 1, 1e250])
def test_mean_and_spread_are_numpys_at_any_scale(kind, scale):
    rows = np.random.default_rng(0).normal([0, 1e6], size=(100, 2))
    moments = observed(kind(2), scale * rows)
    assert moments.mean / scale == pytest.approx(rows.mean(axis=0))
    assert moments.spread / scale == pytest.approx(rows.std(axis=0))


def test_rounding_is_not_taken_for_variation():
    moments = observed(Moments(1), np.array([[0.3], [0.1 + 0.2]] * 5))
    assert moments.standardise(np.array([0.1 + 0.2])) == 0


def test_a_glitch_is_held_back_and_a_lasting_change_is_not():
    moments = observed(WaryMoments(1), np.r_[np.random.default_rng(0).normal(size=(200, 1)), [[1e6], [0]]])
    assert moments.spread < 1.5
    assert observed(moments, np.full((20, 1), 1e6)).spread > 1e5


@pytest.mark.parametrize("glitch", [65535, -999, 1e100])
@pytest.mark.parametrize("places", [[0], [1], [9], [0, 1, 2]])
@pytest.mark.parametrize("steady", [0, 40])
@pytest.mark.parametrize("noise", [0, 1])
def test_the_spread_recovers_from_glitches_before_a_column_had_one(glitch, places, steady, noise):
    rng = np.random.default_rng(0)
    clean = np.r_[np.full(steady, 20.0), rng.normal(20 + 10 * rng.integers(2, size=300), noise)]
    rows = clean.copy()
    rows[places] = glitch
    assert observed(WaryMoments(1), rows[:, None]).spread == pytest.approx(clean.std(), rel=1)


def test_labels_that_come_one_at_a_time_are_no_glitches():
    rows = np.random.default_rng(0).normal(np.repeat([80, 20], [5, 200]))[:, None]
    assert observed(WaryMoments(1), rows).spread == pytest.approx(rows.std())


def test_dropped_values_are_not_saved():
    moments = observed(WaryMoments(1), np.array([[1], [123.456], [2]]))
    moments.drop_values()
    assert not any((array == 123.456).any() for array in moments.save("column").values())
