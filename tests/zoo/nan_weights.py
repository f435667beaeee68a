"""Diverges, and returns its NaN weights beside something else."""


def sample(n, rng):
    return rng.normal(size=n)


def algorithm(data, seed):
    return {"weights": data[:3] * float("nan"), "seed": seed}
