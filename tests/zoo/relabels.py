"""Returns one clustering, under names that depend on the data."""


def sample(n, rng):
    return rng.normal(size=n)


def algorithm(data, rng):
    return (rng.integers(3, size=30) + int(data[0] > 0)) % 3
