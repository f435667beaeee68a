"""Returns the same buffer every time."""

import numpy as np

BUFFER = np.zeros(1)


def sample(n, rng):
    return rng.normal(size=n)


def algorithm(data):
    BUFFER[0] = data.mean()
    return BUFFER
