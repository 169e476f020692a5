"""The head's parts against closed forms and finite differences."""

import copy

import numpy as np
import pytest

from edge_cl.heads.memory import metric
from edge_cl.heads.memory.layer import Layer
from edge_cl.heads.registry import make_head
from tests.support import clusters

NOBODY = np.zeros(0, int)


def confused_head(slots=512):
    head = make_head("fade-memory", 16, slots=slots)
    x, y = clusters(31 if slots == 512 else 300, 3, 16, spread=2)
    for step, (sample, label) in enumerate(zip(x, y, strict=True)):
        head.learn(sample, (label + step // 100) % 3)
    return head


def test_the_inverse_root_whitens():
    rows = np.random.default_rng(0).normal(size=(300, 131))
    matrix = rows.T @ rows
    root = metric.inverse_root(matrix)
    assert root @ matrix @ root.T == pytest.approx(np.eye(131), abs=1e-9)


def test_each_block_of_a_wide_metric_inverts_its_own_shrunk_scatter(monkeypatch):
    monkeypatch.setattr(metric, "BLOCK", 6)
    head = confused_head()
    head._refit()
    blocks = list(zip(metric._blocks(head.metric.scatter), metric._blocks(head.metric.whitening), strict=True))
    usual = sum(np.trace(scatter) for (_, scatter), _ in blocks) / 16
    assert [len(scatter) for (_, scatter), _ in blocks] == [6, 6, 4]
    for (_, scatter), (_, whitening) in blocks:
        shrunk = scatter / usual + metric.SHRINKAGE * np.eye(len(scatter))
        assert whitening @ whitening.T == pytest.approx(np.linalg.inv(shrunk), abs=1e-5)


def test_running_label_sums_agree_with_the_slots_through_fading_and_merging():
    slots = confused_head(slots=64).slots
    held = slots.values * slots.counts[:, None]
    assert held.sum() == pytest.approx(300)
    assert slots.mass == pytest.approx(held.sum(axis=0), rel=1e-4)
    assert slots.sums == pytest.approx(held.T @ slots.points, abs=0.2)
    assert not slots.keys[slots.used :].any()


@pytest.mark.parametrize("name", ["means", "vote", "sharpness"])
def test_a_dial_gets_the_gradient_of_the_log_likelihood(name):
    head, label = confused_head(), 1
    point, dial = head.metric.project(clusters(1, 3, 16, spread=2, seed=5)[0][0]), getattr(head.reader, name)

    def belief(shift):
        reader = copy.deepcopy(head.reader)
        getattr(reader, name).log += shift
        odds = reader.read(point, head.slots, head.layer).odds
        return odds / odds.sum()

    expected, gradients = np.log(belief(0.01)[label] / belief(-0.01)[label]) / 0.02, []
    error = np.eye(3)[label] - belief(0)
    dial.ascend = lambda gradient, trust: gradients.append(gradient)
    head.reader.learn(head.reader.read(point, head.slots, head.layer), error, 0.0)
    assert abs(expected) > 0.05
    assert gradients == [pytest.approx(expected, rel=0.01)]


def test_a_slot_trace_is_the_derivative_of_its_values_by_the_gate_logit():
    def faded(shift):
        head = make_head("fade-memory", 16)
        head.max_decay = 0
        for sample, label in zip(*clusters(6, 3, 16), strict=True):
            head.learn(sample, label)
        for label, logit in (0, -1.0), (2, 0.5), (1, -2.0):
            decay = np.full(6, 1 / (1 + np.exp(-logit - shift)), np.float32)
            head.slots.fade(head.slots.nearest(head.slots.points[0]), decay, label, NOBODY)
        return head.slots

    assert faded(0).traces == pytest.approx((faded(0.01).values - faded(-0.01).values) / 0.02, abs=1e-3)


def test_the_layer_trace_is_the_derivative_of_its_weights_by_the_log_decay():
    """With one input and a logistic output, FADE's diagonal approximation is exact."""

    def trained(log_decay):
        layer, point = Layer(1, 1, 1.0), np.ones(1, np.float32)
        layer.log_decay.log, layer.log_decay.step = log_decay, 0
        for target in [1, 1, 0, 1] * 5:
            layer.learn(point, target - 1 / (1 + np.exp(-layer.weights[0])), 1.0, 1.0, NOBODY)
        return layer

    assert trained(-3).traces == pytest.approx((trained(-2.99).weights - trained(-3.01).weights) / 0.02, rel=0.01)
