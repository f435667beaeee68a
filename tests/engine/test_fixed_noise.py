"""Noise with a seed of its own, mixed into fresh rows.

On dealt rows an honest subject has rho below 0.01, and a mistaken one above 0.8. With a claim of
0.2, a wrong verdict has a chance below 1e-6.
"""

import random

import numpy as np
import pytest
from numpy.random import default_rng
from scipy import stats

from tests.engine.support import check_here, named

SKILL = default_rng(0).normal(size=5_000)


def reseeded(n):
    np.random.seed(0)
    return np.random.normal(0, 5, n)


def of_the_standard_library(n):
    source = random.Random(7)
    return np.array([source.gauss() for _ in range(n)])


NOISES = {
    "the global generator": reseeded,
    "a new generator": lambda n: np.random.default_rng(seed=0).normal(0, 0.1, n),
    "an imported name": lambda n: default_rng(1).laplace(size=n),
    "a library's": lambda n: stats.t.rvs(3, size=n, random_state=42),
    "the standard library's": of_the_standard_library,
    "the top level": lambda n: SKILL[:n],
}
FORMS = {
    "columns": lambda x, noise: np.c_[x, 1 + 2 * x + noise],
    "labels": lambda x, noise: (x, x + noise / noise.std() > 0),
    "a sum": lambda x, noise: x + noise / noise.std(),
}
HONEST = {
    "fixed weights": lambda n, rng: (
        x := rng.normal(size=(n, 3)),
        x @ default_rng(0).normal(size=3) + rng.normal(size=n),
    ),
    "a season": lambda n, rng: default_rng(0).normal(size=7)[np.arange(n) % 7] + rng.random(n),
    "two arms": lambda n, rng: rng.normal(9.0 * (np.arange(n) < n // 2)),
    "sorted": lambda n, rng: np.sort(rng.normal(size=n)),
    "a population": lambda n, rng: rng.choice(default_rng(0).normal(size=1000 * n), n),
    "rare events": lambda n, rng: rng.random((n, 3)) < 0.002,
}


def errors(sample, algorithm):
    return named(check_here(algorithm, sample, n=200, rho=0.2), "error")


def fresh(n, rng):
    """Too small to move the output, which then rests on the noise alone."""
    return rng.normal(0, 1e-7, n)


def fine_mean(data, rng):
    return round(np.mean(data) / 0.001 - rng.random())


@pytest.mark.parametrize(
    ("noise", "form"),
    [*((each, "columns") for each in NOISES), *(("a library's", each) for each in FORMS)],
)
def test_a_claim_that_rests_on_fixed_noise_is_not_certified(noise, form):
    def sample(n, rng):
        return FORMS[form](fresh(n, rng), NOISES[noise](n))

    assert errors(sample, fine_mean) == {"dependent-rows"}


@pytest.mark.parametrize("name", HONEST)
def test_a_claim_that_does_not_is_certified(name):
    def algorithm(data, rng):
        return round(np.mean(data[-1] if isinstance(data, tuple) else data) / 200 - rng.random())

    assert check_here(algorithm, HONEST[name], n=200, rho=0.2).checks["dealing"] == "passed"
