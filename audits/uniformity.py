"""A tester that tells the uniform distribution on k outcomes from any that is 0.2 away or more.

It measures the sample's total variation distance from uniform, and accepts if that is below a
threshold that both runs draw alike. No distribution is then likely to sit on the threshold, and
`repaudit hunt` finds nothing. With `--set fixed=True` the threshold is always 0.1, and the hunt
finds a distribution at about that distance.
"""

from repaudit.families import Simplex

K = 20
n = 50_000
rho = 0.1
family = {"p": Simplex(K)}


def sample(n, rng, p=(1 / K,) * K):
    """The count of each outcome."""
    return rng.multinomial(n, p)


def algorithm(counts, rng, fixed=False):
    distance = abs(counts / counts.sum() - 1 / K).sum() / 2
    threshold = 0.1 if fixed else rng.uniform(0.05, 0.15)
    return "uniform" if distance < threshold else "far"
