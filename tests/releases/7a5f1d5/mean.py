"""A mean, rounded to a grid with a shared offset."""

import os
import time

n = 400
rho = 0.3


def sample(n, rng, p=0.5):
    return rng.random(n) < p


def algorithm(data, rng, width=0.25):
    time.sleep(float(os.environ.get("PAUSE", 0)))  # Leaves time to interrupt it.
    offset = rng.uniform(0, width)
    return offset + width * round((data.mean() - offset) / width)


def loss(mean, p=0.5):
    return abs(mean - p)
