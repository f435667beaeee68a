"""Caches by seed a result that also has entropy of its own."""

import numpy as np

CACHE = {}


def sample(n, rng):
    return rng.normal(size=n)


def algorithm(data, seed):
    return CACHE.setdefault(seed, data.mean() + np.random.default_rng().normal())
