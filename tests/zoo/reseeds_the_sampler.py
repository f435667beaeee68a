"""Seeds a generator that its sampler draws from."""

import numpy as np

STATE = np.random.RandomState()


def sample(n):
    return {"x": STATE.normal(size=n)}


def algorithm(data):
    STATE.seed(42)
    return data["x"].mean()
