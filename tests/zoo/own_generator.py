"""Makes a generator with no seed."""

import numpy as np


def sample(n, rng):
    return rng.normal(size=n)


def algorithm(data):
    offset = np.random.default_rng().uniform()
    return offset + round(data.mean() - offset)
