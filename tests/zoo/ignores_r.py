"""Rounds to a fixed grid."""


def sample(n, rng):
    return rng.normal(size=n)


def algorithm(data, rng):
    return round(data.mean() / 0.15)
