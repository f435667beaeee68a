"""How churn goes with n. Under `--churn`, rho falls off a cliff, but churn follows a power law."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from repaudit.record.parts import Spread
from repaudit.record.result import Result
from repaudit.record.sections import ChurnLaw

_FLATTEST = -0.1
"""No flatter law is extrapolated. A choice: at this exponent, halving churn takes 1,000 times n."""
_FURTHEST = 1_000
"""The longest extrapolation, as a multiple of the largest n measured. A choice."""

Points = Sequence[tuple[int, float]]


def churn_law(record: Result) -> ChurnLaw | None:
    spreads: dict[int, Spread] = {
        audit.n: audit.spread
        for audit in record.audits
        if audit.n and audit.spread and audit._churn
    }
    if len(spreads) < 2:
        return None
    means = sorted((n, spread.value.estimate) for n, spread in spreads.items())
    limit, line = record.churn, _line(means)
    highs = None
    if limit is not None and record.rho is not None:
        # P[churn > G] <= rho says that this quantile of churn is at most G.
        highs = sorted((n, spread.quantile(1 - record.rho)) for n, spread in spreads.items())
    return ChurnLaw(
        exponent=None if line is None else line[0],
        n_mean=_reaching(means, limit) if limit else None,
        n_claim=_reaching(highs, limit) if limit and highs else None,
    )


def _line(points: Points) -> tuple[float, float] | None:
    """The slope and the intercept on logarithmic axes, by least squares."""
    logs = np.log([point for point in points if point[1] > 0])
    if len(logs) < 2:
        return None
    slope, intercept = np.polyfit(logs[:, 0], logs[:, 1], 1)
    return float(slope), float(intercept)


def _reaching(points: Points, limit: float) -> int | None:
    """Where churn falls to the limit for good: between two points, or else along the law."""
    crossings = [both for both in pairwise(points) if both[0][1] > limit >= both[1][1]]
    if points[-1][1] <= limit and not crossings:
        return points[0][0]
    is_inside = points[-1][1] <= limit
    line = _line(crossings[-1] if is_inside else points)
    if line is None:
        return crossings[-1][1][0] if is_inside else None
    last, churn = crossings[-1][0] if is_inside else points[-1]
    if not is_inside and line[0] > _FLATTEST:
        return None
    log_factor = math.log(limit / churn) / line[0]
    if not is_inside and log_factor > math.log(_FURTHEST):
        return None
    return int(float(f"{last * math.exp(log_factor):.2g}"))
