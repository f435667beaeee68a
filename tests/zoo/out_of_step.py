"""Makes a number of draws that depends on the data, before the one that matters."""


def sample(n, rng):
    return rng.normal(size=n)


def algorithm(data, rng):
    rng.uniform(size=int(data[0] > 0))
    offset = rng.uniform()
    return offset + round(data.mean() - offset)
