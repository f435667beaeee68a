"""Convex problems with any constants, and with minimisers away from where a search starts."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from repaudit import problems
from repaudit.algorithms import Loss, huber_loss, logistic_loss
from repaudit.errors import RepauditError
from repaudit.paper.lab import Array
from repaudit.problems import Problem

_SMOOTHING = 1e-4  # The radius of a cone's rounded tip. A choice: smaller slows the solver.


@dataclass(frozen=True)
class Family:
    """A loss, and the uniform distribution on the `size` rows of `data`."""

    loss: Loss
    data: Any
    size: int

    def counts(self, n: int, rng: np.random.Generator) -> Array:
        """A sample of n points, as how often each row was drawn."""
        return rng.multinomial(n, np.full(self.size, 1 / self.size)).astype(float)


def bowl(d: int, mu: float, gradient_bound: float, condition: float, h_star: Array) -> Family:
    """A quadratic with curvatures from mu to `condition` times that, and noise M along an axis.

    With a condition of 1 it is `problems.axes`, moved and scaled, on which Lemma 3.7 is tightest.
    """
    curvature = mu * np.geomspace(1, max(1, condition), d)
    loss = Loss(
        lambda h, noise: (h - h_star) ** 2 @ curvature / 2 - noise @ (h - h_star),
        lambda h, noise: curvature * (h - h_star) - noise,
    )
    return Family(loss, gradient_bound * problems.axes(d).points, 2 * d)


def lipschitz_family(name: str, d: int, lipschitz: float) -> Family:
    """A convex loss with this Lipschitz constant. "linear" makes section 3.4's bounds tightest."""
    rows = lipschitz * problems.linear(d).points
    if name == "linear":
        return Family(Loss(lambda h, z: z @ h, lambda h, z: z), rows, 2 * d)
    # Each x comes with two targets, and one of them twice, so the minimiser is off the origin.
    x = np.tile(np.abs(rows[:d]), (3, 1))
    y = np.repeat([1.0, 1.0, -1.0], d)
    return Family({"logistic": logistic_loss, "huber": huber_loss}[name](), (x, y), 3 * d)


def diagonal(d: int, length: float) -> Array:
    return np.full(d, length / d**0.5)


def noisy_cone(d: int, optimum: float, noise: float) -> Problem:
    """|h - z|, with z = -h* in a share `noise` of the points, below 1/2, and h* in the rest.

    Every step away from h* costs, and a learner that makes poor use of its sample ends at -h*.
    """
    if not 0 <= noise < 0.5:
        raise RepauditError("The noise must be at least 0, and below 1/2.")
    tip = diagonal(d, optimum)
    cone = problems.cone(tip, smoothing=_SMOOTHING)
    if not noise:
        return cone
    pull = min(abs(optimum), _SMOOTHING * noise / (1 - noise))  # on a tip that is smoothed
    return replace(
        cone,
        points=np.array([tip, -tip]),
        probabilities=np.array([1 - noise, noise]),
        h_star=tip - diagonal(d, math.copysign(pull, optimum)),
    )
