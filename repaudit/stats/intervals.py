"""Confidence intervals. All but Clopper-Pearson and Student's hold at any stopping time."""

import math
from bisect import bisect_left

import numpy as np
from numpy.typing import ArrayLike

from repaudit.errors import RepauditError
from repaudit.stats.wealth import (
    ABOVE,
    BELOW,
    Floats,
    Gambler,
    Tally,
    require_probabilities,
    scores_and_counts,
)

_LOG_ODDS_LIMIT = 36.0  # the last log odds at which a mean is still below 1 in floating point
_BISECTIONS = 38  # leaves the odds of an end right to nine digits


def betting_interval(
    tally: Tally, *, low_error: float, high_error: float, rho: float | None = None
) -> tuple[float, float]:
    """The means that neither gambler has rejected, rounded outwards.

    Give the claim as `rho`, and rounding never carries an end across a claim that was decided.

    >>> low, high = betting_interval({0: 95, 1: 5}, low_error=0.025, high_error=0.025)
    >>> round(low, 3), round(high, 3)
    (0.008, 0.145)
    """
    require_probabilities(low_error=low_error, high_error=high_error)
    scores, counts = scores_and_counts(tally)
    low = _end(ABOVE, scores, counts, low_error)
    high = _end(BELOW, scores, counts, high_error)
    if rho is not None:
        require_probabilities(rho=rho)
        if ABOVE.rejects(scores, counts, rho, low_error):
            low = max(low, float(rho))
        if BELOW.rejects(scores, counts, rho, high_error):
            high = min(high, float(rho))
    return low, high


def clopper_pearson(
    disagreements: int, pairs: int, *, low_error: float, high_error: float
) -> tuple[float, float]:
    """The exact binomial interval. It holds only if `pairs` was fixed beforehand.

    >>> low, high = clopper_pearson(5, 100, low_error=0.025, high_error=0.025)
    >>> round(low, 3), round(high, 3)
    (0.016, 0.113)
    """
    from scipy.special import betainccinv, betaincinv

    require_probabilities(low_error=low_error, high_error=high_error)
    if not 0 <= disagreements <= pairs or disagreements % 1 or pairs % 1:
        raise RepauditError(
            "Clopper-Pearson needs whole counts with 0 <= disagreements <= pairs, not "
            f"{disagreements} of {pairs}. Use the betting interval for fractional scores."
        )
    agreements = pairs - disagreements
    low = betaincinv(disagreements, agreements + 1, low_error) if disagreements else 0
    high = betainccinv(disagreements + 1, agreements, high_error) if agreements else 1
    return float(low), float(high)


def mean_interval(values: ArrayLike, *, error: float) -> tuple[float, float]:
    """An interval for the mean of values in [0, 1]. Each end is wrong at most `error / 2`.

    >>> [round(end, 2) for end in mean_interval([0.2, 0.4] * 100, error=0.05)]
    [0.28, 0.32]
    """
    require_probabilities(error=error)
    scores = np.asarray(values, dtype=float).ravel()
    if not ((scores >= 0) & (scores <= 1)).all():
        raise RepauditError("A mean's interval needs values in [0, 1].")
    # Keeping ten bits bounds the work. Each end gets the rounding that can only widen it.
    mantissa, exponent = np.frexp(scores)
    ends = []
    for gambler, rounded in ((ABOVE, np.floor), (BELOW, np.ceil)):
        binned = np.ldexp(rounded(mantissa * 1024), exponent - 10)
        distinct, counts = np.unique(binned, return_counts=True)
        ends.append(_end(gambler, distinct, counts.astype(float), error / 2))
    return ends[0], ends[1]


def t_interval(
    mean: float, squares: float, count: int, *, error: float, shared: float = 0.0
) -> tuple[float, float] | None:
    """Student's approximate interval, from the sum of the squared deviations. None of one value.

    Values from one table all share its luck, which no number of them averages away. `shared` is
    the variance of that luck, as a multiple of the variance between the values.

    >>> [round(end, 2) for end in t_interval(10, squares=99, count=100, error=0.05)]
    [9.8, 10.2]
    >>> [round(end, 2) for end in t_interval(10, squares=99, count=100, error=0.05, shared=1)]
    [8.01, 11.99]
    """
    from scipy.special import stdtrit

    if count < 2:
        return None
    standard_error = math.sqrt(max(0.0, squares) / (count - 1) * (shared + 1 / count))
    half = float(stdtrit(count - 1, 1 - error / 2)) * standard_error
    return mean - half, mean + half


def jackknife_interval(
    estimate: float, left_out: ArrayLike, *, error: float
) -> tuple[float, float] | None:
    """Tukey's approximate interval for a positive estimate, from its value less each unit in turn.

    It is Student's on the log scale, where a mean of distances is nearer to normal. None if one
    of the values is 0, or if they are all equal.

    >>> [round(end, 2) for end in jackknife_interval(1, [0.9, 1, 1, 1.1], error=0.05)]
    [0.68, 1.48]
    """
    values = np.asarray(left_out, dtype=float)
    if values.min() <= 0 or math.isclose(values.min(), values.max()):
        return None
    count, logs = len(values), np.log(values)
    squares = (count - 1) ** 2 * float(((logs - logs.mean()) ** 2).sum())  # Of the pseudo-values.
    ends = t_interval(math.log(estimate), squares, count, error=error)
    assert ends is not None
    with np.errstate(over="ignore"):
        return float(np.exp(ends[0])), float(np.exp(ends[1]))


def median_interval(values: ArrayLike, *, error: float) -> tuple[float, float]:
    """An interval for the median of any distances. Each end is wrong at most `error / 2`.

    At least half of all values lie at or below the median. Betting against that shows how few
    of the observed ones plausibly can, which names an order statistic; likewise from above.
    With too few values the interval is (0, inf).

    >>> median_interval(range(101), error=0.05)
    (33.0, 67.0)
    """
    require_probabilities(error=error)
    ordered = np.sort(np.asarray(values, dtype=float).ravel())
    if not (ordered >= 0).all():
        raise RepauditError("A median's interval needs distances: none may be negative or NaN.")
    size = len(ordered)

    def plausible(count: int) -> bool:
        counts = np.array([size - count, count], dtype=float)
        return not BELOW.rejects(np.array([0.0, 1.0]), counts, 0.5, error / 2)

    fewest = bisect_left(range(size + 1), True, key=plausible)
    if fewest == 0:
        return 0.0, math.inf
    return float(ordered[fewest - 1]), float(ordered[-fewest])


def _end(gambler: Gambler, scores: Floats, counts: Floats, error: float) -> float:
    """The innermost mean found that this gambler rejects. Wealth is monotone in the mean."""
    end = 1.0 if gambler.bets_below else 0.0
    outer = _LOG_ODDS_LIMIT if gambler.bets_below else -_LOG_ODDS_LIMIT
    inner = -outer
    for _ in range(_BISECTIONS):
        middle = (inner + outer) / 2
        mean = 1 / (1 + math.exp(-middle))
        if gambler.rejects(scores, counts, mean, error):
            outer, end = middle, mean
        else:
            inner = middle
    return end
