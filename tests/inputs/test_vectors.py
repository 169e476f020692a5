from fractions import Fraction

import numpy as np
import pytest

from edge_cl import limits
from edge_cl.errors import InputError
from edge_cl.kinds.vector import read_vector

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    "sample",
    [
        [3, -4],
        (3.0, -4.0),
        [[3, -4]],
        [Fraction(3), -4],
        [3 * 10**30, -4 * 10**30],
        np.array([3, 0, -4])[::2],
        *(np.array([90, -120], dtype) for dtype in ("i1", "f2", "f4", ">f8")),
        *([3 * scale, -4 * scale] for scale in (1e39, 1e-39, 1e300, 1e-300)),
    ],
)
def test_any_numbers_of_any_scale_give_the_same_unit_vector(sample):
    vector = read_vector(sample)
    assert vector.dtype == np.float32
    assert vector.tolist() == pytest.approx([0.6, -0.8], abs=1e-7)


@pytest.mark.parametrize(
    ("sample", "cause"),
    [
        ([1, float("nan")], "nan at position 1"),
        ([float("-inf"), 1], "inf at position 0"),
        ([0, 0], "all zeros"),
        ([], "0 numbers"),
        (np.ones(limits.DIMENSIONS + 1), "8,193 numbers"),
        (range(10**12), "numbers"),
        (np.ones((4, 4, 3)), "shape"),
        (3.0, "shape"),
        *((bad, "takes a vector") for bad in ("1 2", b"12", ["1"], [1, None], [[1], [1, 2]], {"a": 1}, [1j], None)),
        ([10**400], "takes a vector"),
    ],
)
def test_what_is_no_vector_is_refused_with_the_cause(sample, cause):
    with pytest.raises(InputError, match=cause):
        read_vector(sample)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_callers_array_is_neither_changed_nor_shared(dtype):
    sample = np.array([3, 4], dtype)
    assert not np.shares_memory(read_vector(sample), sample)
    assert sample.tolist() == [3, 4]
