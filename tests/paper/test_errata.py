"""The counterexamples of docs/errata.md. Each frequency test has a false-alarm rate of 1e-9."""

import math

import numpy as np
import pytest
from scipy.stats import binom

from repaudit.algorithms import (
    bounds,
    correlated_sample,
    exponential_learner,
    exponential_mechanism,
    round_to_grid,
    uniform_ball,
)
from repaudit.errors import RepauditError
from tests.algorithms.laws import assert_frequency, disagreements, draws, unit_interval

SEGMENT = uniform_ball(1)
LINE = np.linspace(-1, 1, 400_001)[1::2]  # midpoints


def parted(one, other, propose, eta, trials):
    return disagreements(
        lambda rng: exponential_mechanism(one, propose, eta, rng),
        lambda rng: exponential_mechanism(other, propose, eta, rng),
        trials,
    )


def test_a_larger_eta_harms_replicability():
    def exact(eta):
        f, g = np.exp(-eta * (0.5 + 0.025 * LINE)), np.exp(-eta * (0.5 - 0.025 * LINE))
        return 1 - np.minimum(f, g).sum() / np.maximum(f, g).sum()

    assert [round(exact(eta), 3) for eta in (1, 10, 100)] == [0.025, 0.221, 0.918]
    losses = (lambda h: 0.5 + 0.025 * h[:, 0]), (lambda h: 0.5 - 0.025 * h[:, 0])
    for eta in (1, 10):
        assert_frequency(parted(*losses, SEGMENT, eta, 1000), 1000, exact(eta))


def test_algorithm_2_takes_time_exponential_in_root_n_even_in_one_dimension():
    constants = {"d": 1, "radius": 1, "lipschitz": 0, "loss_bound": 1}

    def steps(n):
        epsilon = bounds.uniform_deviation(n=n, delta=0.025, **constants)
        return math.exp(bounds.temperature(rho=0.1, epsilon=epsilon) / 2)

    def stops_within(limit, n, rng):
        try:
            exponential_learner(
                lambda h, z: np.full((len(h), 1), 0.5), np.zeros((1, 1)), rng,
                counts=[n], rho=0.1, max_steps=limit, **constants,
            )  # fmt: skip
        except RepauditError:
            return False
        return True

    assert [f"{steps(n):.1e}" for n in (1e6, 1e7, 1e8)] == ["6.8e+01", "6.3e+05", "2.2e+18"]
    stopped = draws(lambda rng: stops_within(50, 10**6, rng), 500).sum()
    assert_frequency(stopped, 500, 1 - (1 - 1 / steps(1e6)) ** 50)
    assert not stops_within(100_000, 10**8, np.random.default_rng(0))


@pytest.mark.parametrize(("d", "ratio"), [(100, 43), (10_000, 430)])
def test_the_abstracts_strongly_convex_rate_is_short_of_root_d(d, ratio):
    """The loss is |h - z|^2 / 2 + sqrt(|h|^2 + s^2), z = +-e_1, so mu = M = 1 and h* = 0."""
    n, rho, s = 1e16, 0.1, 1e-12
    a = bounds.paper_width(n=n, d=d, rho=rho, mu=1, gradient_bound=1)
    # |h_S| is about s / sqrt(n), which is nothing beside a.
    sizes = draws(lambda rng: np.linalg.norm(round_to_grid(np.zeros(d), a, rng, basis="axes")), 300)
    excess = np.mean(sizes**2 / 2 + np.hypot(sizes, s) - s)
    assert excess / (math.sqrt(d) / (rho * math.sqrt(n))) == pytest.approx(ratio, rel=0.02)


def test_algorithm_2_does_not_inherit_the_bound_of_algorithm_1():
    losses = (lambda h: h[:, 0]), (lambda h: h[:, 0] + 0.1)
    assert round(1 - math.exp(-5 * 0.1), 3) == 0.393
    assert_frequency(parted(*losses, unit_interval, 5, 2000), 2000, 1 - math.exp(-5 * 0.1))

    def normalised(loss):
        total = np.exp(-5 * loss((LINE[:, None] + 1) / 2)).mean()
        return lambda rng: correlated_sample(
            lambda h: np.exp(-5 * loss(h)) / total, unit_interval, 6, rng
        )

    assert disagreements(*map(normalised, losses), 500) == 0


def test_proposition_3_2_needs_a_loss_that_is_not_negative():
    def as_printed(rng):
        while True:
            if rng.random() <= math.exp(-2 * (h := rng.uniform(-1, 1))):
                return h

    stated, accepted = np.exp(-2 * LINE), np.minimum(np.exp(-2 * LINE), 1)
    wanted, found = (weights[LINE < 0].sum() / weights.sum() for weights in (stated, accepted))
    assert (round(wanted, 3), round(found, 3)) == (0.881, 0.698)
    assert_frequency((draws(as_printed, 2000) < 0).sum(), 2000, found)


