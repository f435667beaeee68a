"""What the audits of a family amount to. The run and `verify` both go through it."""

from itertools import takewhile

from msgspec import structs

from repaudit.record.parts import Accuracy, Verdict
from repaudit.record.progress import Progress
from repaudit.record.result import Result
from repaudit.record.sweep import Point
from repaudit.record.typed import FamilyRecord, as_family
from repaudit.studies import cases
from repaudit.studies.series import (
    accuracy_of,
    badness,
    findings_at,
    remembers,
    weakest_checks,
    weakest_guards,
)

_OF_THE_WORST_CASE = ("estimate", "low", "high", "loss", "method")


def listed(record: FamilyRecord) -> list[dict[str, str]]:
    """The literals of each case."""
    return cases.cases_of(record.cases.over)


def conclude_family(record: Result) -> Result:
    """Fill in all that follows from the audits."""
    record = as_family(record)
    (verdict, reason), audits = _verdict(record), record.audits
    trusted = verdict != "invalid"
    ended = audits if verdict != "inconclusive" else list(takewhile(cases.has_ended, audits))
    place = max(range(len(ended)), key=lambda k: _gravity(ended[k]), default=None)
    worst = None if place is None else ended[place]
    points = [
        structs.replace(
            cases.point_of(audit, record.cases.over, trusted=trusted),
            verdict=audit.verdict if trusted else "invalid",
        )
        for audit in ended
    ]
    fixed = {k: value for k, value in record.parameters.items() if k not in record.cases.over}
    goes_on = not record.finished or (verdict == "inconclusive" and any(a.progress for a in audits))
    shown = worst if trusted else None
    return record._with(
        verdict=verdict,
        reason=reason,
        points=points,
        cases=structs.replace(record.cases, worst=place),
        parameters=fixed if worst is None else fixed | worst.parameters,
        accuracy=_accuracy(record, verdict, points),
        pairs=sum(audit.pairs for audit in audits),
        runs=sum(audit.runs for audit in audits),
        findings=findings_at(map(cases.named, listed(record)), audits),
        guards=weakest_guards(record),
        checks=weakest_checks(record),
        audits=audits if goes_on else [audit._with(progress=None) for audit in audits],
        progress=Progress() if goes_on else None,
        **{name: None if shown is None else getattr(shown, name) for name in _OF_THE_WORST_CASE},
    )


def _accuracy(record: FamilyRecord, whole: Verdict, points: list[Point]) -> Accuracy | None:
    """That of the least accurate case, which need not be the worst for rho."""
    found = [point.accuracy for point in points if point.accuracy is not None]
    if not found or whole == "invalid":
        return accuracy_of(record, whole, None)
    least = max(
        found, key=lambda a: (a.verdict == "refuted", a.verdict == "inconclusive", a.estimate or 0)
    )
    is_settled = least.verdict == "refuted" or len(found) == cases.count_of(record.cases.over)
    return least if is_settled else structs.replace(least, verdict="inconclusive")


def _gravity(audit: Result) -> tuple[bool, bool, bool, float]:
    is_refuted, nearness = badness(audit)
    return audit.verdict == "invalid", is_refuted, audit.verdict == "inconclusive", nearness


def _verdict(record: FamilyRecord) -> tuple[Verdict, str | None]:
    audits, count = record.audits, cases.count_of(record.cases.over)
    verdicts = {audit.verdict for audit in audits}
    if "invalid" in verdicts or any(map(remembers, audits)):
        return "invalid", None
    if "refuted" in verdicts:
        return "refuted", None
    if sum(map(cases.has_ended, audits)) < count or not (record.finished or record.out_of_time):
        return "inconclusive", "The audit stopped before all its cases were done."
    if left := sum(audit.verdict == "inconclusive" for audit in audits):
        return "inconclusive", f"{left} of {count} cases {'is' if left == 1 else 'are'} undecided."
    return audits[0].verdict, None
