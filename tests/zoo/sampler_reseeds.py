"""Its sampler ignores `rng` and seeds a generator of its own."""

import numpy as np


def sample(n, rng):
    return np.random.default_rng(0).normal(size=n)


def algorithm(data):
    return np.sort(data).sum()
