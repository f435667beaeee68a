"""What a sweep's audits amount to. The sweep and `verify` both go through it."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from msgspec import structs

from repaudit.commands.sweep.churn import churn_law
from repaudit.commands.sweep.power_law import Fit, fit_law
from repaudit.record.parts import Verdict
from repaudit.record.result import Result
from repaudit.record.sweep import Curve, Law, Point, Sweep
from repaudit.record.typed import SweepRecord, as_sweep
from repaudit.studies import cases
from repaudit.studies.series import accuracy_of, findings_at, weakest_checks, weakest_guards


def swept_values(record: SweepRecord) -> list[Any]:
    return cases.from_literals(record.sweep.values)


def varied(section: Sweep) -> dict[str, list[str]]:
    """The literals of each name, in the order that `cases_of` takes."""
    second = {} if section.by is None else {section.by: [each.value for each in section.curves]}
    return second | {section.over: section.values}


def point_seed(seed: int | str, index: int) -> str:
    return f"{seed}/point-{index + 1}"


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
        found.append((cases.named({section.by: curve.value}), as_sweep(conclude_sweep(alone))))
    return found


def conclude_sweep(record: Result) -> Result:
    """Fill in all that follows from the audits."""
    record = as_sweep(record)
    section, audits, over = record.sweep, record.audits, varied(record.sweep)
    verdict, reason = _verdict(record)
    points = [
        cases.point_of(audit, over, trusted=verdict != "invalid")
        for audit in takewhile(cases.has_ended, audits)
    ]
    has_laws = section.over == "n" and _has_all_points(record) and verdict != "invalid"
    fit = _fit(record, points) if has_laws and section.by is None else None
    curves = [Curve(value=curve.value) for curve in section.curves]
    if has_laws and curves:
        curves = [
            Curve(value=curve.value, exponent=alone.exponent, n_needed=alone.n_needed)
            for curve, (_, alone) in zip(curves, curves_of(record), strict=True)
        ]
    return record._with(
        verdict=verdict,
        reason=reason,
        points=points,
        accuracy=accuracy_of(record, verdict, None),
        exponent=fit and fit.exponent,
        n_needed=fit and fit.n_needed,
        sweep=structs.replace(section, law=fit and fit.law, curves=curves),
        pairs=sum(audit.pairs for audit in audits),
        runs=sum(audit.runs for audit in audits),
        method=audits[0].method if audits else None,
        findings=findings_at(map(cases.named, cases.cases_of(over)), audits),
        guards=weakest_guards(record),
        checks=weakest_checks(record),
    )


def _fit(record: SweepRecord, points: Sequence[Point]) -> Fit:
    """With an accuracy claim, the n needed is one at which both halves hold."""
    # Halves have no intervals, and blocks of different sizes are cut from the same rows.
    independent = record.resample in (None, "bootstrap")
    fit = fit_law(points, record.rho, record.confidence, independent=independent)
    of_churn = churn_law(record)
    fit = Fit(structs.replace(fit.law, churn=of_churn), fit.exponent, fit.n_needed)
    if of_churn is not None and record.churn is not None:
        law = Law(trend=fit.law.trend, n_enough=fit.law.n_enough, churn=of_churn)
        fit = Fit(law, None, of_churn.n_mean if record.rho is None else of_churn.n_claim)
    if (delta := record._delta) is None:
        return fit
    missing = [p.n or 0 for p in points if p.accuracy and (p.accuracy.estimate or 0) > delta]
    accurate = min((p.n for p in points if p.n and p.n > max(missing, default=0)), default=None)
    replicable = 1 if record.rho is None else fit.n_needed or fit.law.n_enough
    law = structs.replace(fit.law, n_accurate=accurate, n_replicable=fit.n_needed)
    return Fit(law, fit.exponent, replicable and accurate and max(replicable, accurate))


def _has_all_points(record: SweepRecord) -> bool:
    ended = sum(map(cases.has_ended, record.audits)) == cases.count_of(varied(record.sweep))
    return record.finished or (record.out_of_time and ended)


def _verdict(record: SweepRecord) -> tuple[Verdict, str | None]:
    if any(audit.verdict == "invalid" for audit in record.audits):
        return "invalid", None
    if not _has_all_points(record):
        return "inconclusive", "The sweep stopped before all its points were done."
    for audit in record.audits:
        if audit.verdict == "inconclusive":
            return "inconclusive", audit.reason
    return "estimated", None
