"""Has no `return`."""


def sample(n, rng):
    return rng.normal(size=n)


def algorithm(data, rng):
    data.mean()
