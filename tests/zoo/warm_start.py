"""Starts from its last fit, and stays there if that is good enough."""

LAST = []


def sample(n, rng):
    return rng.normal(size=n)


def algorithm(data):
    if not LAST or abs(LAST[0] - data.mean()) > 0.5:
        LAST[:] = [data.mean()]
    return LAST[0]
