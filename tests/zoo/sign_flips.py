"""Returns a direction, with a sign that depends on the data."""

import numpy as np


def sample(n, rng):
    return rng.normal(size=n)


def algorithm(data, rng):
    return np.sign(data[0]) * rng.normal(size=4)
