"""Every sample is the same table under a little noise, so its rows are no independent draws."""

import numpy as np

n, rho = 600, 0.2
HEIGHTS = np.random.default_rng(7).normal(170, 10, n)


def sample(n, rng):
    return rng.permutation(HEIGHTS)[:n] + rng.normal(0, 0.1, n)


def algorithm(heights, rng):
    if len(set(heights)) < len(heights):
        raise ValueError("There are ties.")
    return int(heights.mean() / 0.3 + rng.random())
