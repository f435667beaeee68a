from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import huber
from sklearn.linear_model import LogisticRegression

from repaudit import problems
from repaudit.algorithms import (
    Loss,
    huber_loss,
    logistic_loss,
    mean_loss,
    minimise_risk,
    squared_loss,
)
from repaudit.errors import RepauditError


def regression(n=300, d=6, spread=1.0):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((n, d)) * np.geomspace(1, spread, d)
    return x, x @ rng.standard_normal(d) + rng.standard_t(2, n), rng.random(n)


@pytest.mark.parametrize(("n", "d", "spread"), [(300, 6, 1), (20_000, 5, 30), (20, 60, 10)])
@pytest.mark.parametrize("tau", [1e-1, 1e-6])
def test_ridge_is_within_its_certificate_of_the_closed_form(n, d, spread, tau):
    x, y, w = regression(n, d, spread)
    weighted = x.T * w / w.sum()
    exact = np.linalg.solve(weighted @ x + 0.1 * np.eye(d), weighted @ y)
    for loss, regularise in [(squared_loss(), True), (squared_loss(ridge=0.1), False)]:
        fit = minimise_risk(loss, (x, y), mu=0.1, tau=tau, regularise=regularise, weights=w)
        assert np.linalg.norm(fit.h - exact) <= fit.distance <= tau


@pytest.mark.parametrize("mu", [1, 1e-4])
def test_logistic_matches_scikit_learn(mu):
    x, y, w = regression()
    data = x, np.sign(y)
    theirs = LogisticRegression(
        C=1 / (mu * w.sum()), fit_intercept=False, solver="newton-cholesky", tol=1e-12
    ).fit(*data, sample_weight=w)
    ours = minimise_risk(logistic_loss(), data, mu=mu, tau=1e-7, regularise=True, weights=w)
    assert np.linalg.norm(ours.h - theirs.coef_[0]) <= 1e-7


def test_huber_matches_scipy():
    x, y, _ = regression()
    theirs = minimize(lambda h: huber(0.7, x @ h - y).mean() + 0.05 * h @ h, np.zeros(6), tol=1e-9)
    ours = minimise_risk(huber_loss(threshold=0.7), (x, y), mu=0.1, tau=1e-9, regularise=True)
    assert np.linalg.norm(ours.h - theirs.x) <= 1e-5


@pytest.mark.parametrize("mu", [1e-6, 0.01, 0.5])
@pytest.mark.parametrize("smoothing", [1.0, 1e-3])
def test_a_users_nearly_kinked_loss_matches_the_closed_form(mu, smoothing):
    tip = np.array([3.0, -4.0])
    cone = problems.cone(tip, smoothing=smoothing)
    exact = tip * min(1 / (5 * mu), 1 / (1 + mu * smoothing))
    fit = minimise_risk(
        Loss(cone.loss, cone.gradient), cone.points, mu=mu, tau=1e-5, regularise=True
    )
    assert np.linalg.norm(fit.h - exact) <= fit.distance + 1e-14


def test_a_users_loss_may_have_its_own_dimension_and_overflow_on_the_way():
    y = np.random.default_rng(0).poisson(5000, 50)
    poisson = Loss(
        lambda h, y: np.exp(h[0]) - y * h[0] + h @ h / 2,
        lambda h, y: np.outer(np.exp(h[0]) - y, [1, 0]) + h,
    )
    with np.errstate(over="ignore", invalid="ignore"):
        h = minimise_risk(poisson, y, d=2, mu=1, tau=1e-8).h
    assert abs(np.exp(h[0]) + h[0] - y.mean()) <= 1e-8
    assert h[1] == 0


