"""A hunt's confirmations, and its verdict. They are the evidence: the search only proposed them."""

from collections.abc import Iterator
from typing import Any

from repaudit.record.kinds import AuditRecord, HuntRecord
from repaudit.record.parts import Verdict, gravest_first
from repaudit.record.result import Result
from repaudit.record.sections import Search
from repaudit.studies.conclusion import accuracy_of, badness, remembers
from repaudit.studies.study import Part

_MOST_SHARES = 1_000
"""Far more than any hunt takes. The limit keeps a forged record from filling the memory."""
_OF_ONE_CASE = ("ignores-data", "constant-output")
_OF_THE_WORST_CASE = (
    *("pairs", "disagreements", "estimate", "low", "high", "method"),
    *("loss", "trivial_loss", "drawn_mean", "drawn_most", "spread", "parting", "witness"),
)


def plan(section: Search) -> list[Part]:
    """The most confirmations that it may make. All their intervals hold together."""
    return [
        Part(searched=section.family, seed=f"confirm-{number}", confidence_shares=section.shares)
        for number in range(1, section.shares + 1)
    ]


def problems(record: HuntRecord) -> Iterator[str]:
    search = record.search
    if not record._bounds or record.confidence < 0.9 or not search.family:
        yield "A hunt needs a claim, a confidence of 0.9 or more, and a family."
    if not max(1, len(record.audits)) <= search.shares <= _MOST_SHARES:
        yield f"It has {len(record.audits)} confirmations, on {search.shares} shares of its error."
    counts = (search.boundaries, search.distributions, search.runs, search.budget)
    if [0, *counts] != sorted([0, *counts]) or not 0 <= search.replayed <= search.guard_runs:
        yield "The search's counts do not fit each other, or its budget."
    if (search.failure is not None) != any(each.level == "error" for each in search.findings):
        yield "The search has an error if it names a failure, and only then."
    if record.verdict == "not-refuted" and record.guards.replay == "passed" and not search.replayed:
        yield "It is marked not refuted, but no run of the search's guard was replayed."
    if any(audit.verdict == "refuted" for audit in record.audits[:-1]):
        yield "The claim fell at an earlier confirmation, but the record goes on."


def worst_case(record: HuntRecord) -> AuditRecord | None:
    """The confirmation that ended the hunt, or else the finished one nearest to failing."""
    if record.search.failure is not None:
        return None
    for verdict in ("invalid", "refuted"):
        for audit in record.audits:
            if audit.verdict == verdict:
                return audit
    finished = [audit for audit in record.audits if audit.finished]
    return max(finished, key=badness, default=None)


def conclude(record: HuntRecord) -> HuntRecord:
    """The verdict and the figures of the worst confirmation."""
    search, worst = record.search, worst_case(record)
    findings = [*search.findings, *(worst.findings if worst is not None else [])]
    # Warnings of the other confirmations count too, but not that one suspect's output is constant.
    findings += [
        finding
        for audit in record.audits
        for finding in audit.findings
        if finding.level == "warning" and finding.name != "constant-output"
    ]
    if search.outputs_vary:  # Then the algorithm reads its data, whatever one control saw.
        findings = [f for f in findings if f.level != "warning" or f.name not in _OF_ONE_CASE]
    record = record._with(
        findings=gravest_first(findings),
        runs=search.runs + search.guard_runs + record.runs,
        table=None,
        resample=None,
    )
    verdict, reason = _verdict(record, worst)
    figures: dict[str, Any] = {"pairs": 0}
    if worst is not None:
        kept = ("pairs",) if remembers(worst) else _OF_THE_WORST_CASE
        figures |= {name: getattr(worst, name) for name in (*kept, "parameters")}
    shown = worst if worst is not None and not remembers(worst) else None
    accuracy = accuracy_of(record, verdict, shown)
    return record._with(verdict=verdict, reason=reason, accuracy=accuracy, **figures)


def _verdict(record: HuntRecord, worst: Result | None) -> tuple[Verdict, str | None]:
    if record.search.failure or any(f.level == "error" for f in record.search.findings):
        return "invalid", None
    if worst is not None and remembers(worst):
        return "invalid", None
    if worst is not None and worst.verdict in ("invalid", "refuted"):
        return worst.verdict, None
    if not record.finished or worst is None or not all(a.finished for a in record.audits):
        return "inconclusive", "The hunt stopped before its search and guards were done."
    if record.guards.replay == "impossible":
        return "inconclusive", "Nothing was found, but the runs could not be replayed."
    return "not-refuted", None
