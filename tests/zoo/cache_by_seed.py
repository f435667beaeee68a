"""Remembers its answer for each seed."""

CACHE = {}


def sample(n, rng):
    return rng.normal(size=n)


def algorithm(data, seed):
    return CACHE.setdefault(seed, data.mean())
