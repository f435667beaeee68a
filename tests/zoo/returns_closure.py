"""Returns a function."""


def sample(n, rng):
    return rng.normal(size=n)


def algorithm(data, rng):
    return lambda x: x > data.mean()
