"""Estimate a coin's bias with no shared randomness. Nearly all runs give one of two answers.

It rounds the share of heads to a fixed grid. With enough flips that share stays within half a step
of the bias, and so falls in one of two neighbouring cells. Dixon, Pavan, Vander Woude and
Vinodchandran (2023) show that no list of one does for every bias.

    repaudit check audits/two_list.py --list 2    certified, even on the edge of two cells
    repaudit check audits/two_list.py --list 1    refuted: each answer comes up half the time
    repaudit hunt audits/two_list.py --list 2     not refuted at any bias
"""

n = 1_000
rho = 0.05
accuracy = {"eps": 0.1, "delta": 0.05}
family = {"p": (0.0, 1.0)}


def sample(n, rng, p=0.45):
    return rng.random(n) < p


def algorithm(flips):
    return round(flips.mean(), 1)


def loss(estimate, p):
    return abs(estimate - p)
