"""Three scores, of which the best is to be chosen."""

import os
import time

n = 400
rho = 0.4


def sample(n, rng):
    return rng.normal([0.0, 0.05, 0.5], 1, size=(n, 3))


def algorithm(data):
    time.sleep(float(os.environ.get("PAUSE", 0)))  # Leaves time to interrupt it.
    return data.mean(axis=0)
