import numpy as np
import pytest

from edge_cl.evaluation import metrics

MATRIX = np.array([[0.8, 0.3, 0.1], [0.9, 0.7, 0.5], [0.6, 0.8, 1.0]])


def test_measures_match_a_worked_example():
    assert metrics.final_accuracy(MATRIX) == pytest.approx(2.4 / 3)
    assert metrics.cumulative_accuracy(MATRIX) == pytest.approx((0.8 + 1.6 / 2 + 2.4 / 3) / 3)
    assert metrics.forgetting(MATRIX) == pytest.approx((0.3 - 0.1) / 2)
    assert metrics.backward_transfer(MATRIX) == pytest.approx((-0.2 + 0.1) / 2)
    assert metrics.forward_transfer(MATRIX, 0.1) == pytest.approx((0.2 + 0.4) / 2)
    assert metrics.forward_transfer(MATRIX, np.array([0.9, 0.3, 0.2])) == pytest.approx(0.3 / 2)


def test_one_task_has_no_transfer():
    one = np.array([[0.7]])
    assert metrics.forgetting(one) == metrics.backward_transfer(one) == metrics.forward_transfer(one, 0.5) == 0
    assert metrics.cumulative_accuracy(one) == 0.7


def test_rows_are_stages_and_columns_are_tasks():
    learned = []
    matrix = metrics.accuracy_matrix("abc", learned.append, lambda task: task in learned)
    assert matrix.tolist() == [[1, 0, 0], [1, 1, 0], [1, 1, 1]]
