"""Its sampler makes a generator with no seed."""

import numpy as np


def sample(n):
    return np.random.default_rng().normal(size=n) / 100


def algorithm(data, rng):
    offset = rng.uniform()
    return offset + round(data.mean() - offset)
