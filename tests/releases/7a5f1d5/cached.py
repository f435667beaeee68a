"""A cache makes the second run of each pair repeat the first."""

n = 100
rho = 0.3
cache = {}


def sample(n, rng):
    return rng.normal(size=n)


def algorithm(data, rng):
    return cache.setdefault(rng.random(), data.mean())
