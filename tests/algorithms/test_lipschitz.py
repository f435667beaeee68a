from functools import partial

import numpy as np
import pytest
from scipy.stats import binom

from repaudit import problems
from repaudit.algorithms import bounds, exponential_learner
from repaudit.algorithms.lipschitz import _risk_floor
from repaudit.errors import RepauditError
from tests.algorithms.laws import assert_frequency, assert_uniform, disagreements, draws

WELLS = problems.two_wells()
BALL = {"d": 1, "radius": 1, "lipschitz": 1, "loss_bound": 0.5}


def eta_at(n, rho, ball):
    epsilon = bounds.uniform_deviation(n=n, delta=rho / 4, **ball)
    return bounds.temperature(rho=rho, epsilon=epsilon)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["rejection", "race"])
def test_output_has_the_gibbs_law_of_the_empirical_risk(method):
    counts = np.array([3_000_000, 2_000_000])
    run = partial(
        exponential_learner, WELLS.loss, WELLS.points + 10, counts=counts,
        rho=0.1, centre=[10.0], method=method, **BALL,
    )  # fmt: skip
    grid = np.linspace(-1, 1, 20_001)
    risk = WELLS.loss(grid[:, None], WELLS.points) @ counts / counts.sum()
    mass = np.exp(-eta_at(counts.sum(), 0.1, BALL) * risk).cumsum()
    assert_uniform(np.interp(draws(run, 1200)[:, 0] - 10, grid, mass / mass[-1]))


@pytest.mark.slow
def test_flat_problem_disagrees_by_the_exact_law():
    flat, n, samples = problems.flat(), 50, np.random.default_rng(1)
    ball = BALL | {"lipschitz": 0, "loss_bound": 1}

    def run(rng):
        return exponential_learner(flat.loss, flat.sample(n, samples), rng, rho=1, **ball)

    gaps = np.arange(-n, n + 1)
    p = binom.pmf(gaps + n, 2 * n, 0.5) @ -np.expm1(-eta_at(n, 1, ball) * np.abs(gaps) / n)
    assert_frequency(disagreements(run, run, 2000), 2000, p)


def test_counts_mean_repeated_rows():
    learn = partial(exponential_learner, WELLS.loss, rho=0.5, **BALL)
    rows = np.repeat(WELLS.points, [20_000, 5_000], axis=0)  # more than one block
    by_counts = partial(learn, WELLS.points, counts=[20_000, 5_000])
    assert disagreements(partial(learn, rows), by_counts, 20) == 0


def test_race_finishes_where_rejection_cannot():
    learn = partial(
        exponential_learner, WELLS.loss, WELLS.points, np.random.default_rng(0),
        counts=[7e11, 3e11], rho=0.1, max_steps=200_000, **BALL,
    )  # fmt: skip
    assert WELLS.excess_risk(learn(method="race")) < 0.005  # eta is 5,700: fails w.p. e^-28
    with pytest.raises(RepauditError, match='method="race"'):
        learn()


@pytest.mark.parametrize("d", [1, 2, 3])
@pytest.mark.parametrize("distance", [0.0, 0.6, 1.0, 1.7])
def test_risk_floor_is_just_below_the_minimum(d, distance):
    centre = np.full(d, 3.0)
    tip = centre + distance * np.ones(d) / np.sqrt(d)

    def risk(h):
        assert np.linalg.norm(h - centre, axis=1).max() <= 1 + 1e-12
        return 1 + np.linalg.norm(h - tip, axis=1)

    least = 1 + max(distance - 1, 0)
    assert least - 0.01 < _risk_floor(risk, centre, 1, 1, eta=1000, budget=10**6) <= least


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"delta": 0.05}, "delta < rho/2"),
        ({"loss": lambda h, z: WELLS.loss(h, z) - 1}, "negative loss"),
        ({"loss": lambda h, z: WELLS.loss(h, z) * np.nan}, "NaN"),
        ({"loss": lambda h, z: WELLS.loss(h, z).sum(axis=1)}, "must have shape"),
        ({"loss_bound": 0.2}, "loss <= loss_bound"),
        ({"lipschitz": 0.01, "method": "race"}, "steeper than lipschitz"),
        ({"radius": 0}, "radius must be"),
        ({"method": "gibbs"}, "method must be"),
    ],
)
def test_broken_assumption_is_named(change, message):
    options = {"loss": WELLS.loss, "data": WELLS.points, "rho": 0.1} | BALL | change
    with pytest.raises(RepauditError, match=message):
        exponential_learner(rng=np.random.default_rng(0), **options)
