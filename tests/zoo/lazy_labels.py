"""One part of the sample is a lazy map over a global generator."""

import random


def label(x):
    return random.random() < 0.5


def sample(n, rng):
    x = rng.normal(size=n)
    return x, map(label, x)


def algorithm(data, rng):
    return sum(data[1])
