"""Takes its randomness from a child of `rng`."""


def sample(n, rng):
    return rng.normal(size=n)


def algorithm(data, rng):
    return rng.spawn(2)[1].uniform()
