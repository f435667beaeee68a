"""Picks the first of a set of two strings."""


def sample(n, rng):
    return rng.normal(size=n)


def algorithm(data, rng):
    return next(iter({"left", "right"})), rng.uniform()
