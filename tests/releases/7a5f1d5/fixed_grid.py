"""A mean, rounded to a fixed grid. It is not replicable where p lies between two cells."""

import os
import time

n = 400
rho = 0.2
family = {"p": (0.0, 1.0)}


def sample(n, rng, p=0.1):
    return rng.random(n) < p


def algorithm(data, rng):
    time.sleep(float(os.environ.get("PAUSE", 0)))  # Leaves time to interrupt it.
    return round(2 * data.mean()) / 2
