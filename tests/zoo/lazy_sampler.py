"""Its sampler draws from a global generator only as the algorithm reads."""

import random


def sample(n):
    return (random.random() for _ in range(n))


def algorithm(data):
    return sum(data)
