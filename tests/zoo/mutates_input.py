"""Centres its data in place."""


def sample(n, rng):
    return rng.normal(size=n)


def algorithm(data, rng):
    data -= rng.uniform()
    return round(data.mean())
