import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_cl import limits
from edge_cl.errors import InputError
from edge_cl.heads.columns import TRUSTED_CATEGORIES, Columns


def taught(*rows):
    columns = Columns()
    for row in rows:
        columns.learn(row)
    return columns


def test_dicts_in_any_order_and_sequences_agree():
    columns = taught({"heat": 20.0, "damp": 0.5})
    assert columns.names == ["heat", "damp"]
    assert columns.encode({"damp": 2.0, "heat": 1.0}).tolist() == columns.encode([1.0, 2.0]).tolist() == [1, 2]


def test_a_name_in_another_case_is_the_same_column_unless_both_come():
    columns = taught({"heat": 20.0, "damp": 0.5})
    assert (
        columns.learn({"Heat ": 1.0, "damp": 2.0}).tolist()
        == columns.encode({"HEAT": 1.0, "Damp": 2.0}).tolist()
        == [1, 2]
    )
    columns.learn({"Heat": 5.0, "heat": 1.0})
    assert columns.names == ["heat", "damp", "Heat"]


def test_a_missing_number_is_the_recent_mean():
    columns = taught({"a": 1.0, "b": 10.0}, {"a": 1.0, "b": 20.0})
    assert columns.encode({"a": 3.0}).tolist() == columns.encode([3.0, None]).tolist() == [3, 15]
    for _ in range(500):
        columns.learn([1.0, 100.0])
    assert columns.encode({"a": 3.0})[1] == pytest.approx(100, abs=0.01)


@pytest.mark.parametrize("first", [{"a": 1.0}, {"a": 1.0, "pressure": None}])
def test_a_late_column_starts_from_zero(first):
    columns = taught(first)
    assert columns.learn({"pressure": 1013.0, "a": 2.0}).tolist() == [2, 0]
    assert columns.encode([2.0, 1015.0]).tolist() == [2, 2]


def test_categories_are_one_hot_and_their_text_is_not_kept():
    columns = taught(["drizzle", 1.0], ["sunshine", 2.0])
    assert columns.encode([" Drizzle", 5.0]).tolist() == [1, 5, 0]
    assert columns.encode(["sunshine", 5.0]).tolist() == [0, 5, 1]
    assert columns.encode(["hail", 5.0]).tolist() == columns.encode([None, 5.0]).tolist() == [0, 5, 0]
    assert "drizzle" not in json.dumps(columns.save())


def test_numbers_after_a_first_text_cell_stay_numbers():
    columns = taught(["warming up"], [20.0], [21.0])
    assert columns.encode([23.5]).tolist() == [0, 3.5]


def test_unique_ids_take_few_coordinates_and_bounded_state():
    columns = taught(*([f"id-{i}"] for i in range(400)))
    size = len(json.dumps(columns.save()))
    for i in range(400, 800):
        columns.learn([f"id-{i}"])
    assert columns.dimension == TRUSTED_CATEGORIES
    assert len(json.dumps(columns.save())) == size


def test_many_repeating_categories_get_coordinates_up_to_the_limits():
    assert taught(*([f"town {i % 100}"] for i in range(200))).dimension == 100
    assert taught(*([f"day {i // 2}"] for i in range(600))).dimension == limits.CATEGORIES_PER_COLUMN
    assert taught(*([f"day {i // 2}"] * 8 for i in range(300))).dimension == limits.CATEGORIES


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"new": 1.0, "a": 5.0, "b": "oops"}, "'b' holds numbers.*'oops'"),
        ([1.0], "has 1 values.*2 columns"),
        ({"c": 1.0}, r"\['c'\].*\['a', 'b'\]"),
        ([1.0, -1.7e308], "the limit is"),
        ({"a": 1.0} | {str(i): 1.0 for i in range(limits.COLUMNS)}, "past 1024 columns"),
    ],
)
def test_a_refused_row_changes_nothing(row, message):
    columns = taught({"a": 1.0, "b": 2.0})
    before = columns.save()
    with pytest.raises(InputError, match=message):
        columns.learn(row)
    assert columns.save() == before


def test_the_first_row_needs_a_value():
    with pytest.raises(InputError, match="missing"):
        taught([None, None])


cells = st.none() | st.floats(-1e100, 1e100) | st.sampled_from(["x", "y", "\ud800"])


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.lists(st.dictionaries(st.sampled_from("dcba"), cells, min_size=1), max_size=12))
def test_reloading_before_every_row_equals_an_unbroken_run(rows):
    unbroken, reloaded = Columns(), Columns()
    for row in rows:
        saved, reloaded = json.dumps(reloaded.save(), sort_keys=True, allow_nan=False), Columns()
        reloaded.load(json.loads(saved))
        try:
            vector = unbroken.learn(row)
        except InputError:
            continue
        assert np.isfinite(vector).all()
        assert reloaded.learn(row).tolist() == vector.tolist() == unbroken.encode(row).tolist()
