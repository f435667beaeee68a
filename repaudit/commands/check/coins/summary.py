"""`--every-coin`: its steps, which are rounds of cells or audits of one coin, and their verdict."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any

from msgspec import structs

from repaudit.commands.check.coins.cells import DEPTH, LARGEST_N, numbers_at
from repaudit.commands.check.coins.dealing import dealt, name_of
from repaudit.commands.check.coins.ledger import Ledger
from repaudit.engine.audit.plan import error_of_each_end
from repaudit.engine.scoring.verdict import verdict_of
from repaudit.record.kinds import AuditRecord, CoinsRecord
from repaudit.record.parts import Finding, Verdict, gravest_first
from repaudit.record.progress import Progress
from repaudit.record.result import Result
from repaudit.record.sections import Coins, CoinStep
from repaudit.studies.conclusion import remembers, weakest_checks
from repaudit.studies.study import Part

_MOST_IN_A_ROUND = 2**31
"""More pairs than any audit runs. The limit keeps a forged record from filling the memory."""
_NEVER_USED = ("table", "resample", "accuracy", "probes")
_OF_THE_COIN = ("estimate", "low", "high", "witness")
_OF_A_CORNER = ("constant-output", "ignores-data", "no-output")
"""Warnings that mean little once a step covers only some of the coins."""


def plan(section: Coins) -> list[Part]:
    """The steps so far. The k-th coin gets 1 / (k (k + 1)) of the error, and these add up to 1."""
    parts, coins, counts = [], 0, section.counts
    for number, step in enumerate(section.steps, 1):
        coins += step.p is not None
        shares = 1 if step.p is None else coins * (coins + 1)
        adapt, sample = partial(dealt, step=step, counts=counts), name_of(step, counts)
        parts.append(Part(seed=f"step-{number}", refute_shares=shares, adapt=adapt, sample=sample))
    return parts


def problems(record: CoinsRecord) -> Iterator[str]:
    """Which cells each round was for need not be checked, since any choice is valid."""
    rule, steps = record.rule, record.coins.steps
    if record.confidence < 0.9 or not 1 <= record.n <= LARGEST_N:
        yield "Its confidence or its n is one that --every-coin does not take."
        return
    if (rule.certify_error, rule.refute_error) != (error_of_each_end(record.confidence),) * 2:
        yield "The errors of its rule are not those of its confidence."
    scope = name_of(CoinStep(), record.coins.counts)
    if len(steps) != len(record.audits) or record.audited.sample != scope:
        yield "Its steps do not go with its audits, or its scope is not every coin."
    for number, (step, audit) in enumerate(zip(steps, record.audits, strict=False), 1):
        total = step.shared + sum(step.pairs.values())
        if step.p is not None:
            if step != CoinStep(p=step.p) or not 0 <= step.p <= 1:
                yield f"The coin of step {number} is not one p in [0, 1]."
        elif not _has_possible_cells(record, step):
            yield f"The cells of step {number} are not among those of its n, or have no pairs."
        elif audit.rule.sequential or total != audit.rule.budget or total > _MOST_IN_A_ROUND:
            yield f"The pairs of step {number} are not those of its cells."


def _has_possible_cells(record: CoinsRecord, step: CoinStep) -> bool:
    narrowest = numbers_at(record.n, DEPTH)
    if not record.coins.shared:
        cells = range(numbers_at(record.n, 0).start, narrowest.stop)
        own = {cell: pairs for cell, pairs in step.pairs.items() if cell in cells and pairs > 0}
        return bool(own) and step == CoinStep(pairs=own)
    # Stretches that overlapped would count a pair twice in one cell.
    ends = [end for first, last in step.cells for end in (first, last + 1)]
    are_in_order = all(one < other for one, other in pairwise(ends))
    is_inside = bool(ends) and narrowest.start <= ends[0] and ends[-1] <= narrowest.stop
    return are_in_order and is_inside and step.shared > 0 and not step.pairs


def refutation(record: CoinsRecord) -> tuple[float, AuditRecord] | None:
    for step, audit in zip(record.coins.steps, record.audits, strict=False):
        if step.p is not None and audit.verdict == "refuted":
            return step.p, audit
    return None


def is_spoilt(audit: Result) -> bool:
    """Whether a step had an error. Its pairs then certify no cell, even if it ends `refuted`."""
    return audit.verdict == "invalid" or any(each.level == "error" for each in audit.findings)


def conclude(record: CoinsRecord) -> CoinsRecord:
    """Refuted by one coin, or certified once every cell is."""
    # The certificate rests on the rounds. An audit of one coin can only refute.
    steps = zip(record.coins.steps, record.audits, strict=False)
    checks = weakest_checks(record._with(audits=[audit for step, audit in steps if step.p is None]))
    record = record._with(checks=checks, findings=_findings(record), **dict.fromkeys(_NEVER_USED))
    ledger, refuted = Ledger(record), refutation(record)
    cover = ledger.cover()
    certified = sum(map(ledger.is_certified, cover))
    verdict, reason = _verdict(record, is_covered=certified == len(cover))
    figures: dict[str, Any] = {}
    parameters, p = dict(record.parameters), None
    if refuted is not None and verdict == "refuted":
        p, figures = refuted[0], {name: getattr(refuted[1], name) for name in _OF_THE_COIN}
        parameters.setdefault("p", p)
    elif verdict != "invalid":
        figures |= {"low": 0.0, "high": ledger.highest_bound(cover)}
    goes_on = not record.finished or (verdict == "inconclusive" and certified < len(cover))
    return record._with(
        verdict=verdict,
        reason=reason,
        method="sequential",
        parameters=parameters,
        coins=structs.replace(record.coins, cells=len(cover), certified=certified, p=p),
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
