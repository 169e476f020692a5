"""Helpers for all tests."""

import os

import numpy as np
import pytest


def require(present, reason):
    """Skip a test that lacks something. CI has everything, so there the lack is a failure."""
    if not present:
        (pytest.fail if os.environ.get("EDGE_CL_REQUIRE_ALL") else pytest.skip)(reason)


def clusters(count, labels=3, dimension=16, spread=0.3, seed=0):
    """`count` unit vectors around one centre a label, and their label numbers, which cycle."""
    centres = np.random.default_rng(1234).normal(size=(labels, dimension))
    y = np.arange(count) % labels
    x = centres[y] + spread * np.random.default_rng(seed).normal(size=(count, dimension))
    return (x / np.linalg.norm(x, axis=1, keepdims=True)).astype(np.float32), y