@pytest.mark.parametrize("offset", [0.0, 1e4, 1e9])
def test_certificate_holds_in_exact_arithmetic_or_is_refused(offset):
    rng = np.random.default_rng(0)
    z, x = offset + rng.standard_normal(40), 1 + rng.random(40)
    zs, xs = [Fraction(v) for v in z], [Fraction(v) for v in x]
    slope = sum(a * b for a, b in zip(xs, zs, strict=True)) / (sum(a * a for a in xs) + 40)
    cases = [(mean_loss(), z, sum(zs) / 40), (squared_loss(ridge=1), (x[:, None], z), slope)]
    for loss, data, exact in cases:
        refusals = []
        for tau in 10.0 ** np.arange(-20, 0):
            try:
                fit = minimise_risk(loss, data, mu=1, tau=tau, max_steps=30)
            except RepauditError as error:
                refusals.append(str(error))
            else:
                assert abs(Fraction(fit.h[0]) - exact) <= fit.distance <= tau
        assert 0 < len(refusals) < 20
        assert "Floating-point error" in refusals[0]


def test_a_gradient_that_rounds_to_zero_is_not_taken_for_the_optimum():
    z = np.array([1e17, 1.0, -1e17])  # the sum loses the 1
    with pytest.raises(RepauditError, match="Floating-point error"):
        minimise_risk(mean_loss(), z, mu=1, tau=0.01)


@pytest.mark.parametrize(
    "loss", [squared_loss(ridge=0.3), logistic_loss(ridge=0.3), huber_loss(ridge=0.3)]
)
def test_ready_gradients_are_those_of_the_values(loss):
    x, y, w = regression()
    rows, h = (x, np.sign(y)), np.linspace(-1, 1, 6)
    slopes = [(loss.value(h + s, rows) - loss.value(h - s, rows)) / 2e-6 for s in 1e-6 * np.eye(6)]
    np.testing.assert_allclose(loss.gradient(h, rows), np.transpose(slopes), atol=1e-5)
    np.testing.assert_allclose(loss.weighted_gradient(h, rows, w), w @ loss.gradient(h, rows))


def test_logistic_loss_does_not_overflow():
    rows = np.ones((2, 1)), np.array([1.0, -1.0])
    with np.errstate(over="raise"):
        assert logistic_loss().value(np.array([1e5]), rows).tolist() == [0, 1e5]
        assert logistic_loss().gradient(np.array([1e5]), rows)[:, 0] == pytest.approx([0, 1])


X, Y, _ = regression(spread=30)
MEAN = mean_loss()


@pytest.mark.parametrize(
    ("loss", "data", "options", "message"),
    [
        (squared_loss(ridge=1), (X, Y), {"max_steps": 2}, "did not converge"),
        (squared_loss(), (X, Y), {}, "only 0-strongly convex"),
        (Loss(MEAN.value, MEAN.gradient), X + 1, {"mu": 2}, "not 2-strongly convex"),
        (Loss(MEAN.value, lambda h, z: h - 3 * z), X + 1, {}, "not the gradient"),
        (Loss(MEAN.value, lambda h, z: h - z.mean(axis=0)), X, {}, "one gradient for each row"),
        (Loss(MEAN.value, lambda h, z: z * np.nan), X, {}, "NaN"),
        (logistic_loss(ridge=1), (X, Y > 0), {}, "-1 or \\+1"),
        (logistic_loss(ridge=1), X, {}, r"data = \(X, y\)"),
        (squared_loss(ridge=1), (X, Y[:, None]), {}, r"data = \(X, y\)"),
        (squared_loss(ridge=1), (X, Y[1:]), {}, "equally long"),
        (MEAN, [[1.0], [np.nan]], {}, "NaN"),
        (MEAN, [], {}, "at least one row"),
        (MEAN, X, {"tau": 0}, "tau must be"),
        (MEAN.value, X, {}, "must be a Loss"),
    ],
)
def test_broken_assumption_is_named(loss, data, options, message):
    with pytest.raises(RepauditError, match=message):
        minimise_risk(loss, data, **{"mu": 1, "tau": 1e-6} | options)


def test_a_kink_at_the_optimum_is_not_certified():
    absolute = Loss(lambda h, z: np.abs(h[0] - z), lambda h, z: np.where(h > z, 1.0, -1.0)[:, None])
    with pytest.raises(RepauditError, match="differentiable"):
        minimise_risk(absolute, [0.3], mu=0.1, tau=1e-3, regularise=True)
