"""What the steps of `--every-coin` amount to. The run and `verify` both go through it."""

from typing import Any

from msgspec import structs

from repaudit.commands.check.coins.ledger import Ledger
from repaudit.engine.scoring.verdict import verdict_of
from repaudit.findings import gravest_first
from repaudit.record.parts import Finding, Verdict
from repaudit.record.progress import Progress
from repaudit.record.result import Result
from repaudit.record.typed import AuditRecord, CoinsRecord, as_coins
from repaudit.studies.series import remembers, weakest_checks, weakest_guards

_OF_THE_COIN = ("estimate", "low", "high", "witness")
_OF_A_CORNER = ("constant-output", "ignores-data", "no-output")
"""Warnings that mean little once a step covers only some of the coins."""


def step_seed(seed: int | str, number: int) -> str:
    return f"{seed}/step-{number}"


def error_of_coin(error: float, number: int) -> float:
    """For the first, second and later audits at one p. However many, they add up to `error`."""
    return error / (number * (number + 1))


def refutation(record: CoinsRecord) -> tuple[float, AuditRecord] | None:
    for step, audit in zip(record.coins.steps, record.audits, strict=False):
        if step.p is not None and audit.verdict == "refuted":
            return step.p, audit
    return None


def is_spoilt(audit: Result) -> bool:
    """A round can end `refuted` with errors, but its pairs then certify no cell."""
    return audit.verdict == "invalid" or any(each.level == "error" for each in audit.findings)


def conclude_coins(record: Result) -> Result:
    """Fill in all that follows from the audits."""
    record = as_coins(record)
    record = record._with(
        guards=weakest_guards(record), checks=weakest_checks(record), findings=_findings(record)
    )
    ledger, refuted = Ledger(record), refutation(record)
    cover = ledger.cover()
    certified = sum(map(ledger.is_certified, cover))
    verdict, reason = _verdict(record, is_covered=certified == len(cover))
    figures: dict[str, Any] = dict.fromkeys(_OF_THE_COIN)
    parameters = {k: v for k, v in record.parameters.items() if k in record.audited.literals}
    p = None
    if refuted is not None and verdict == "refuted":
        p, figures = refuted[0], {name: getattr(refuted[1], name) for name in _OF_THE_COIN}
        parameters.setdefault("p", p)
    elif verdict != "invalid":
        figures |= {"low": 0.0, "high": max(map(ledger.bound, cover))}
    goes_on = not record.finished or (verdict == "inconclusive" and certified < len(cover))
    return record._with(
        verdict=verdict,
        reason=reason,
        method="sequential",
        parameters=parameters,
        coins=structs.replace(record.coins, cells=len(cover), certified=certified, p=p),
        pairs=sum(audit.pairs for audit in record.audits),
        runs=sum(audit.runs for audit in record.audits),
        progress=Progress() if goes_on else None,
        **figures,
    )


def _findings(record: CoinsRecord) -> list[Finding]:
    found: dict[tuple[str, str], Finding] = {}
    for number, audit in enumerate(record.audits):
        for each in audit.findings:
            if not number or each.level == "error" or each.name not in _OF_A_CORNER:
                found.setdefault((each.name, each.level), each)
    return gravest_first(list(found.values()))


def _verdict(record: CoinsRecord, *, is_covered: bool) -> tuple[Verdict, str | None]:
    if refutation(record) is not None and not any(map(remembers, record.audits)):
        return "refuted", None
    if any(map(is_spoilt, record.audits)):
        return "invalid", None
    if not record.finished:
        return "inconclusive", "The audit stopped before all its cells were decided."
    if not is_covered:
        return "inconclusive", "The pairs ran out before all the cells were decided."
    return verdict_of(record, "certified")