@pytest.mark.parametrize(("tau", "expected"), [(0, 0.340), (0.05, 0.024)])
def test_an_inexact_solver_needs_a_wider_grid(tau, expected):
    """The mean of n signs, from a solver that is off by 0.05 in the direction of the first."""
    n, trials = 10**6, 2000
    a = bounds.paper_width(n=n, d=1, rho=0.1, mu=1, gradient_bound=1, tau=tau)
    # The other 2 (n - 1) signs of the two samples differ by a binomial amount.
    heads = np.arange(n - 10_000, n + 10_000)
    gaps = 2 * (heads - (n - 1)) / n + np.array([[0], [2 / n + 0.1]])
    exact = (np.minimum(np.abs(gaps) / a, 1) @ binom.pmf(heads, 2 * (n - 1), 0.5)).mean()
    assert exact == pytest.approx(expected, abs=6e-4)

    data = np.random.default_rng(2)

    def run(rng):
        first, rest = data.choice([-1, 1]), 2 * data.binomial(n - 1, 0.5) - (n - 1)
        return round_to_grid([(first + rest) / n + 0.05 * first], a, rng)

    assert_frequency(disagreements(run, run, trials), trials, exact)


@pytest.mark.parametrize("t", [0.25, 3])
def test_the_chance_of_crossing_a_wall_is_a_min_and_not_a_max(t):
    hits = disagreements(
        lambda rng: round_to_grid([0], 1, rng), lambda rng: round_to_grid([t], 1, rng), 500
    )
    assert_frequency(hits, 500, min(t, 1))
    assert hits / 500 != max(t, 1)


def test_the_grid_needs_its_offset_and_not_its_rotation():
    def no_offset(x):
        def run(rng):
            axes = np.linalg.qr(rng.standard_normal((3, 3))).Q
            return axes @ (np.floor(x @ axes) + 0.5)

        return run

    def no_rotation(x):
        return lambda rng: round_to_grid(x, 1, rng, basis="axes")

    x = np.array([1e-9, 0, 0])
    assert disagreements(no_offset(x), no_offset(-x), 100) == 100
    assert disagreements(no_rotation(x), no_rotation(-x), 100) <= 1


def test_theorem_3_17_says_nothing_at_a_size_that_can_run():
    best = {"d": 1, "rho": 0.1, "gamma": 0.5, "delta": 0.05}
    needed = [bounds.network_samples(error=0.5, epsilon=e, **best) for e in np.geomspace(1e-4, 0.2)]
    assert 1e32 < min(needed) < 2e32
    # The width falls with n, gamma and epsilon's logarithm, and the theorem needs 4 delta < 1.
    least = bounds.network_parameters(n=1, d=1, rho=0.1, gamma=0.5, epsilon=1, delta=0.25).m
    assert 1.1e6 < least < 1.2e6


def test_a_ceiling_in_3_5_would_make_the_bound_negative():
    rho, delta, epsilon, reach = 0.1, 0.025, 0.01, 1e-3
    spare, tail = rho - 2 * delta, math.log(1 / delta)
    volume = math.log(spare * reach / (epsilon * tail))
    assert 2 * epsilon * (1 + 2 / spare * (tail + math.ceil(volume))) < 0
    constants = {"d": 1, "radius": 1, "lipschitz": reach, "loss_bound": 1, "delta": delta}
    n = bounds.uniform_samples(epsilon=epsilon, **constants)
    assert bounds.exponential_excess(n=n, rho=rho, **constants) > 0


def test_lemma_3_1_gives_a_root_of_n_in_remark_1():
    constants = {"d": 1, "delta": 0.025, "radius": 1, "lipschitz": 0, "loss_bound": 1}
    small, large = (bounds.uniform_deviation(n=n, **constants) for n in (1e4, 1e6))
    assert small / large == pytest.approx(10)


def test_the_fourth_root_of_n_is_outside_the_square_root():
    small, large = (
        bounds.convex_excess(n=n, d=1, rho=0.1, lipschitz=1, optimum_norm=1) for n in (1, 1e8)
    )
    assert small / large == pytest.approx(1e8 ** (1 / 4))


def test_the_logarithm_is_inside_the_radical_in_the_proof_of_3_17():
    n, d, rho, k = 1e12, 3, 0.1, 1 + math.sqrt(2 * math.log(40))
    m, r, mu = bounds.network_parameters(n=n, d=d, rho=rho, gamma=0.5, epsilon=0.1, delta=0.05)
    a = bounds.paper_width(n=n, d=m * d, rho=rho, mu=mu, gradient_bound=1)
    terms = mu * r**2 / 2 + a * math.sqrt(m * d) / 2
    assert terms == pytest.approx(2 * math.sqrt(m * d * r**2 * k / (rho * math.sqrt(n))))
