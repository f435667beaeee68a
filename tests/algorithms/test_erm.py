import math
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from repaudit import problems
from repaudit.algorithms import (
    Loss,
    bounds,
    logistic_loss,
    mean_loss,
    regularised_erm,
    round_to_grid,
    strongly_convex_erm,
)
from repaudit.errors import RepauditError
from tests.algorithms.laws import assert_frequency, disagreements

LINEAR = problems.linear(3)
K = 1 + math.sqrt(2 * math.log(40))
Z = problems.axes(3).sample(400, np.random.default_rng(0))

learn_mean = partial(strongly_convex_erm, mean_loss(), rho=0.1, mu=1, gradient_bound=1)
learn_linear = partial(regularised_erm, Loss(LINEAR.loss, LINEAR.gradient), rho=0.1, lipschitz=1)


def assert_rounds(learner, h, a, basis="rotated"):
    """The learner is round_to_grid at h with width a: any other width moves every centre."""
    for seed in range(5):
        expected = round_to_grid(h, a, np.random.default_rng(seed), basis=basis)
        np.testing.assert_allclose(learner(np.random.default_rng(seed)), expected, atol=a * 1e-9)


@pytest.mark.parametrize(
    ("options", "a"),
    [
        ({}, 2 * math.sqrt(3) * (K + 0.001) / 20 / 0.05),
        (
            {"tau": 0.01, "delta": 0.01},
            math.sqrt(3) * ((1 + math.log(1e4) ** 0.5) / 10 + 0.02) / 0.08,
        ),
        ({"rule": "moment", "tau": 0.01}, 1.5 * (math.sqrt(2) / 20 + 0.02) / 0.1),
        ({"rule": "moment", "basis": "axes"}, math.sqrt(3) * (math.sqrt(2) + 0.002) / 20 / 0.1),
    ],
)
def test_learners_round_the_minimiser_at_the_stated_width(options, a):
    basis = options.get("basis", "rotated")
    assert_rounds(partial(learn_mean, Z + 1000, **options), Z.mean(axis=0) + 1000, a, basis)
    assert_rounds(partial(learn_linear, Z, mu=1, **options), -Z.mean(axis=0), a, basis)


def test_widths_scale_with_the_constants():
    a = 2 * math.sqrt(3) * (K + 0.001) / 20 / 0.05
    assert_rounds(partial(learn_mean, Z, mu=0.5, gradient_bound=3), Z.mean(axis=0), 6 * a)
    assert_rounds(partial(learn_linear, Z, mu=0.5, lipschitz=3), -2 * Z.mean(axis=0), 6 * a)


def test_optimum_norm_gives_the_mu_of_remark_3():
    mu = math.sqrt(4 * (3 + 1) * K / (2**2 * 0.1 * 20))
    a = 2 * math.sqrt(3) * (K + 0.001) / (20 * mu) / 0.05
    assert_rounds(partial(learn_linear, Z, optimum_norm=2), -Z.mean(axis=0) / mu, a)


@pytest.mark.slow
@pytest.mark.parametrize("learn", [learn_mean, partial(learn_linear, mu=0.3)])
def test_moment_rule_disagrees_by_the_exact_law(learn):
    problem, samples = problems.axes(1), np.random.default_rng(1)

    def run(rng):
        points, counts = problem.sample_counts(10**12, samples)
        return learn(points, rng, counts=counts, rho=0.25, rule="moment")

    # h_S - h_S' is normal to within 1e-6, and a is four of its standard deviations.
    width = 4 * (1 + 0.002 / math.sqrt(2))
    p = math.sqrt(2 / math.pi) * -math.expm1(-(width**2) / 2) / width + math.erfc(width / 2**0.5)
    assert_frequency(disagreements(run, run, 1500), 1500, p)


