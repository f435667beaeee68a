"""`check --over`: one audit for each listed case, and one verdict for them all."""

from collections.abc import Iterator
from itertools import takewhile

from msgspec import structs

from repaudit.record.forms import Cases
from repaudit.record.kinds import FamilyRecord
from repaudit.record.parts import Accuracy
from repaudit.record.progress import Progress
from repaudit.record.result import Result
from repaudit.record.sweep import Point
from repaudit.studies import cases
from repaudit.studies.conclusion import badness
from repaudit.studies.study import Part

_OF_THE_WORST_CASE = ("estimate", "low", "high", "loss", "method")


def listed(record: FamilyRecord) -> list[dict[str, str]]:
    """The literals of each case."""
    return cases.cases_of(record.cases.over)


def plan(section: Cases) -> list[Part]:
    """Any case can refute the claim, so they share that error. To certify it takes them all."""
    every = cases.cases_of(section.over)
    return [Part(case=case, refute_shares=len(every)) for case in every]


def problems(record: FamilyRecord) -> Iterator[str]:
    over = record.cases.over
    if not cases.are_literals(over) or cases.count_of(over) > cases.MOST_CASES:
        yield "Its cases are not lists of Python literals, or are too many."


def conclude(record: FamilyRecord) -> FamilyRecord:
    """A point for each case, and the figures of the worst."""
    audits, is_open = record.audits, record.verdict == "inconclusive"
    trusted = record.verdict != "invalid"
    ended = list(takewhile(cases.has_ended, audits)) if is_open else audits
    place = max(range(len(ended)), key=lambda k: _gravity(ended[k]), default=None)
    worst = None if place is None else ended[place]
    points = [
        structs.replace(
            cases.point_of(audit, record.cases.over, trusted=trusted),
            verdict=audit.verdict if trusted else "invalid",
        )
        for audit in ended
    ]
    goes_on = not record.finished or (is_open and any(audit.progress for audit in audits))
    shown = _OF_THE_WORST_CASE if trusted and worst is not None else ()
    return record._with(
        points=points,
        cases=structs.replace(record.cases, worst=place),
        parameters=record.parameters | ({} if worst is None else worst.parameters),
        accuracy=_accuracy(record, points),
        audits=audits if goes_on else [audit._with(progress=None) for audit in audits],
        progress=Progress() if goes_on else None,
        **{name: getattr(worst, name) for name in shown},
    )


def _accuracy(record: FamilyRecord, points: list[Point]) -> Accuracy | None:
    """That of the least accurate case, which need not be the worst for rho."""
    found = [point.accuracy for point in points if point.accuracy is not None]
    if not found or record.verdict == "invalid":
        return record.accuracy
    least = max(
        found, key=lambda a: (a.verdict == "refuted", a.verdict == "inconclusive", a.estimate or 0)
    )
    is_settled = least.verdict == "refuted" or len(found) == cases.count_of(record.cases.over)
    return least if is_settled else structs.replace(least, verdict="inconclusive")


def _gravity(audit: Result) -> tuple[bool, bool, bool, float]:
    is_refuted, nearness = badness(audit)
    return audit.verdict == "invalid", is_refuted, audit.verdict == "inconclusive", nearness
