import numpy as np
import pytest

from edge_cl.heads.registry import make_head
from tests.support import clusters

FADES = ["fade", "fade-adam", "fade-idbd"]


def linear_stream(count=500):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(count, 4))
    return x, x @ [1, -2, 0, 0.5] + 0.1 * rng.normal(size=count)


def values(x, y, name="fade-idbd", sequential=False, **options):
    head = make_head(name, x.shape[1], "regress", True, **options)
    head.sequential = sequential
    guesses = np.array([head.learn(*lesson).value for lesson in zip(x, y, strict=True)], float)
    assert head.is_sound()
    return guesses


def test_fade_on_embeddings_is_the_papers_softmax_layer():
    x, y = clusters(100, labels=2, dimension=15)
    y[50:] = 1 - y[50:]
    head = make_head("fade", 15, step=4, meta_step=0.5, log_decay=-4)
    w, g = np.zeros((2, 2, 16))
    gamma, alpha = np.full((2, 16), -4.0), 4 / 16
    for sample, label in zip(x, y, strict=True):
        head.learn(sample, label)
        inputs = np.r_[1, 15**0.5 * sample.astype(float)]
        p = np.exp(w @ inputs) / np.exp(w @ inputs).sum()
        u = np.outer(np.eye(2)[label] - p, inputs)
        gamma += 0.5 * u * g
        g = g * np.maximum(0, 1 - np.exp(gamma) - alpha * np.outer(p * (1 - p), inputs**2)) - np.exp(gamma) * w
        w = (1 - np.exp(gamma)) * w + alpha * u
    assert head.rule.weights == pytest.approx(w, abs=1e-5)
    assert head.rule.log_decay == pytest.approx(gamma, abs=1e-5)


@pytest.mark.parametrize("name", FADES)
def test_the_first_label_is_learned_before_a_second_arrives(name):
    head, (x, y) = make_head(name, 16), clusters(20, labels=2)
    for index in np.argsort(y):
        head.learn(x[index], y[index])
    assert [head.predict(sample).probabilities.argmax() for sample in x] == y.tolist()


@pytest.mark.parametrize("name", FADES)
def test_it_follows_labels_that_swap(name):
    head, (x, y) = make_head(name, 16), clusters(300)
    y[200:] = (y[200:] + 1) % 3
    guesses = [head.learn(*lesson).probabilities for lesson in zip(x, y, strict=True)][-30:]
    assert np.argmax(guesses, axis=1).tolist() == y[-30:].tolist()
    assert head.decay().rate > 0


@pytest.mark.parametrize("name", FADES)
def test_a_forgotten_label_cannot_be_summed_from_the_others(name):
    head, (x, y) = make_head(name, 16), clusters(40, labels=4)
    for lesson in zip(x, y, strict=True):
        head.learn(*lesson)
    others = np.delete(head.predict(x[0]).probabilities, 2)
    head.forget(2)
    assert head.predict(x[0]).probabilities == pytest.approx(others / others.sum())
    for array in head.rule.arrays:
        total = getattr(head.rule, array).sum(axis=0)
        assert total == pytest.approx(total[0], abs=1e-12)


@pytest.mark.parametrize("name", [*FADES, "ridge"])
@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e200, 0), (1, 1.7e9)])
def test_regression_is_the_same_in_any_units(name, scale, offset):
    x, y = linear_stream(60)
    converted = values(np.c_[scale * x + offset, np.full(60, 0.1)], scale * y + offset, name, sequential=True)
    assert (converted[1:] - offset) / scale == pytest.approx(values(x, y, name, sequential=True)[1:], abs=1e-3)


def test_a_constant_target_is_answered_exactly():
    assert values(linear_stream(20)[0], np.full(20, 0.1))[1:].tolist() == 19 * [0.1]


def test_a_trend_is_read_from_a_timestamp():
    x, y = linear_stream()
    y = y + 0.05 * np.arange(500)
    assert np.abs(values(np.c_[x, 1.7e18 + 1e9 * np.arange(500)], y) - y)[-100:].mean() < 0.15


@pytest.mark.parametrize("sequential", [False, True])
@pytest.mark.parametrize("where", ["input", "target"])
def test_one_glitch_does_no_lasting_harm(where, sequential):
    x, y = linear_stream()
    (x[:, 1] if where == "input" else y)[200] = -1e9
    assert np.abs(values(x, y, sequential=sequential) - y)[-100:].mean() < 0.12


@pytest.mark.parametrize("sequential", [False, True])
def test_a_lasting_jump_is_followed(sequential):
    x, y = linear_stream()
    y[200:] += 1_000
    assert np.abs(values(x, y, sequential=sequential) - y)[-100:].mean() < 10


@pytest.mark.parametrize("name", ["fade", "fade-idbd"])
@pytest.mark.parametrize("options", [{}, {"step": 1e3, "meta_step": 1e3}])
def test_wild_streams_and_options_do_not_make_a_regression_diverge(name, options):
    rng = np.random.default_rng(0)
    x, y = rng.standard_cauchy((500, 4)), rng.choice([-9.0, 0, 9], 500)
    assert np.median(np.abs(values(x, y, name, **options) - y)[-100:]) < 50
