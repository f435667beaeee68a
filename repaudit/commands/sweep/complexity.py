"""Sample complexity: fitting n = c x^b to the n that each value x of a parameter needs.

Each curve's own power law gives ln n with a standard error. The curves have streams of their own,
so a line through them by weighted least squares has an interval of the usual kind. It is widened to
span the slope under the law that bends, whose error all curves share.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from repaudit.commands.sweep.power_law import MISFIT, Fit
from repaudit.engine.validation import is_real
from repaudit.record.sections import Complexity
from repaudit.studies.cases import from_literals

_ROUNDING = 0.003  # The standard error of ln n that comes of rounding n to three digits.


def fit_complexity(
    curves: Sequence[tuple[str, Fit]], sizes: Sequence[int], confidence: float, *, independent: bool
) -> Complexity | None:
    """`curves` has the literal and the fit of each value. None if fewer than two show their n.

    Unless the curves are `independent`, no interval is given.
    """
    from scipy.special import chdtrc

    values = from_literals(literal for literal, _ in curves)
    if not all(is_real(value) and value > 0 for value in values):
        return None
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    known = [
        (literal, value, fit.n_needed, fit.n_if_bent or fit.n_needed, error)
        for (literal, fit), value in zip(curves, values, strict=True)
        if fit.n_needed and (error := _standard_error(fit, fit.n_needed, sizes, z))
    ]
    if len({each[1] for each in known}) < 2:
        return None
    x, y, if_bent = np.log(np.array([each[1:4] for each in known], float)).T
    errors = np.array([each[4] for each in known])
    (slope, level), covariance = np.polyfit(x, y, 1, w=1 / errors, cov="unscaled")
    freedom, strayed = len(known) - 2, float((((level + slope * x - y) / errors) ** 2).sum())
    # Values that scatter more than their errors allow widen the interval.
    margin = z * math.sqrt(covariance[0, 0] * max(1.0, strayed / max(1, freedom)))
    slopes = slope, np.polyfit(x, if_bent, 1, w=1 / errors)[0]
    return Complexity(
        fitted=[each[0] for each in known],
        exponent=float(slope),
        log_scale=float(level),
        low=float(min(slopes) - margin) if independent else None,
        high=float(max(slopes) + margin) if independent else None,
        fits=not freedom or bool(chdtrc(freedom, strayed) > MISFIT),
    )


def interval_of(fit: Fit) -> tuple[int, int | None] | None:
    """The interval of `n_needed`, unless it has none, or accuracy needs more than rho does."""
    law = fit.law
    is_of_rho = fit.n_needed is not None and law.n_replicable in (None, fit.n_needed)
    return (law.n_low, law.n_high) if law.n_low and is_of_rho else None


def _standard_error(fit: Fit, needed: int, sizes: Sequence[int], z: float) -> float | None:
    """That of ln n_needed. None where the points bound it on one side only."""
    if (interval := interval_of(fit)) is not None:
        low, high = interval
        return high and max(_ROUNDING, math.log(high / low) / (2 * z))
    # With no law behind it, it is taken to lie anywhere between the measured sizes around it.
    below, above = [n for n in sizes if n < needed], [n for n in sizes if n >= needed]
    return math.log(min(above) / max(below)) / math.sqrt(12) if below and above else None
