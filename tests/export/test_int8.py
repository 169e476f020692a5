"""What keeps an int8 export close to its source."""

import numpy as np
import pytest

from edge_cl_export.custom.quantise import sparing_first_layers
from edge_cl_export.custom.rounding import rounded


def nearest(weights):
    """What either runtime's quantiser does."""
    scales = np.abs(weights).max(axis=1, keepdims=True).clip(1e-30) / 127
    return np.rint(weights / scales) * scales


@pytest.mark.parametrize("features", [30, 150])
def test_rounded_weights_survive_the_quantiser_and_beat_it_on_unseen_inputs(features):
    random = np.random.default_rng(0)
    weights = random.normal(size=(20, features)).astype(np.float32)
    inputs = np.maximum(1 + random.normal(size=(1000, 5)) @ random.normal(size=(5, features)), 0).astype(np.float32)
    ours = rounded(weights, inputs[:500])
    np.testing.assert_allclose(nearest(ours), ours, atol=1e-5)
    our_error, its_error = (np.square(inputs[500:] @ (both - weights).T).mean() for both in (ours, nearest(weights)))
    assert our_error < 0.5 * its_error


def test_without_inputs_to_go_by_each_weight_is_rounded_to_the_nearest():
    weights = np.float32([[0, 0, 0], [127, -3.3, 50.8]])
    np.testing.assert_allclose(rounded(weights, np.zeros((4, 3), np.float32)), [[0, 0, 0], [127, -3, 51]], atol=1e-4)


@pytest.mark.parametrize(
    ("cosines", "sizes", "spared"),
    [
        ([0.995, 1, 1, 1], [1] * 9 + [100], 0),
        ([0.9, np.nan, 0.995, 1], [1] * 9 + [100], 2),
        ([0.9, 0.97, 0.96, 0.95], [1] * 9 + [100], 1),
        ([0.9, 0.95, 1, 1], [1] + [100] * 9, 1),
    ],
    ids=["none needed", "the fewest that do", "the best if none do", "never many weights"],
)
def test_as_few_layers_as_needed_stay_in_float(cosines, sizes, spared):
    def run(model):
        cosine = cosines[model[0]] if model else 1
        return [[1, 0], [cosine, np.sqrt(1 - cosine**2)]]

    assert sparing_first_layers(b"", sizes, lambda count: bytes([count]), run) == bytes([spared])
