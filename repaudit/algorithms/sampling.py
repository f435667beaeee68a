"""Correlated sampling: runs that read one stream of candidates tend to stop at the same one.

`propose(k, rng)` returns k independent candidates from the reference measure Q0, one a row.
It must not depend on the data. A `density` or `loss` maps those rows to k numbers.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from repaudit.algorithms import _checks as checks
from repaudit.algorithms._checks import Array
from repaudit.algorithms.losses import row_norms
from repaudit.errors import RepauditError

Propose = Callable[[int, np.random.Generator], NDArray[Any]]
Score = Callable[[NDArray[Any]], ArrayLike]

# Batches of candidates double from the first size to the last. These are choices, between wasted
# candidates and calls. They fix the order of the draws, so stored records depend on them.
_FIRST_BATCH, _LAST_BATCH = 16, 4096
_INSTEAD = "For a convex loss use strongly_convex_erm or regularised_erm. Or raise max_steps."


def correlated_sample(
    density: Score,
    propose: Propose,
    ceiling: float,
    rng: np.random.Generator,
    *,
    max_steps: int = 10_000_000,
) -> NDArray[Any]:
    """Algorithm 1: the first candidate whose threshold, uniform on [0, ceiling], is under density.

    `density` is dP/dQ0, and `ceiling` is a bound on it that every run shares. The result has law
    P, after `ceiling` steps on average. If both densities are normalised, two runs differ with
    probability at most 2 TV / (1 + TV).

    >>> coin, rng = finite_reference([0, 1]), np.random.default_rng(7)
    >>> int(correlated_sample(lambda x: 2.0 * x, coin, 2, rng))  # P puts all its mass on 1
    1
    """
    checks.positive(ceiling=ceiling)
    for candidates, thresholds in _stream(propose, rng, max_steps):
        heights = _scores("density", density, candidates)
        if heights.min() < 0:
            raise RepauditError(f"A density must be >= 0, but it is {heights.min():.6g} here.")
        if heights.max() > ceiling * (1 + 1e-12):
            raise RepauditError(
                f"The density reaches {heights.max():.6g}, above its ceiling of {ceiling:.6g}, so "
                "the sample would have the wrong law. Raise the ceiling, equally in every run."
            )
        accepted = ceiling * thresholds < heights
        if accepted[first := accepted.argmax()]:
            return candidates[first, ...].copy()
    raise RepauditError(
        f"No candidate was accepted in {max_steps:,} steps. It takes ceiling / E[density] steps, "
        "which is exponential in the dimension when the density is concentrated. Use a reference "
        "measure nearer the target, or round_to_grid to make a vector replicable. "
        "Or raise max_steps."
    )


def exponential_mechanism(
    loss: Score,
    propose: Propose,
    eta: float,
    rng: np.random.Generator,
    *,
    max_steps: int = 10_000_000,
) -> NDArray[Any]:
    """Algorithm 2: the first candidate whose threshold is under exp(-eta loss).

    For a loss >= 0 the result has density proportional to exp(-eta loss), and two runs differ with
    probability at most eta sup |loss - loss'| (Proposition 3.2). It takes 1 / E exp(-eta loss)
    steps on average.

    >>> digits, rng = finite_reference(range(10)), np.random.default_rng(7)
    >>> int(exponential_mechanism(lambda h: abs(h - 3), digits, 20, rng))
    3
    """
    checks.non_negative(eta=eta)
    for candidates, thresholds in _stream(propose, rng, max_steps):
        losses = _scores("loss", loss, candidates)
        if losses.min() < 0:
            raise RepauditError(
                f"Algorithm 2 needs loss >= 0, but a candidate has the negative loss "
                f"{losses.min():.6g}, so the sample would have the wrong law. Add the same "
                "constant to the loss in every run, or use poisson_race with a lower_bound."
            )
        accepted = thresholds < np.exp(-eta * losses)
        if accepted[first := accepted.argmax()]:
            return candidates[first, ...].copy()
    raise RepauditError(
        f"No candidate was accepted in {max_steps:,} steps. Algorithm 2 takes 1 / E exp(-eta loss) "
        f"steps, which is exponential in the dimension and in eta * min(loss); eta is {eta:.6g}. "
        'poisson_race (method="race" in exponential_learner) has the same law without the second '
        f"cost. {_INSTEAD}"
    )


def poisson_race(
    loss: Score,
    propose: Propose,
    eta: float,
    rng: np.random.Generator,
    *,
    lower_bound: float = 0.0,
    max_steps: int = 10_000_000,
) -> NDArray[Any]:
    """The law of Algorithm 2, in 1 / E exp(-eta (loss - lower_bound)) steps or so.

    Candidates arrive at the times T of a shared Poisson process, and the least ln T + eta loss
    wins. Two runs differ no more often than under Algorithm 2. `lower_bound`, any number at or
    below the loss everywhere, only tells when no later arrival can win. It never changes the
    winner, so it may depend on the data.

    >>> digits, rng = finite_reference(range(10)), np.random.default_rng(7)
    >>> int(poisson_race(lambda h: 100 + abs(h - 3), digits, 20, rng, lower_bound=100))
    3
    """
    checks.non_negative(eta=eta)
    checks.finite(lower_bound=lower_bound)
    clock, best = 0.0, math.inf
    for candidates, uniforms in _stream(propose, rng, max_steps):
        losses = _scores("loss", loss, candidates)
        if losses.min() < lower_bound:
            raise RepauditError(
                f"A candidate has loss {losses.min():.6g}, below lower_bound = {lower_bound:.6g}, "
                "so the race might stop before its winner arrives. Pass a true lower bound."
            )
        arrivals = clock - np.log1p(-uniforms).cumsum()
        scores = np.log(arrivals) + checks.finite_array("eta * loss", eta * losses)
        if scores[leader := scores.argmin()] < best:
            best, winner = scores[leader], candidates[leader, ...].copy()
        clock = arrivals[-1]
        if math.log(clock) + eta * lower_bound >= best:
            return winner
    raise RepauditError(
        f"The race was not settled in {max_steps:,} steps. Its cost is exponential in the "
        f"dimension and in eta * (min(loss) - lower_bound); eta is {eta:.6g}. Lower eta (in "
        f"exponential_learner, n), or pass a lower_bound nearer the least loss. {_INSTEAD}"
    )


def uniform_ball(d: int, *, radius: float = 1.0, centre: ArrayLike | None = None) -> Propose:
    """A `propose` for Q0 uniform on a Euclidean ball in d dimensions.

    >>> uniform_ball(2, radius=5)(100, np.random.default_rng(7)).shape
    (100, 2)
    """
    checks.whole(d=d)
    checks.positive(radius=radius)
    d = int(d)
    middle = np.zeros(d) if centre is None else checks.finite_array("centre", centre, (d,)).copy()

    def propose(k: int, rng: np.random.Generator) -> Array:
        directions = rng.standard_normal((k, d))
        radii = radius * rng.random(k) ** (1 / d)
        return np.asarray(middle + directions * (radii / row_norms(directions))[:, None])

    return propose


def finite_reference(points: ArrayLike, *, weights: ArrayLike | None = None) -> Propose:
    """A `propose` for Q0 on the rows of `points`, uniform or in proportion to `weights`.

    >>> finite_reference([10, 20], weights=[0, 1])(3, np.random.default_rng(7))
    array([20, 20, 20])
    """
    try:
        support = np.array(points)
    except ValueError as error:
        raise RepauditError(f"points must be an array of equally long rows: {error}") from None
    if support.ndim == 0 or len(support) == 0:
        raise RepauditError("points must be an array with at least one row.")
    rows = len(support)
    mass = np.ones(rows) if weights is None else checks.finite_array("weights", weights, (rows,))
    if mass.min() < 0 or mass.max() == 0:
        raise RepauditError("weights must be >= 0, and not all 0.")
    cumulative = np.cumsum(mass / mass.max())
    cumulative /= cumulative[-1]

    def propose(k: int, rng: np.random.Generator) -> NDArray[Any]:
        return support[cumulative.searchsorted(rng.random(k), side="right")]

    return propose


def _stream(
    propose: Propose, rng: np.random.Generator, max_steps: int
) -> Iterator[tuple[NDArray[Any], Array]]:
    """The shared sequence (candidate, uniform), in batches whose sizes are fixed beforehand.

    Only the first batch comes from `rng`, and the rest from a generator that it seeds. So two runs
    leave `rng` in the same state wherever they stop, and whatever they draw next is still shared.
    """
    checks.generator(rng)
    checks.whole(max_steps=max_steps)
    seed = rng.bit_generator.random_raw(4)
    size, left = _FIRST_BATCH, int(max_steps)
    while left > 0:
        candidates = np.asarray(propose(size, rng))
        if candidates.shape[:1] != (size,):
            raise RepauditError(
                f"propose(k, rng) must return k rows, but for k = {size} it returned shape "
                f"{candidates.shape}."
            )
        yield candidates[:left], rng.random(size)[:left]
        if size == _FIRST_BATCH:
            rng = np.random.Generator(np.random.PCG64(seed))
        size, left = min(2 * size, _LAST_BATCH), left - size


def _scores(name: str, score: Score, candidates: NDArray[Any]) -> Array:
    return checks.finite_array(f"{name}(candidates)", score(candidates), (len(candidates),))
