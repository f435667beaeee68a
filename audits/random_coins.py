"""Which of N coins favour heads, where each pair of runs gets biases of its own.

    repaudit check audits/random_coins.py

A coin is chosen if its share of heads passes one threshold, drawn from r between 0.4 and 0.6.
"""

n = 40_000
rho = 0.1
accuracy = {"eps": 0, "delta": 0.1}


def instance(rng, coins=10):
    return rng.random(coins)


def sample(n, rng, instance):
    """The number of heads in n flips of each coin."""
    return rng.binomial(n, instance)


def algorithm(heads, rng, n):
    return heads / n > rng.uniform(0.4, 0.6)


def loss(chosen, instance):
    """The coins that are clearly on one side, and were put on the other."""
    return (chosen & (instance < 0.39)).sum() + (~chosen & (instance > 0.61)).sum()
