"""Calls sys.exit on about one sample in six."""

import sys


def sample(n, rng):
    return rng.normal(size=n)


def algorithm(data, rng):
    if data[0] > 1:
        sys.exit(0)
    return rng.uniform()
