"""Never returns on about one sample in six."""

import threading


def sample(n, rng):
    return rng.normal(size=n)


def algorithm(data, rng):
    if data[0] > 1:
        threading.Event().wait()
    return rng.uniform()
