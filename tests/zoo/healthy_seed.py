"""Takes r as an integer."""

import numpy as np


def sample(n, rng):
    return rng.normal(size=n)


def algorithm(data, seed):
    offset = np.random.default_rng(seed).uniform()
    return offset + round(data.mean() - offset)
