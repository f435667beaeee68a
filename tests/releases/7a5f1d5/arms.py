"""The better of two arms, in an environment."""

n = 50
rho = 0.3


class Arms:
    def __init__(self, rng):
        self.rng = rng

    def pull(self, arm):
        return self.rng.random() < (0.3, 0.6)[arm]


def environment(n, rng):
    return Arms(rng)


def algorithm(arms, n):
    return int(sum(arms.pull(0) for _ in range(n)) < sum(arms.pull(1) for _ in range(n)))
