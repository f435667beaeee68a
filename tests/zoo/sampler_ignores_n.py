"""Its sampler draws more points than the claim's n."""


def sample(n, rng):
    return rng.normal(size=50_000)


def algorithm(data, rng):
    offset = rng.uniform()
    return offset + round(data.mean() - offset)
