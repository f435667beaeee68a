"""Labels are drawn from a global generator only when the algorithm reads them."""

import numpy as np


class Dataset:
    def __init__(self, x):
        self.x = x

    def __getitem__(self, index):
        return self.x[index], np.random.random() < 0.5


def sample(n, rng):
    return Dataset(rng.normal(size=n))


def algorithm(data, rng):
    return sum(label for _, label in data)
