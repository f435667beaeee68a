"""Its sampler uses a generator that every worker would start alike."""

import numpy as np

RNG = np.random.default_rng(0)


def sample(n):
    return RNG.normal(size=n)


def algorithm(data, rng):
    offset = rng.uniform()
    return offset + round(data.mean() - offset)