def test_counts_mean_repeated_rows():
    problem = problems.separable(3)
    x, y, counts = problem.sample_counts(5000, np.random.default_rng(0))
    counts[0] = 0
    learn = partial(regularised_erm, logistic_loss(), rho=0.1, lipschitz=1, mu=0.1, tau=1e-9)
    repeated = np.repeat(x, counts, axis=0), np.repeat(y, counts)
    assert disagreements(partial(learn, repeated), partial(learn, (x, y), counts=counts), 5) == 0


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_weights_set_the_fit_and_only_n_sets_the_grid(scale):
    weights = np.tile([1.0, 3.0], 200)  # worth 320 points
    a = bounds.paper_width(n=320, d=3, rho=0.1, mu=1, gradient_bound=1, tau=1e-3)
    # Only data far beyond M moves the fit by more than a cell, so M has to be taken on trust.
    trusting = replace(mean_loss(), smoothness=None)
    options = {"rho": 0.1, "mu": 1, "gradient_bound": 1, "weights": scale * weights, "tau": 1e-3}
    learn = partial(strongly_convex_erm, trusting, Z * 1e4, **options)
    assert_rounds(partial(learn, n=320), np.average(Z * 1e4, axis=0, weights=weights), a)
    with pytest.raises(RepauditError, match="effective size is 320"):
        learn(np.random.default_rng(0), n=321)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"delta": 0.05}, "delta < rho/2"),
        ({"delta": 0.01, "rule": "moment"}, "no delta"),
        ({"rho": 0}, "rho must be"),
        ({"rho": math.nan, "rule": "moment"}, "rho must be"),
        ({"mu": 0}, "mu must be"),
        ({"rule": "tight"}, "rule must be"),
        ({"basis": "hadamard"}, "basis must be"),
        ({"d": 10**6}, "rotation in d = 1,000,000"),
        ({"n": 401}, "more than this sample is worth"),
        ({"weights": np.ones(400)}, "also pass n"),
        ({"weights": -np.ones(400), "n": 1}, ">= 0"),
        ({"counts": np.zeros(400)}, "not all 0"),
        ({"counts": np.full(400, 1.5)}, "whole numbers"),
        ({"counts": np.full(400, 1e15)}, r"2\*\*53"),
        ({"counts": np.ones(3)}, "must have shape"),
        ({"counts": np.ones(400), "weights": np.ones(400)}, "not both"),
    ],
)
@pytest.mark.parametrize("learn", [learn_mean, partial(learn_linear, mu=1)])
def test_broken_assumption_is_named(learn, options, message):
    with pytest.raises(RepauditError, match=message):
        learn(Z, np.random.default_rng(0), **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "exactly one"),
        ({"mu": 1, "optimum_norm": 1}, "exactly one"),
        ({"mu": 1, "lipschitz": 0.9}, "not 0.9-Lipschitz"),
    ],
)
def test_regularised_erm_names_its_own_assumptions(options, message):
    with pytest.raises(RepauditError, match=message):
        learn_linear(Z, np.random.default_rng(0), **options)


@pytest.mark.parametrize(
    ("loss", "data", "true_bound", "disproved"),
    [
        # With h* = 0 the bound is 1, though the rare row is almost 2 from this sample's mean.
        (mean_loss(), np.array([[1.0], [-1.0]]), 1, 0.99),
        # With h* = 0 each gradient is |x| / 2.
        (logistic_loss(ridge=1), (np.ones((2, 1)), np.array([1.0, -1.0])), 0.5, 0.4),
    ],
)
def test_a_gradient_bound_is_refused_only_if_the_sample_disproves_it(
    loss, data, true_bound, disproved
):
    options = {"rng": np.random.default_rng(0), "rho": 0.1, "mu": 1, "counts": [999, 1]}
    assert strongly_convex_erm(loss, data, gradient_bound=true_bound, **options).shape == (1,)
    with pytest.raises(RepauditError, match="is too small"):
        strongly_convex_erm(loss, data, gradient_bound=disproved, **options)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (np.ma.masked_less([0.0, 1.0], 0.5), {}, "masked"),
        (np.array([None, 1.0]), {}, "NaN"),
        (np.zeros((2, 1)), {"d": 10**12, "basis": "axes"}, "GB of memory"),
    ],
)
def test_data_that_cannot_be_fitted_is_refused(data, options, message):
    rng = np.random.default_rng(0)
    with pytest.raises(RepauditError, match=message):
        strongly_convex_erm(mean_loss(), data, rng, rho=0.1, mu=1, gradient_bound=1, **options)
