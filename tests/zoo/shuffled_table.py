"""Its sampler returns a whole table, in a new order."""

import numpy as np

TABLE = np.arange(1000) % 2


def sample(n, rng):
    return rng.permutation(TABLE)


def algorithm(data):
    return np.sort(data).sum()
