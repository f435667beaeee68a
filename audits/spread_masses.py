"""The symbols whose share of the sample passes one shared random threshold.

On equal masses the claim holds: the threshold seldom comes near their common value, and when it
does, that is one chance to disagree. Spread masses are each a chance of their own.
"""

import numpy as np

n = 40_000
rho = 0.1
family = {"symbols": (2, 22), "spread": (0.0, 1.0)}


def sample(n, rng, symbols=20, spread=0.0):
    """The count of each symbol. Their masses run evenly from 1 - spread to 1 + spread."""
    masses = np.linspace(1 - spread, 1 + spread, symbols)
    return rng.multinomial(n, masses / masses.sum())


def algorithm(counts, rng):
    threshold = rng.uniform(0.028, 0.042)
    return set(np.flatnonzero(counts > threshold * counts.sum()).tolist())
