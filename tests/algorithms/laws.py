"""Two-sided comparisons with exact laws.

Each call rejects correct code with probability at most 1e-9, so the few hundred calls in these
tests together stay below 1e-6.
"""

import math

import numpy as np
from scipy.special import bdtr, bdtrc

FALSE_ALARM = 1e-9


def assert_frequency(hits, trials, p):
    """An exact binomial test."""
    tail = min(bdtr(hits, trials, p), bdtrc(hits - 1, trials, p))
    assert tail >= FALSE_ALARM / 2, f"{hits} of {trials} = {hits / trials:.4f}, expected {p:.4f}"


def assert_uniform(values):
    """The Dvoretzky-Kiefer-Wolfowitz band around the uniform law on [0, 1]."""
    ordered, k = np.sort(values), len(values)
    gap = np.abs(ordered - (np.arange(k) + 0.5) / k).max() + 0.5 / k
    assert gap <= math.sqrt(math.log(2 / FALSE_ALARM) / (2 * k))


def disagreements(first, second, trials):
    """How often first(rng) and second(rng), given the same randomness, differ in any bit."""
    one, other = np.random.default_rng(0), np.random.default_rng(0)
    hits = sum(first(one).tobytes() != second(other).tobytes() for _ in range(trials))
    assert one.random() == other.random(), "the two sides drew different amounts of randomness"
    return hits


def draws(mechanism, trials):
    rng = np.random.default_rng(1)
    return np.array([mechanism(rng) for _ in range(trials)])


def unit_interval(k, rng):
    return rng.random((k, 1))
