"""Its sampler fills the same buffer every time."""

import numpy as np

BUFFERS = {}


def sample(n, rng):
    return rng.standard_normal(out=BUFFERS.setdefault(n, np.empty(n)))


def algorithm(data):
    return data.mean()
