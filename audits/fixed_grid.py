"""A statistical query that rounds its answer to a grid with no random shift.

The query is the mean of a coin, and the grid is one decimal. `repaudit check` certifies it, since
at p = 0.5 every sample rounds the same way. `repaudit hunt` finds a bias half-way between two
decimals, where half of all pairs differ. With `--set shifted=True` both runs shift the grid by the
same random amount, and the hunt finds nothing.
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
