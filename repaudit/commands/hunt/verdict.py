"""What a hunt's confirmations amount to. The hunt and `verify` both go through it."""

from typing import Any

from repaudit.findings import gravest_first
from repaudit.record.parts import Verdict
from repaudit.record.result import Result
from repaudit.record.typed import AuditRecord, HuntRecord, as_hunt
from repaudit.studies.series import accuracy_of, badness, remembers, weakest_checks, weakest_guards

_OF_ONE_CASE = ("ignores-data", "constant-output")
_OF_THE_WORST_CASE = (
    *("pairs", "disagreements", "estimate", "low", "high", "method"),
    *("loss", "trivial_loss", "drawn_mean", "drawn_most", "spread", "parting", "witness"),
)


def confirmation_confidence(confidence: float, shares: int) -> float:
    """With this for each of `shares` audits, all their intervals hold with `confidence`."""
    return float(f"{1 - (1 - confidence) / shares:.15g}")


def confirmation_seed(seed: int | str, number: int) -> str:
    return f"{seed}/confirm-{number}"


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


def conclude_hunt(record: Result) -> Result:
    """Fill in all that follows from the search's section and the confirmations."""
    record = as_hunt(record)
    search, worst = record.search, worst_case(record)
    findings = [*search.findings, *(worst.findings if worst is not None else [])]
    # That one suspect's output is constant says little. Other warnings may hold for all.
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
        guards=weakest_guards(record),
        checks=weakest_checks(record),
        runs=search.runs + search.guard_runs + sum(audit.runs for audit in record.audits),
    )
    verdict, reason = _verdict(record, worst)
    figures: dict[str, Any] = dict.fromkeys(_OF_THE_WORST_CASE) | {"pairs": 0}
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
