"""Chooses its own sample size, and mixes its draws with a global generator."""

import numpy as np


def sample(n):
    return np.random.normal(size=n)


def algorithm(draw):
    rough = draw(100)
    offset = np.random.uniform()
    mean = (rough.sum() + draw(1900).sum()) / 2000
    return offset + round(mean - offset)
