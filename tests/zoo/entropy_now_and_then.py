"""Is constant, but for one run in four, which reads os.urandom."""

import os


def sample(n, rng):
    return rng.normal(size=n)


def algorithm(data, rng):
    return rng.uniform(), os.urandom(1)[0] < 64
