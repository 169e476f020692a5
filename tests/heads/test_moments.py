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
