import numpy as np
import pytest
from sklearn.linear_model import Ridge as BatchRidge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from edge_cl.heads.registry import make_head
from tests.support import clusters


def orders(y):
    """Each brings the labels in as 0, 1, 2."""
    shuffled = np.r_[:3, 3 + np.random.default_rng(0).permutation(len(y) - 3)]
    return np.arange(len(y)), np.argsort(y, kind="stable"), shuffled


@pytest.mark.parametrize("task", ["classify", "regress"])
@pytest.mark.parametrize(("table", "dimension"), [(False, 16), (False, 150), (True, 16)])
def test_it_equals_batch_ridge_regression_in_any_order(task, table, dimension):
    x, y = clusters(70, dimension=dimension, spread=2)
    x = x.astype(float) * np.logspace(-6, 6, dimension) + 5 * table if table else x
    batch = make_pipeline(StandardScaler(), BatchRidge(0.3)) if table else BatchRidge(0.3)
    targets = y if task == "classify" else 1e4 + 100.0 * y
    batch.fit(x[:60].astype(float), np.eye(3)[y[:60]] if task == "classify" else targets[:60])
    for order in orders(y[:60]):
        head = make_head("ridge", dimension, task, table, ridge=0.3)
        for index in order:
            head.learn(x[index], targets[index])
        outputs = np.squeeze([head.outputs(sample) for sample in x[60:]])
        assert outputs == pytest.approx(batch.predict(x[60:].astype(float)), rel=1e-9, abs=1e-7)


def test_late_columns_count_as_zeros_before():
    x, y = clusters(40, dimension=6, spread=2)
    x = x.astype(float)
    x[:20, 4:] = 0
    head = make_head("ridge", 4, "regress", True)
    for index in range(40):
        if index == 20:
            head.widen(6)
        head.learn(x[index, : head.dimension], y[index])
    batch = make_pipeline(StandardScaler(), BatchRidge(1)).fit(x, y)
    assert [head.predict(row).value for row in x] == pytest.approx(batch.predict(x))
