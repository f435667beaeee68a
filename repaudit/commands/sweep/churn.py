"""How churn goes with n. Under `--churn`, rho falls off a cliff, but churn follows a power law."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from repaudit.record.result import Result
from repaudit.record.sections import ChurnLaw

_FLATTEST = -0.1
"""No flatter law is extrapolated. A choice: at this exponent, halving churn takes 1,000 times n."""
_FURTHEST = 1_000
"""The longest extrapolation, as a multiple of the largest n measured. A choice."""

Points = Sequence[tuple[int, float]]


def churn_law(record: Result) -> ChurnLaw | None:
    spreads = {a.n: a.spread for a in record.audits if a.n and a.spread and a._churn}
    if len(spreads) < 2:
        return None
    means = sorted((n, spread.value.estimate) for n, spread in spreads.items())
    limit, highs = record.churn, None
    if limit is not None and record.rho is not None:
        # P[churn > G] <= rho says that this quantile of churn is at most G.
        highs = sorted((n, spread.quantile(1 - record.rho)) for n, spread in spreads.items())
    return ChurnLaw(
        exponent=_slope(means),
        n_mean=_reaching(means, limit) if limit else None,
        n_claim=_reaching(highs, limit) if limit and highs else None,
    )


def _slope(points: Points) -> float | None:
    """On logarithmic axes, by least squares."""
    logs = np.log([point for point in points if point[1] > 0])
    return float(np.polyfit(logs[:, 0], logs[:, 1], 1)[0]) if len(logs) > 1 else None


def _reaching(points: Points, limit: float) -> int | None:
    """Where churn falls to the limit for good: between two points, or else along the law."""
    crossings = [both for both in pairwise(points) if both[0][1] > limit >= both[1][1]]
    if points[-1][1] > limit:
        start, slope = points[-1], _slope(points)
        if slope is None or slope > _FLATTEST or limit / start[1] < _FURTHEST**slope:
            return None
    elif not crossings:
        return points[0][0]
    elif (slope := _slope(crossings[-1])) is None:
        return crossings[-1][1][0]
    else:
        start = crossings[-1][0]
    return int(float(f"{start[0] * (limit / start[1]) ** (1 / slope):.2g}"))
