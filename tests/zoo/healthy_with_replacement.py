"""Draws from a small table with replacement, which is honest."""

import numpy as np

TABLE = np.random.default_rng(0).normal(size=1100)


def sample(n, rng):
    return rng.choice(TABLE, n)


def algorithm(data, rng):
    offset = rng.uniform()
    return offset + round(data.mean() - offset)
