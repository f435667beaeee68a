"""Correct mechanisms that are not ours, written plainly, for `repaudit paper --using`."""

import math

import numpy as np


def round_to_grid(x, a, rng):
    """The axis grid."""
    offset = rng.uniform(0, a, np.shape(x))
    return offset + a * np.round((x - offset) / a)


def race(weight, most, propose, rng):
    """The least arrival time over weight, among the points of a Poisson process."""
    clock, best, winner = 0.0, math.inf, None
    while clock < best * most:
        candidates = propose(32, rng)
        times = clock + rng.exponential(size=32).cumsum()
        with np.errstate(divide="ignore"):
            scores = times / weight(candidates)
        if scores.min() < best:
            best, winner = scores.min(), candidates[scores.argmin()]
        clock = times[-1]
    return winner


def correlated_sample(density, propose, ceiling, rng):
    return race(density, ceiling, propose, rng)


def exponential_mechanism(loss, propose, eta, rng):
    return race(lambda candidates: np.exp(-eta * loss(candidates)), 1, propose, rng)
