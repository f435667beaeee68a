"""Fitting power laws to a sweep: of rho, of churn, and of the n that a claim needs.

The fit of rho = c n^b is a binomial GLM with a log link. Unlike a line through log estimates, it
keeps the points at which no pair differed, and weighs each point by what it knows.

A probability bends away from a power law well before it nears 1, by an amount that depends on the
algorithm. More pairs do not lessen that error. So the intervals span a second fit too, of
rho = 1 - exp(-c n^b), which is how the chance of any of many rare events bends.
"""

import math
import warnings
from collections.abc import Callable, Sequence
from itertools import pairwise
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from msgspec import structs

from repaudit.engine.validation import is_real
from repaudit.record.result import Result
from repaudit.record.sections import ChurnLaw, Complexity, Law, Point, Trend
from repaudit.stats.wealth import Floats
from repaudit.studies.cases import from_literals

_SATURATED = 0.6
"""A probability cannot pass 1, so above about this it bends away from any power law."""
_HOPELESS = 0.9
_MISFIT = 1e-3
"""The level at which points are said to stray from a law. A choice: seldom by chance."""
_LARGEST_LOG_N = math.log(1e18)
_ROUNDING = 0.003  # The standard error of ln n that comes of rounding n to three digits.
_FLATTEST = -0.1
"""No flatter law of churn is extrapolated. A choice: here, halving churn takes 1,000 times n."""
_FURTHEST = 1_000
"""The longest extrapolation of churn, as a multiple of the largest n measured. A choice."""

_Churns = Sequence[tuple[int, float]]


class Fit(NamedTuple):
    law: Law
    exponent: float | None = None
    n_needed: int | None = None
    n_if_bent: int | None = None
    """What `n_needed` is under the law that bends."""


class _Counts(NamedTuple):
    """By increasing n. Scores between 0 and 1 vary less than counts, so they are safe here."""

    sizes: list[int]
    differing: Floats
    pairs: Floats

    @property
    def rates(self) -> Floats:
        return np.asarray(self.differing / self.pairs)

    @property
    def logs(self) -> Floats:
        return np.asarray(np.log(np.array(self.sizes, float)))

    def since(self, start: int) -> "_Counts":
        return _Counts(self.sizes[start:], self.differing[start:], self.pairs[start:])


class _Line(NamedTuple):
    """ln rho, or if it bends ln -ln(1 - rho), is level + slope * (ln n - centre)."""

    centre: float
    level: float
    slope: float
    covariance: Floats
    fits: bool
    bends: bool

    def above(self, target: float) -> float:
        """How far the line is above a rho, at its centre."""
        return self.level - math.log(-math.log1p(-target) if self.bends else target)

    def size_for(self, target: float) -> int | None:
        return _size(self.centre - self.above(target) / self.slope) if self.slope < 0 else None


def fit_law(
    points: Sequence[Point],
    target: float | None,
    confidence: float,
    *,
    independent: bool = True,
    may_bend: bool = True,
) -> Fit:
    """Unless the points are `independent`, no interval is given."""
    counts, z = _pooled(points), NormalDist().inv_cdf((1 + confidence) / 2)
    trend, counts = _trend(counts, z)
    enough = None
    if target is not None:
        enough = least_size(points, lambda p: p.high is not None and p.high <= target)
    law = Law(trend=trend, n_enough=enough)
    line = _fitted(counts) if trend in ("falling", "not-falling") else None
    if line is None:
        return Fit(structs.replace(law, trend="too-fast") if trend == "falling" else law)
    bent = (may_bend and _fitted(counts, bends=True)) or line
    slopes = [
        each.slope + side * math.sqrt(each.covariance[1, 1])
        for each in (line, bent)
        for side in (-z, z)
    ]
    law = structs.replace(
        law,
        fitted=counts.sizes,
        log_scale=line.level - line.slope * line.centre,
        exponent_low=min(slopes) if independent else None,
        exponent_high=max(slopes) if independent else None,
        fits=line.fits,
    )
    if target is None or trend != "falling" or line.slope >= 0:
        return Fit(law, line.slope)
    if not line.fits:
        return Fit(law, line.slope, _between_neighbours(counts, target))
    needed, low, high = line.size_for(target), None, None
    if independent and needed:
        lows, highs = zip(*(_crossings(each, target, z) for each in (line, bent)), strict=True)
        low, high = (min(lows) if all(lows) else None), (max(highs) if all(highs) else None)
    outside = needed is not None and not counts.sizes[0] <= needed <= counts.sizes[-1]
    law = structs.replace(law, n_low=low, n_high=high, extrapolated=outside)
    return Fit(law, line.slope, needed, bent.size_for(target))


def _pooled(points: Sequence[Point]) -> _Counts:
    sizes = sorted({point.n or 0 for point in points})
    differing = [sum(p.disagreements or 0 for p in points if p.n == n) for n in sizes]
    pairs = [sum(p.pairs for p in points if p.n == n) for n in sizes]
    return _Counts(sizes, np.array(differing, float), np.array(pairs, float))


def _trend(counts: _Counts, z: float) -> tuple[Trend, _Counts]:
    """What the points show, and those of them that a law can be fitted to."""
    if len(counts.sizes) == 1:
        return "one-point", counts
    if not counts.differing.any():
        return "all-agree", counts
    if counts.rates.min() > _HOPELESS:
        return "saturated", counts
    if not _falls(counts, z):
        return "not-falling", counts
    high = np.flatnonzero(counts.rates > _SATURATED)
    rest = counts.since(int(high[-1]) + 1) if high.size else counts
    if len(rest.sizes) < 2:
        return "saturated", rest
    if not rest.differing[1:].any():
        return "too-fast", rest
    return "falling" if _falls(rest, z) else "not-falling", rest


