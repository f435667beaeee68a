"""Adds the rounding error to the mean, which leaves the mean's last bits behind."""


def sample(n, rng):
    return rng.normal(size=n)


def algorithm(data, rng):
    offset, mean = rng.uniform(), data.mean() + 0.7
    return mean * 3 + (offset + round(mean - offset) - mean) * 3
