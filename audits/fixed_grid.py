"""A coin's bias, rounded to one decimal with no random offset.

`repaudit check` certifies it, since at p = 0.5 every sample rounds the same way. `repaudit hunt`
finds a bias half-way between two decimals, where half of all pairs differ. With
`--set shifted=True` the grid gets a shared random offset, and the hunt finds nothing.
"""

n = 10_000
rho = 0.1
family = {"p": (0.0, 1.0)}


def sample(n, rng, p=0.5):
    return rng.random(n) < p


def algorithm(data, rng, shifted=False):
    offset = rng.uniform(0, 0.1) if shifted else 0.0
    return offset + round(data.mean() - offset, 1)


def loss(result, p):
    return abs(result - p)
