"""Noise with a seed of its own, mixed into fresh rows. Honest rows are accused with chance 1e-9."""

import random

import numpy as np
import pytest
from numpy.random import default_rng
from scipy import stats

from tests.engine.support import check_here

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


def levels(sample, n=200):
    result = check_here(lambda data, rng: rng.random(), sample, n=n, pairs=2)
    return [each.level for each in result.findings if each.name == "repeated-sample"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("noise", "form"),
    [*((each, "columns") for each in NOISES), *(("a library's", each) for each in FORMS)],
)
def test_noise_that_is_seeded_in_each_call_is_an_error(noise, form):
    assert levels(lambda n, rng: FORMS[form](rng.normal(size=n), NOISES[noise](n))) == ["error"]
    assert np.random.default_rng is default_rng


def test_rows_that_are_fixed_at_the_top_level_are_a_warning():
    assert levels(lambda n, rng: SKILL[:n] + rng.normal(size=n)) == ["warning"]


@pytest.mark.parametrize("name", HONEST)
def test_what_is_no_noise_is_not_accused(name):
    assert levels(HONEST[name]) == []
