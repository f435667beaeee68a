"""Ignores its data."""


def sample(n, rng):
    return rng.normal(size=n)


def algorithm(data, rng):
    return 0 * rng.uniform()
