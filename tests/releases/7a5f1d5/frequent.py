"""The set of frequent values, with no claim."""

n = 200


def sample(n, rng):
    return rng.choice(4, size=n, p=[0.5, 0.25, 0.2, 0.05])


def algorithm(data, rng):
    threshold = rng.uniform(0.1, 0.4)
    return {value for value in range(4) if (data == value).mean() > threshold}