def _falls(counts: _Counts, z: float) -> bool:
    """The Cochran-Armitage test of a trend in ln n, which needs no fit."""
    mean = counts.differing.sum() / counts.pairs.sum()
    centred = counts.logs - np.average(counts.logs, weights=counts.pairs)
    spread = math.sqrt(mean * (1 - mean) * (counts.pairs @ centred**2))
    return bool(counts.differing @ centred < -z * spread)


def _fitted(counts: _Counts, *, bends: bool = False) -> _Line | None:
    """None where the likelihood has no maximum inside (0, 1)."""
    if not counts.differing[1:].any() or not counts.differing[:-1].any():
        return None
    from scipy.special import chdtrc
    from statsmodels.genmod import families
    from statsmodels.genmod.generalized_linear_model import GLM

    centre = float(counts.logs.mean())
    design = np.column_stack([np.ones(len(counts.sizes)), counts.logs - centre])
    outcomes = np.column_stack([counts.differing, counts.pairs - counts.differing])
    link = families.links.CLogLog() if bends else families.links.Log()
    start = [float(link(counts.differing.sum() / counts.pairs.sum())), 0.0]
    # It warns of the log link, and of the perfect fit to two points. Both are meant.
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        try:
            model = GLM(outcomes, design, family=families.Binomial(link))
            found = model.fit(start_params=start, tol=1e-11, tol_criterion="params", maxiter=500)
        except (ValueError, np.linalg.LinAlgError):
            return None
        covariance, expected = np.asarray(found.cov_params()), link.inverse(design @ found.params)
    if not (found.converged and np.isfinite(covariance).all() and expected.max() < 1):
        return None
    # The deviance, since Pearson's statistic takes one pair where 0.05 were due for a misfit.
    freedom = len(counts.sizes) - 2
    fits = not freedom or bool(chdtrc(freedom, max(found.deviance, 0.0)) > _MISFIT)
    widening = 1.0 if fits else found.deviance / freedom
    level, slope = map(float, found.params)
    return _Line(centre, level, slope, covariance * widening, fits, bends)


def _crossings(line: _Line, target: float, z: float) -> tuple[int | None, int | None]:
    """Fieller's interval: the sizes at which the line's own interval holds the target."""
    gap, covariance = line.above(target), z**2 * line.covariance
    a = line.slope**2 - covariance[1, 1]
    b = gap * line.slope - covariance[0, 1]
    if a <= 0:
        return None, None
    root = math.sqrt(max(b**2 - a * (gap**2 - covariance[0, 0]), 0.0))
    return _size(line.centre + (-b - root) / a), _size(line.centre + (-b + root) / a)


def _between_neighbours(counts: _Counts, target: float) -> int | None:
    """Where no law fits: interpolate the last crossing of the target, and never extrapolate."""
    above = np.flatnonzero(counts.rates > target)
    if not above.size or above[-1] == len(counts.sizes) - 1:
        return None
    pair = slice(above[-1], above[-1] + 2)
    rates = np.maximum(counts.rates[pair], min(target, 0.5 / counts.pairs[pair][1]))
    return _size(float(np.interp(-math.log(target), -np.log(rates), counts.logs[pair])))


def _size(log_n: float) -> int | None:
    """Rounded up to three digits, which is more than a fit can know."""
    if log_n > _LARGEST_LOG_N:
        return None
    step: int = 10 ** max(0, math.floor(log_n / math.log(10)) - 2)
    return max(1, step * math.ceil(round(math.exp(log_n) / step, 6)))


def least_size(points: Sequence[Point], holds: Callable[[Point], bool]) -> int | None:
    """The least n measured from which on every point `holds`."""
    short = max((p.n or 0 for p in points if not holds(p)), default=0)
    return min((p.n for p in points if p.n and p.n > short), default=None)


def fit_complexity(
    curves: Sequence[tuple[str, Fit]], sizes: Sequence[int], confidence: float, *, independent: bool
) -> Complexity | None:
    """Fit n = c x^b to the n that each value x needs. None if fewer than two show their n.

    `curves` has the literal of each x, and a fit that gives ln n with a standard error. If they are
    `independent`, a line through them by weighted least squares has an interval of the usual kind.
    It is widened to span the slope under the law that bends, whose error all curves share.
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
        fits=not freedom or bool(chdtrc(freedom, strayed) > _MISFIT),
    )


def interval_of(law: Law | None, needed: int | None) -> tuple[int, int | None] | None:
    """The interval of the n needed, unless it has none, or accuracy needs more than rho does."""
    if law and law.n_low and needed is not None and law.n_replicable in (None, needed):
        return law.n_low, law.n_high
    return None


def _standard_error(fit: Fit, needed: int, sizes: Sequence[int], z: float) -> float | None:
    """That of ln n_needed. None where the points bound it on one side only."""
    if (interval := interval_of(fit.law, needed)) is not None:
        low, high = interval
        return high and max(_ROUNDING, math.log(high / low) / (2 * z))
    # With no law behind it, it is taken to lie anywhere between the measured sizes around it.
    below, above = [n for n in sizes if n < needed], [n for n in sizes if n >= needed]
    return math.log(min(above) / max(below)) / math.sqrt(12) if below and above else None


def churn_law(record: Result) -> ChurnLaw | None:
    """Under `--churn`, rho falls off a cliff as n grows, but churn follows a power law."""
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


def _slope(points: _Churns) -> float | None:
    """On logarithmic axes, by least squares."""
    logs = np.log([point for point in points if point[1] > 0])
    return float(np.polyfit(logs[:, 0], logs[:, 1], 1)[0]) if len(logs) > 1 else None


def _reaching(points: _Churns, limit: float) -> int | None:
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
