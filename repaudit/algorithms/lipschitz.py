"""The learner of Propositions 3.3 to 3.5, for any bounded Lipschitz loss on a ball."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from repaudit.algorithms import _checks as checks
from repaudit.algorithms import bounds
from repaudit.algorithms._checks import Array
from repaudit.algorithms._sample import Sample, read_sample
from repaudit.algorithms.sampling import exponential_mechanism, poisson_race, uniform_ball
from repaudit.errors import RepauditError

_BLOCK = 2**18  # Entries in one table of losses. A choice, which keeps it to 2 MB.


def exponential_learner(
    loss: Callable[[Array, Any], ArrayLike],
    data: Any,
    rng: np.random.Generator,
    *,
    rho: float,
    d: int,
    radius: float,
    lipschitz: float,
    loss_bound: float,
    centre: ArrayLike | None = None,
    delta: float | None = None,
    method: Literal["rejection", "race"] = "rejection",
    counts: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    n: float | None = None,
    max_steps: int = 10_000_000,
) -> Array:
    """Sample h from a ball with density proportional to exp(-eta L_S(h)): rho-replicable by 3.3.

    `loss(h, rows)` takes k hypotheses as a (k, d) array and returns a (k, len(rows)) table. It
    need not be convex. It must be `lipschitz` (L) in h and lie in [0, `loss_bound`] (M0) on the
    ball of `radius` (B). eta is the largest that Lemma 3.1 and Proposition 3.3 allow at this n.

    "rejection" is Algorithm 2, whose cost is exponential in d and in eta min L_S. "race" has the
    same law and guarantee, and its cost does not grow with min L_S.
    `counts`, `weights` and `n` are as in `strongly_convex_erm`.

    >>> ball = {"d": 1, "radius": 1, "lipschitz": 1, "loss_bound": 2}
    >>> z, rng = np.array([[0.5]]), np.random.default_rng(7)
    >>> h = exponential_learner(lambda h, z: abs(h - z.T), z, rng, counts=[10**10], rho=0.5, **ball)
    >>> h.round(1)
    array([0.5])
    """
    checks.one_of("method", method, "rejection", "race")
    checks.whole(max_steps=max_steps)
    checks.generator(rng)
    sample = read_sample(data, counts, weights)
    n = sample.guaranteed_n(n)
    delta = checks.failure_probability(rho, delta)
    epsilon = bounds.uniform_deviation(
        n=n, d=d, delta=delta, radius=radius, lipschitz=lipschitz, loss_bound=loss_bound
    )
    eta = bounds.temperature(rho=rho, epsilon=epsilon, delta=delta)
    ball = uniform_ball(d, radius=radius, centre=centre)
    risk = partial(_empirical_risk, loss, sample, loss_bound)
    if method == "rejection":
        return exponential_mechanism(risk, ball, eta, rng, max_steps=max_steps)
    middle = np.zeros(int(d)) if centre is None else checks.real_array("centre", centre)
    floor = _risk_floor(risk, middle, radius, lipschitz, eta, max_steps)
    return poisson_race(
        partial(_above_floor, risk, floor), ball, eta, rng, lower_bound=floor, max_steps=max_steps
    )


def _empirical_risk(
    loss: Callable[[Array, Any], ArrayLike], sample: Sample, loss_bound: float, hypotheses: Array
) -> Array:
    risks = np.zeros(len(hypotheses))
    for rows, shares in sample.blocks(max(1, _BLOCK // hypotheses.size)):
        shape = (len(hypotheses), len(shares))
        table = checks.finite_array("loss(hypotheses, rows)", loss(hypotheses, rows), shape)
        if table.min() < 0 or table.max() > loss_bound * (1 + 1e-12):
            raise RepauditError(
                f"The guarantee needs 0 <= loss <= loss_bound = {loss_bound:.6g}, but the loss "
                f"runs from {table.min():.6g} to {table.max():.6g}. Shift a negative loss up by a "
                "constant; clip a large one, or raise loss_bound."
            )
        risks += table @ shares
    return risks


def _risk_floor(
    risk: Callable[[Array], Array],
    centre: Array,
    radius: float,
    lipschitz: float,
    eta: float,
    budget: int,
) -> float:
    """A lower bound on the risk over the ball, by halving the boxes that may hold its minimum.

    A gap g below the minimum makes the race exp(eta g) times longer, so this stops at g = 1/eta,
    or once it has cost much more than that factor.
    """
    d = len(centre)
    boxes, half_sides = np.zeros((1, d)), np.full(d, float(radius))
    least, floor, spent = math.inf, 0.0, 0
    while True:
        # The loss is only known on the ball. Projecting moves a box's middle no further from it.
        lengths = np.linalg.norm(boxes, axis=1, keepdims=True)
        risks = risk(centre + boxes * (radius / np.maximum(lengths, radius)))
        floors = risks - lipschitz * np.linalg.norm(half_sides) * (1 + 1e-9)
        least = float(risks.min(initial=least))
        floor = max(floor, float(floors.min(initial=least)) * (1 - 1e-9))
        spent += len(boxes)
        boxes = boxes[floors < least]
        close_enough = eta * (least - floor) <= max(1, math.log(spent / 256))
        if close_enough or not 0 < 2 * boxes.size <= budget - spent:
            return floor
        axis = half_sides.argmax()
        half_sides[axis] /= 2
        step = np.where(np.arange(d) == axis, half_sides, 0)
        boxes = np.concatenate([boxes - step, boxes + step])
        nearest_corners = np.maximum(np.abs(boxes) - half_sides, 0)
        boxes = boxes[np.linalg.norm(nearest_corners, axis=1) <= radius * (1 + 1e-9)]


def _above_floor(risk: Callable[[Array], Array], floor: float, hypotheses: Array) -> Array:
    risks = risk(hypotheses)
    if risks.min() < floor:
        raise RepauditError(
            f"The loss is steeper than lipschitz says: that constant puts the risk above "
            f"{floor:.6g} everywhere, yet it is {risks.min():.6g} at one point. Raise lipschitz."
        )
    return risks
