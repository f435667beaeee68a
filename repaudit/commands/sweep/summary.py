"""A sweep: one estimate at each value, and the laws that fit them."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from msgspec import structs

from repaudit.commands.sweep import power_law
from repaudit.commands.sweep.power_law import Fit, fit_complexity
from repaudit.record.kinds import SweepRecord
from repaudit.record.parts import Verdict
from repaudit.record.sections import Curve, Law, Point, Sweep
from repaudit.studies import cases
from repaudit.studies.conclusion import has_all_audits
from repaudit.studies.study import Part


class Need(NamedTuple):
    """The n that one value of the second parameter needs, and the author's bound on it."""

    value: str
    n: int | None
    interval: tuple[int, int | None] | None
    is_extrapolated: bool
    bound: float | None


def varied(section: Sweep) -> dict[str, list[str]]:
    """The literals of each name, in the order that `cases_of` takes."""
    second = {} if section.by is None else {section.by: [each.value for each in section.curves]}
    return second | {section.over: section.values}


def plan(section: Sweep) -> list[Part]:
    return [
        Part(case=case, seed=f"point-{number}", decides=False)
        for number, case in enumerate(cases.cases_of(varied(section)), 1)
    ]


def problems(record: SweepRecord) -> Iterator[str]:
    section, over = record.sweep, varied(record.sweep)
    count = cases.count_of(over)
    if bool(section.curves) != (len(over) == 2) or (section.by and count > cases.MOST_CASES):
        yield "Its curves do not go with its second parameter, or are too many."
    if len(section.bounds) != (0 if section.bound is None else count):
        yield "The author's bound does not have one value for each point."
    if not cases.are_literals(over):
        yield "The swept values are not a list of Python literals."


def curves_of(record: SweepRecord) -> list[tuple[str, SweepRecord]]:
    """Each curve's name, and its points as a sweep of their own. A lone curve has no name."""
    section, size = record.sweep, len(record.sweep.values)
    if section.by is None:
        return [("", record)]
    found = []
    for index, curve in enumerate(section.curves):
        own = slice(index * size, (index + 1) * size)
        alone = record._with(
            audits=record.audits[own],
            rho=cases.from_literals([curve.value])[0] if section.by == "rho" else record.rho,
            finished=record.finished and len(record.audits[own]) == size,
            sweep=structs.replace(section, by=None, curves=[], bounds=section.bounds[own]),
        )
        found.append((cases.named({section.by: curve.value}), conclude(alone)))
    return found


def needs_of(section: Sweep, curves: list[tuple[str, SweepRecord]]) -> list[Need]:
    """For each of several curves over n, if all are finished and had a target to reach."""
    if not (
        section.by and curves and all(c.sweep.law and (c._bounds or c.churn) for _, c in curves)
    ):
        return []
    sizes, needs = cases.from_literals(section.values), []
    for curve, (_, alone) in zip(section.curves, curves, strict=True):
        n, bounds = alone.n_needed, alone.sweep.bounds if section.bounded == "n" else []
        is_outside = n is not None and not min(sizes) <= n <= max(sizes)
        interval = power_law.interval_of(alone.sweep.law, n)
        needs.append(Need(curve.value, n, interval, is_outside, min(bounds, default=None)))
    return needs


def conclude(record: SweepRecord) -> SweepRecord:
    """A point for each audit, and over n a law for each curve."""
    section, audits, over = record.sweep, record.audits, varied(record.sweep)
    has_all_points = has_all_audits(record, cases.count_of(over))
    verdict, reason = _verdict(record, has_all_points)
    points = [
        cases.point_of(audit, over, trusted=verdict != "invalid")
        for audit in takewhile(cases.has_ended, audits)
    ]
    has_laws = section.over == "n" and has_all_points and verdict != "invalid"
    fit = _fit(record, points) if has_laws and section.by is None else None
    curves = [Curve(value=curve.value) for curve in section.curves]
    complexity = None
    if has_laws and curves:
        fits = [
            (curve.value, _fit(alone, alone.points))
            for curve, (_, alone) in zip(curves, curves_of(record), strict=True)
        ]
        curves = [Curve(value=text, exponent=f.exponent, n_needed=f.n_needed) for text, f in fits]
        if not record._is_older:  # Its release stored none, and `verify` must find the same.
            sizes, independent = [point.n or 0 for point in points], _are_independent(record)
            complexity = fit_complexity(fits, sizes, record.confidence, independent=independent)
    return record._with(
        verdict=verdict,
        reason=reason,
        points=points,
        exponent=fit and fit.exponent,
        n_needed=fit and fit.n_needed,
        sweep=structs.replace(section, law=fit and fit.law, curves=curves, complexity=complexity),
        method=audits[0].method if audits else None,
    )


def _are_independent(record: SweepRecord) -> bool:
    """Halves have no intervals, and blocks of different sizes are cut from the same rows."""
    return record.resample in (None, "bootstrap")


def _fit(record: SweepRecord, points: Sequence[Point]) -> Fit:
    """With an accuracy claim, the n needed is one at which both halves hold."""
    # An earlier release's intervals allow for no bend, and `verify` must find the same.
    how = {"independent": _are_independent(record), "may_bend": not record._is_older}
    fit = power_law.fit_law(points, record.rho, record.confidence, **how)
    of_churn = power_law.churn_law(record)
    fit = fit._replace(law=structs.replace(fit.law, churn=of_churn))
    if of_churn is not None and record.churn is not None:
        law = Law(trend=fit.law.trend, n_enough=fit.law.n_enough, churn=of_churn)
        fit = Fit(law, None, of_churn.n_mean if record.rho is None else of_churn.n_claim)
    if record._delta is None:
        return fit
    accurate = power_law.least_size(points, partial(_is_accurate, record._delta))
    replicable = 1 if record.rho is None else fit.n_needed or fit.law.n_enough
    law = structs.replace(fit.law, n_accurate=accurate, n_replicable=fit.n_needed)
    needed = replicable and accurate and max(replicable, accurate)
    return Fit(law, fit.exponent, needed, fit.n_if_bent if needed == fit.n_needed else None)


def _is_accurate(delta: float, point: Point) -> bool:
    """A point claims no delta, and may have a mean of its own."""
    if (found := point.accuracy) is None:
        return True
    return (found.estimate or 0) <= ((found.mean or 0) if found.within else delta)


def _verdict(record: SweepRecord, has_all_points: bool) -> tuple[Verdict, str | None]:
    if any(audit.verdict == "invalid" for audit in record.audits):
        return "invalid", None
    if not has_all_points:
        return "inconclusive", "The sweep stopped before all its points were done."
    for audit in record.audits:
        if audit.verdict == "inconclusive":
            return "inconclusive", audit.reason
    return "estimated", None
