"""Small algorithms with known answers, in a module that workers can import."""

import functools


def coins(n, rng, p=0.5):
    return rng.random(n) < p


def rounded(data, rng, width=1e9):
    """On coins, rho is at most 1 / width."""
    offset = rng.uniform(0, width)
    return offset + width * round((data.mean() - offset) / width)


def unrounded(data):
    return data.mean()


NOTES = {}


@functools.cache
def slot(shape):
    return {}


def mean_cached_by_shape(data):
    return slot(data.shape).setdefault("mean", data.mean())
