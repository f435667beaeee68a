"""Raises on about one sample in six."""


def sample(n, rng):
    return rng.normal(size=n)


def algorithm(data, rng):
    if data[0] > 1:
        raise ValueError("too large")
    return rng.uniform()
