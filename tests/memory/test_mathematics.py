"""The head's parts against closed forms and finite differences."""

import copy
from dataclasses import replace

import numpy as np
import pytest

from edge_cl.heads.arrays import softmax
from edge_cl.heads.memory import metric
from edge_cl.heads.memory.calibration import fit_temperature
from edge_cl.heads.memory.constants import EMBEDDINGS
from edge_cl.heads.memory.layer import Layer
from edge_cl.heads.memory.leaving_out import leave_out
from edge_cl.heads.memory.relevance import Relevance, covariance, weigh
from edge_cl.heads.registry import make_head
from edge_cl.types import Views
from edge_cl.views import picture_views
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


@pytest.mark.parametrize("block", [16, 6])
def test_the_cosines_of_a_slot_left_out_are_those_of_a_metric_that_never_saw_it(block):
    """Against a fit from scratch. With even weights the contrasts are about the label means, so the two are equal."""
    constants = replace(EMBEDDINGS, locality=0.0, rows=True, block=block)
    x, y = clusters(24, 3, 16, spread=2)
    head = make_head("fade-memory", 16)
    head.max_decay = 0
    for sample, label in zip(x, y, strict=True):
        head.learn(sample, label)
    cosines = metric.Metric([16], constants).fit(x, head.slots, np.arange(24), 24)

    def scatter(rows):
        residuals = np.concatenate([x[rows][y[rows] == k] - x[rows][y[rows] == k].mean(axis=0) for k in range(3)])
        return 8 / 7 * residuals.T @ residuals * (np.arange(16)[:, None] // block == np.arange(16) // block)

    for row in range(24):
        usual = np.trace(scatter(np.arange(24))) / 16
        products = x @ np.linalg.inv(scatter(np.arange(24) != row) / usual + constants.shrinkage * np.eye(16)) @ x.T
        assert cosines[row] == pytest.approx(
            products[row] / np.sqrt(products[row, row] * products.diagonal()), abs=1e-3
        )


def pictures(count, seed=0):
    rng = np.random.default_rng(seed)
    return [picture_views(x, rng.normal(size=(3, 4, 8)) + 1) for x in clusters(count, 3, 16)[0]]


def test_the_process_is_scikit_learns_on_the_weighted_features():
    gp = pytest.importorskip("sklearn.gaussian_process")
    head, (asked, *lessons) = make_head("fade-memory", 16, "regress"), pictures(21)
    values = np.array([3 + views.grid[1, 2, 0] / 50 for views in lessons])
    head.max_decay = 0
    for views, value in zip(lessons, values, strict=True):
        head.learn(views.vector, value, views)
    features = [head.weights.features(*head.weights.inputs(views.vector, views)) for views in (asked, *lessons)]
    kernel = gp.kernels.DotProduct(1.0) + gp.kernels.WhiteKernel(head.weights.noise + EMBEDDINGS.noise_floor)
    peer = gp.GaussianProcessRegressor(kernel, optimizer=None, normalize_y=True).fit(features[1:], values)
    (mean,), (deviation,) = peer.predict(features[:1], return_std=True)
    answer = head.predict(asked.vector, asked)
    assert (answer.value, answer.reach) == pytest.approx((mean, 1.645 * head.widening * deviation), rel=1e-3)


def test_weighing_ends_where_the_marginal_likelihood_is_highest():
    minimize = pytest.importorskip("scipy.optimize").minimize
    rng = np.random.default_rng(0)
    views = rng.normal(size=(3, 80, 10))
    kernels = (views @ views.transpose(0, 2, 1) / 10).astype(np.float32)
    targets = sum(size * view @ rng.normal(size=(10, 2)) for size, view in zip((0.3, 0.1, 0.2), views, strict=True))
    targets += 0.4 * rng.normal(size=targets.shape)

    def cost(logs):
        matrix = covariance(np.tensordot(np.exp(logs[:3]), kernels, 1), np.exp(logs[3]), EMBEDDINGS)
        return np.linalg.slogdet(matrix)[1] + (targets * np.linalg.solve(matrix, targets)).sum() / 2

    weights, noise = weigh(kernels, np.arange(3), np.ones(3) / 3, targets, np.ones(80), EMBEDDINGS)
    assert [*weights, noise] == pytest.approx(np.exp(minimize(cost, np.zeros(4)).x), rel=0.02)


def test_a_lesson_that_is_left_out_has_no_part_in_its_own_answer():
    relevance, lessons = Relevance([16, 8], (3, 4, 8), EMBEDDINGS), pictures(12)
    keys, grids = map(np.array, zip(*(relevance.inputs(views.vector, views) for views in lessons), strict=True))
    targets, say, folds = np.random.default_rng(0).normal(size=(12, 1)), np.full(12, 1 / 12), np.arange(12) % 4
    first = relevance.fit(keys, grids, targets, say, folds).means
    targets[5] += 3
    second = relevance.fit(keys, grids, targets, say, folds).means
    assert second[5] == pytest.approx(first[5])
    assert second[4] != pytest.approx(first[4])


def test_slots_that_are_left_out_together_score_as_each_does_once_its_group_is_removed():
    model = confused_head(slots=64).model
    slots, rows = model.slots, np.arange(40)
    slots.groups[:6], slots.groups[[7, 50]] = -1, -2
    slots.total()
    scored = leave_out(slots, model.scorer, rows, slots.points[rows] @ slots.points[: slots.used].T)
    for row in rows:
        rest = copy.deepcopy(model)
        rest.slots.remove((slots.groups == slots.groups[row]).nonzero()[0])
        rest.slots.total()
        evidence = rest.read(slots.points[row], slots.keys[row])
        assert scored.logits[row] == pytest.approx(evidence.terms.by_means + evidence.terms.by_vote, abs=5e-3)
        assert scored.misfits[row] == pytest.approx(1 - evidence.to_means.max(), abs=1e-4)


@pytest.mark.parametrize("temperature", [1.0, 4.0])
def test_calibration_finds_the_temperature_that_drew_the_labels(temperature):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 6, (3000, 4))
    labels = (logits / temperature + rng.gumbel(size=(3000, 4))).argmax(axis=1)
    assert fit_temperature(logits, labels, EMBEDDINGS) == pytest.approx(temperature, rel=0.16)


