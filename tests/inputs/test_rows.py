from datetime import date
from decimal import Decimal

import numpy as np
import pytest

from edge_cl import limits
from edge_cl.errors import InputError
from edge_cl.heads.columns import Columns
from edge_cl.kinds.row import read_row


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([3.5, "3.5", " +35e-1 ", np.float32(3.5), Decimal("3.5"), np.str_("3.5")], 3.5),
        ([1, True, np.True_, np.uint8(1), "TRUE", "1."], 1.0),
        ([None, float("nan"), np.float16("nan"), "", "  ", "NaN", "N/A", "null"], None),
        (["hall", " hall\n", np.str_("hall")], "hall"),
        (["1_000"], "1_000"),
    ],
)
def test_a_cell_is_the_same_however_it_is_written(cells, expected):
    assert [(type(cell), cell) for cell in read_row(cells)] == [(type(expected), expected)] * len(cells)


def test_a_dict_keeps_its_names_and_their_order():
    assert list(read_row({"b": "2", 0: 1, "a": None}).items()) == [("b", 2.0), ("0", 1.0), ("a", None)]


def test_an_array_is_a_row():
    assert read_row(np.array([1, 2])) == read_row(np.array([[1, 2]])) == read_row((1, 2)) == [1.0, 2.0]


@pytest.mark.parametrize(
    ("sample", "cause"),
    [
        *(({"heat": value}, "'heat' holds an infinite") for value in (float("inf"), "-Infinity", "1e999", 10**400)),
        *(({"heat": value}, "'heat' holds") for value in (b"1", 1j, date(2020, 1, 1))),
        ({"a": "\ud800"}, "not valid Unicode"),
        ({"\ud800": 1}, "not valid Unicode"),
        ({"a": "x" * (limits.CELL_CHARACTERS + 1)}, "more than 200 characters"),
        ({None: 1}, "name must be text"),
        ({}, "0 columns"),
        ([0] * (limits.COLUMNS + 1), "1,025 columns"),
        *((bad, "takes a table row") for bad in ("1,2", b"12", 3, None, {1, 2}, np.ones((2, 2)))),
    ],
)
def test_what_is_no_row_is_refused_with_the_cause(sample, cause):
    with pytest.raises(InputError, match=cause):
        Columns().learn(read_row(sample))
