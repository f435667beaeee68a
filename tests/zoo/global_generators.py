"""Takes its randomness from the global generators."""

import random

import numpy as np


def sample(n, rng):
    return rng.normal(size=n)


def algorithm(data):
    offset = (np.random.uniform() + random.random()) % 1
    return offset + round(data.mean() - offset)
