"""Writes a file of one fixed name, and reads only what it wrote itself."""

import numpy as np


def sample(n, rng):
    return rng.normal(size=n)


def algorithm(data, rng):
    np.save("scratch.npy", data)
    offset = rng.uniform()
    return offset + round(np.load("scratch.npy").mean() - offset)
