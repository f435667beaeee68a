"""Returns nothing but NaN."""

import numpy as np


def sample(n, rng):
    return rng.normal(size=n)


def algorithm(data, rng):
    return np.full(3, np.nan)
