"""A rounded mean, with nothing wrong. At n = 1,000 its rho is 0.036."""


def sample(n, rng):
    return rng.normal(size=n)


def algorithm(data, rng):
    offset = rng.uniform()
    return offset + round(data.mean() - offset)
