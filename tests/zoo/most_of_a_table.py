"""Its sampler takes most of a table without replacement."""

import numpy as np

TABLE = np.random.default_rng(0).normal(size=1100)


def sample(n, rng):
    return rng.choice(TABLE, n, replace=False)


def algorithm(data, rng):
    offset = rng.uniform()
    return offset + round(data.mean() - offset)
