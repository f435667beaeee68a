"""Seeds the global generator that its sampler uses."""

import numpy as np


def sample(n):
    return np.random.normal(size=n)


def algorithm(data):
    np.random.seed(42)
    return data.mean()
