"""Every sample is the same, honestly."""

import numpy as np


def sample(n, rng):
    return np.ones(n)


def algorithm(data, rng):
    offset = rng.uniform()
    return offset + round(data.mean() - offset)
