"""Its sampler has only five samples to give."""

import numpy as np


def sample(n, rng):
    return np.random.default_rng(rng.integers(5)).normal(size=n)


def algorithm(data, rng):
    offset = rng.uniform()
    return offset + round(data.mean() - offset)
