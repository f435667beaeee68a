"""Uses a set of strings, and sorts it."""


def sample(n, rng):
    return rng.normal(size=n)


def algorithm(data, rng):
    return sorted({"left", "right"})[int(data.mean() + rng.uniform() > 0.5)]
