"""An unrounded mean in two dimensions, to calibrate."""

import os
import time

n = 200
rho = 0.4


def sample(n, rng):
    return rng.normal([5, 40], [1, 10], size=(n, 2))


def algorithm(data):
    time.sleep(float(os.environ.get("PAUSE", 0)))  # Leaves time to interrupt it.
    return data.mean(axis=0)


def loss(centre):
    return (((centre - [5, 40]) / [1, 10]) ** 2).sum()