def test_running_label_sums_agree_with_the_slots_through_fading_and_merging():
    slots = confused_head(slots=64).slots
    held = slots.values * slots.counts[:, None]
    assert held.sum() == pytest.approx(300)
    assert slots.mass == pytest.approx(held.sum(axis=0), rel=1e-4)
    assert slots.sums == pytest.approx(held.T @ slots.points, abs=0.2)
    assert not slots.keys[slots.used :].any()


@pytest.mark.parametrize("name", ["means", "vote", "power"])
def test_a_rate_gets_the_gradient_of_the_log_likelihood(name):
    model, label = confused_head().model, 1
    point, rate = model.point(clusters(1, 3, 16, spread=2, seed=5)[0][0]), getattr(model.scorer, name)

    def belief(shift):
        shifted = copy.deepcopy(model)
        getattr(shifted.scorer, name).log += shift
        return softmax(shifted.read(point, point).logits)

    expected, gradients = np.log(belief(0.01)[label] / belief(-0.01)[label]) / 0.02, []
    error, evidence = np.eye(3)[label] - belief(0), model.read(point, point)
    rate.ascend = lambda gradient, trust: gradients.append(gradient)
    model.scorer.learn(evidence.terms, evidence.near, error, 0.0)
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
            head.slots.fade(head.slots.nearest(head.slots.points[0], 32), decay, label, NOBODY)
        return head.slots

    assert faded(0).traces == pytest.approx((faded(0.01).values - faded(-0.01).values) / 0.02, abs=1e-3)


def test_the_layer_trace_is_the_derivative_of_its_weights_by_the_log_decay():
    """With one input and a logistic output, FADE's diagonal approximation is exact."""

    def trained(log_decay):
        layer, point = Layer(1, 1, EMBEDDINGS), np.ones(1, np.float32)
        layer.log_decay.log, layer.log_decay.step = log_decay, 0
        for target in [1, 1, 0, 1] * 5:
            layer.learn(point, target - 1 / (1 + np.exp(-layer.weights[0])), 1.0, 1.0, NOBODY)
        return layer

    assert trained(-3).traces == pytest.approx((trained(-2.99).weights - trained(-3.01).weights) / 0.02, rel=0.01)


def test_without_a_grid_the_process_has_a_say_and_leaves_lessons_out_as_solving_anew_does():
    head, (x, labels) = make_head("fade-memory", 8), clusters(30, 3, 12, spread=2)
    for row, label in zip(x.astype(np.float32), labels, strict=True):
        vector, other = (part / np.linalg.norm(part) for part in (row[:8], row[8:]))
        head.learn(vector, label, Views(vector, (other,)))
    model, rows = head.model, head.slots.newest()[0]
    found, values = model.solve(2), head.slots.values[rows]
    features, say = model.relevance.features(head.slots.keys[rows], None), values @ (1 / values.sum(axis=0)) / 3
    system = covariance(features @ features.T, model.relevance.noise / (len(rows) * say), EMBEDDINGS)
    for row in range(2):
        rest = np.arange(len(rows)) != row
        expected = system[row, rest] @ np.linalg.solve(system[rest][:, rest], (values - say @ values)[rest])
        assert found[row] == pytest.approx(expected, abs=1e-3)

    key, label = head.slots.keys[rows[0]], values[0].argmax()
    model.calm = 1.0  # These lessons were full of surprises.
    heard = model.read(model.point(key), key).logits[label]
    model.process[:] = 0
    assert model.read(model.point(key), key).logits[label] < heard - 0.2


@pytest.mark.parametrize(("shift", "low", "high"), [(0, 0.9, 1), (1, 0, 0.1)], ids=["still", "swapped"])
def test_the_process_falls_silent_when_the_labels_change(shift, low, high):
    head, (x, labels) = make_head("fade-memory", 8), clusters(120, 3, 12, spread=0.3)
    for step, row in enumerate(x.astype(np.float32)):
        vector, other = (part / np.linalg.norm(part) for part in (row[:8], row[8:]))
        head.learn(vector, (labels[step] + shift * (step >= 80)) % 3, Views(vector, (other,)))
    assert low <= head.model.calm <= high
