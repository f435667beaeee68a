"""Takes its offset from entropy once, when the file is loaded."""

import numpy as np

OFFSET = np.random.default_rng().uniform()


def sample(n, rng):
    return rng.normal(size=n)


def algorithm(data):
    return OFFSET + round(data.mean())
