"""From a feature map to a grid."""

import numpy as np
import pytest

from edge_cl.backbones.grid import GridPooling
from edge_cl.types import CELL_LENGTH


@pytest.mark.parametrize("channels", [256, 384])
def test_the_projection_is_gram_schmidt_on_numpys_frozen_random_numbers(channels):
    columns = []
    for column in np.random.RandomState(0).normal(size=(channels, 128)).T:
        column = column - sum((other @ column) * other for other in columns)
        columns.append(column / np.linalg.norm(column))
    np.testing.assert_allclose(GridPooling(8, 8, channels)._projection, np.transpose(columns), atol=1e-6)


@pytest.mark.parametrize(("places", "cells"), [(2, 2), (8, 8), (9, 5), (12, 6), (14, 7), (16, 8), (37, 8), (256, 8)])
def test_every_place_counts_alike(places, cells):
    rows = GridPooling(places, 2, 3)._rows
    assert rows.shape == (cells, places)
    np.testing.assert_allclose(rows.sum(axis=0), cells / places, atol=1e-6)
    np.testing.assert_allclose(rows.sum(axis=1), 1, atol=1e-6)


def test_a_patch_changes_its_own_cell_alone_and_the_class_token_none():
    pool, tokens = GridPooling(16, 14, 200), np.random.default_rng(0).normal(size=(1 + 16 * 14, 200))
    before = pool(tokens)
    tokens[[0, 1 + 5 * 14 + 12]] *= -3
    assert np.argwhere((pool(tokens) != before).any(axis=2)).tolist() == [[2, 6]]
    np.testing.assert_allclose(np.linalg.norm(before.astype(float), axis=2), CELL_LENGTH, atol=1.5)


def test_a_dead_cell_is_zero():
    assert not GridPooling(2, 2, 8)(np.zeros((4, 8), np.float32)).any()
