import math

import numpy as np
import pytest

from edge_cl.heads.rules import FadeAdamRule, FadeIdbdRule, FadeRule

RNG = np.random.default_rng(0)
X = RNG.uniform(-1.5, 1.5, 60)
Y = np.where(np.arange(60) < 30, X, -2 * X) + 0.1 * RNG.normal(size=60)


def follow(rule, logistic=False, max_decay=1.0):
    """Run one weight over the stream, as a regression or as a logistic classifier."""
    for x, y in zip(X, Y, strict=True):
        score = rule.weights * x
        p = 1 / (1 + np.exp(-score))
        error, slope = ((y > 0) - p, p * (1 - p)) if logistic else (y - score, np.ones((1, 1)))
        rule.update(error * x, slope * x * x, max_decay)
    return rule


@pytest.mark.parametrize("kind", [FadeRule, FadeIdbdRule])
@pytest.mark.parametrize("logistic", [False, True])
def test_the_decay_trace_agrees_with_finite_differences(kind, logistic):
    low, middle, high = (follow(kind((1, 1), 0.1, 0.0, -3 + shift), logistic) for shift in (-1e-5, 0, 1e-5))
    assert middle.decay_trace == pytest.approx((high.weights - low.weights) / 2e-5, rel=1e-7)


@pytest.mark.parametrize("logistic", [False, True])
def test_the_step_trace_agrees_with_finite_differences(logistic):
    rules = (FadeIdbdRule((1, 1), 0.1 * math.exp(shift), 0.0, -3) for shift in (-1e-5, 0, 1e-5))
    low, middle, high = (follow(rule, logistic) for rule in rules)
    assert middle.step_trace == pytest.approx((high.weights - low.weights) / 2e-5, rel=1e-7)


@pytest.mark.parametrize("kind", [FadeRule, FadeAdamRule, FadeIdbdRule])
def test_each_rule_is_the_papers_recurrence(kind):
    w = g = h = m = v = 0.0
    gamma, beta, theta = -2.0, math.log(0.1), 0.2
    for t, (x, y) in enumerate(zip(X, Y, strict=True), 1):
        u = (y - w * x) * x
        gamma += theta * u * g
        beta += theta * u * h if kind is FadeIdbdRule else 0
        decay, alpha, direction = math.exp(gamma), math.exp(beta), u
        if kind is FadeAdamRule:
            m, v = 0.9 * m + 0.1 * u, 0.999 * v + 0.001 * u * u
            alpha, direction = alpha / (math.sqrt(v / (1 - 0.999**t)) + 1e-8), m / (1 - 0.9**t)
        kept = max(0, 1 - decay - alpha * x * x)
        g, h, w = g * kept - decay * w, h * kept + alpha * u, (1 - decay) * w + alpha * direction
    rule = follow(kind((1, 1), 0.1, theta, -2.0))
    assert gamma != pytest.approx(-2, abs=0.1)
    assert [rule.weights.item(), rule.log_decay.item(), rule.decay_trace.item()] == pytest.approx([w, gamma, g])


@pytest.mark.parametrize("kind", [FadeRule, FadeAdamRule, FadeIdbdRule])
@pytest.mark.parametrize("cap", [0.0, 0.01, 1.0])
def test_a_weight_loses_no_more_than_the_cap(kind, cap):
    rule = kind((1, 1), 0.1, 0.1, math.log(0.5))
    rule.weights[:] = 1
    rule.update(np.zeros((1, 1)), np.zeros((1, 1)), cap)
    assert rule.weights.item() == pytest.approx(1 - min(cap, 0.5))


def test_decay_may_rise_above_where_it_began():
    rule, rng = FadeRule((1, 1), 0.1, 1.0, -3.0), np.random.default_rng(0)
    for x, y in rng.normal(size=(2_000, 2)):
        rule.update((y - rule.weights * x) * x, np.array([[x * x]]))
    assert rule.log_decay.item() > -2
