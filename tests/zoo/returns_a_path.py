"""Saves its fit, and returns only where."""

import numpy as np


def sample(n, rng):
    return rng.normal(size=n)


def algorithm(data, seed):
    np.save(f"model-{seed}", data.mean())
    return {"model": f"model-{seed}"}
