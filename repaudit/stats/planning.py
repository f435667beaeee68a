"""What more pairs would settle, and what a budget can catch."""

import math

from repaudit.stats.exact import stopping_points
from repaudit.stats.wealth import (
    ABOVE,
    BELOW,
    Tally,
    require_probabilities,
    scores_and_counts,
    steps_to_reach,
)

# A share of the distance from the claim to 0 or 1. It is a choice: an estimate any nearer the claim
# would forecast a huge number of pairs, and mostly by its own noise.
_TOO_NEAR = 0.02


def pairs_to_settle(tally: Tally, rho: float, *, error: float) -> int | None:
    """Roughly how many pairs in all would decide the claim, if scores went on as they have.

    None if there are no pairs, or the estimate is too near the claim to say.

    >>> pairs_to_settle({0: 95, 1: 5}, 0.1, error=0.025)
    294
    """
    require_probabilities(rho=rho, error=error)
    scores, counts = scores_and_counts(tally)
    if not counts.any():
        return None
    frequencies = counts / counts.sum()
    estimate = float(frequencies @ scores)
    gambler = BELOW if estimate < rho else ABOVE
    growth = frequencies @ gambler.log_factors(scores, rho)
    winning = growth > 0
    if abs(estimate - rho) < _TOO_NEAR * min(rho, 1 - rho) or not winning.any():
        return None
    shares = gambler.log_shares[winning]
    return steps_to_reach(shares.tolist(), growth[winning].tolist(), -math.log(error))


def detectable_rate(
    rho: float, *, certify_error: float, refute_error: float, max_pairs: int, power: float = 0.9
) -> float | None:
    """The smallest true rate that is refuted with probability `power`, or None if none is.

    Two short cuts keep this quick, and both err on the high side. A very large budget is cut
    short. A claim below 0.01 is rescaled to fewer pairs with the same expected number of
    disagreements, and 3% is added for the variance that this loses.

    >>> round(detectable_rate(0.1, certify_error=0.025, refute_error=0.025, max_pairs=200), 2)
    0.2
    """
    require_probabilities(rho=rho, power=power)
    budget = min(max_pairs, max(5000, math.ceil(1000 / rho)))
    scale = max(1.0, min(0.01 / rho, budget / 2000))
    endings = stopping_points(rho * scale, certify_error, refute_error, int(budget / scale))

    def caught(truth: float) -> bool:
        return float(endings["refuted"].chances(truth).sum()) >= power

    if not caught(1.0):
        return None
    low, high = rho * scale, 1.0
    while high > low * (1 + 1e-4):
        middle = math.sqrt(low * high)
        low, high = (low, middle) if caught(middle) else (middle, high)
    return high if scale == 1 else min(1.0, 1.03 * high / scale)
