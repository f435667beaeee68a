"""Table 1, general Lipschitz losses: the exponential mechanism on a loss with two wells.

The temperature is the paper's (Proposition 3.3). It is only sharp enough to find the deeper well
at a large n, so the sample is drawn as counts. The Poisson race stands in for Algorithm 2: it has
the same law, and rejection would take thousands of times more steps here.

The loss is the population risk: 0.15 at best, 0.35 in the wrong well, 0.5 for the trivial h = 0.
"""

from repaudit.algorithms import exponential_learner
from repaudit.problems import two_wells

problem = two_wells(d=2)
n = 10**8
rho = 0.1
sample = problem.sample_counts


def algorithm(data, rng, rho):
    points, counts = data
    return exponential_learner(
        problem.loss,
        points,
        rng,
        counts=counts,
        rho=rho,
        d=problem.d,
        radius=problem.radius,
        lipschitz=problem.lipschitz,
        loss_bound=problem.loss_bound,
        method="race",
    )


def loss(h):
    return problem.risk(h)
