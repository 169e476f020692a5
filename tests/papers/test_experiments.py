"""The quick form of each paper's experiment, and the parts that only the experiments use."""

import copy

import numpy as np
import pytest
from sklearn.neural_network import MLPRegressor

from benchmarks import regression
from benchmarks.data import BENCH
from benchmarks.papers import attention, emnist, experts, network, teacher, tracking, transfer
from benchmarks.papers.heads import Attention
from edge_cl.heads.base import Shape
from tests.support import require

QUICK = ["--quick"]


@pytest.mark.parametrize("solver", ["sgd", "adam"])
def test_the_network_learns_as_scikit_learns_does(solver):
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((2, 20, 4), np.float32)
    ours = network.Network((4, 6, 5, 4), network.sgd(0.01) if solver == "sgd" else network.adamw(0.01, 0), rng)
    theirs = MLPRegressor(hidden_layer_sizes=(6, 5), solver=solver, alpha=0, learning_rate_init=0.01, momentum=0)
    theirs.partial_fit(x[:1], y[:1])
    del theirs._optimizer
    theirs.coefs_ = [layer.weights[:, :-1].T.copy() for layer in ours.layers]
    theirs.intercepts_ = [layer.weights[:, -1].copy() for layer in ours.layers]
    for sample, target in zip(x, y, strict=True):
        ours.backward(target - ours.forward(sample), np.ones(4, np.float32))
        theirs.partial_fit(sample[None], target[None])
    assert np.array([ours.forward(sample) for sample in x]) == pytest.approx(theirs.predict(x), abs=1e-4)


def test_lazy_decay_equals_fade_with_its_decay_held_still():
    rng = np.random.default_rng(0)
    lazy = network.Network((4, 6, 3), network.fixed_last_decay(0.05, 0.1), copy.deepcopy(rng))
    plain = network.Network((4, 6, 3), network.fade_sgd(0.05, 0, np.log(0.1)), rng)
    for x in rng.standard_normal((200, 4), np.float32):
        assert lazy.forward(x) == pytest.approx(plain.forward(x), abs=1e-5)
        for student in (lazy, plain):
            student.backward(x[:3] - student.forward(x), np.ones(3, np.float32))


def test_attention_answers_as_linear_attention_over_the_whole_prompt():
    rng, head = np.random.default_rng(0), Attention(Shape(5, "regress"))
    x, y, query = rng.normal(size=(30, 5)), rng.normal(size=30), rng.normal(size=5)
    head.extend(x[:10], y[:10, None])
    for lesson in zip(x[10:], y[10:], strict=True):
        head.learn(*lesson)
    assert head.predict(query).value == pytest.approx(y @ (x @ query) / 30)


@pytest.mark.slow
def test_linear_tracking_is_near_table_1():
    for noise, errors in tracking.main(QUICK).items():
        for method, error in errors.items():
            assert error == pytest.approx(float(tracking.CONTENDERS[noise][method].paper), rel=0.1)
        assert errors["fade-idbd"] < errors["fade"] < errors["sgd-decay"] < errors["sgd"]


@pytest.mark.slow
def test_the_student_follows_the_teacher_and_fade_recovers_from_too_much_decay():
    errors = teacher.main(QUICK)
    assert errors["fade-from-2.3"] < errors["fixed-from-2.3"]
    assert max(errors["fade"], errors["sgd"], errors["adamw"]) < 0.025


@pytest.mark.slow
def test_every_method_learns_permuted_emnist(data):
    for accuracies in emnist.main(QUICK).values():
        assert min(accuracies.values()) > 2 / 47


@pytest.mark.slow
def test_ridge_keeps_earlier_domains(data):
    outcome = transfer.main(QUICK)
    assert outcome.backward["ridge", "shuffled"] >= -0.02
    assert outcome.write_cosine < outcome.gradient_cosine / 2
    assert outcome.gap < 1e-9


@pytest.mark.slow
def test_the_experts_ablation_runs():
    require((BENCH / "cifar100-dinov2.npz").exists(), f"no embeddings in {BENCH}")
    assert min(experts.main(QUICK).values()) > 30


@pytest.mark.slow
def test_the_error_formula_agrees_with_simulation():
    outcome = attention.main(QUICK)
    assert outcome.gap < 0.1
    assert outcome.samples[1] == pytest.approx(outcome.samples[0], rel=0.1)
    assert abs(outcome.tasks[1] - outcome.tasks[0]) <= 1


@pytest.mark.slow
def test_the_default_regression_is_ahead_of_rivers_plain_one(data):
    results = regression.main(QUICK)
    for (stream, _), errors in results.items():
        assert (errors["fade-idbd"] <= results[stream, False]["River, best step"]).all()
