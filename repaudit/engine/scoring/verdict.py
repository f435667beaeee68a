"""The one place that decides a verdict. The auditor and `verify` both go through it."""

import math
from collections.abc import Sequence
from typing import Any

from msgspec import structs

from repaudit.engine.scoring.claims import Standing, method_of, start_test, together
from repaudit.findings import OF_REPLAY
from repaudit.record.checks import in_the_way
from repaudit.record.kinds import AuditRecord, ScopedRecord
from repaudit.record.parts import Accuracy, Verdict
from repaudit.stats import pairs_to_settle

FIGURES = (
    "disagreements",
    "estimate",
    "low",
    "high",
    "monte_carlo_error",
    "pairs_needed",
    "rows_needed",
)


def conclude(record: AuditRecord, standings: Sequence[Standing]) -> AuditRecord:
    """Fill in every figure that follows from the rule, the guards, and each claim's standing."""
    of_rho, tally = standings[0], standings[0].tally
    pairs, total = sum(tally.values()), math.fsum(score * times for score, times in tally.items())
    verdict, reason = verdict_of(record, joint_decision(standings), of_rho.decision == "refuted")
    figures: dict[str, Any] = dict.fromkeys(FIGURES)
    if verdict != "invalid" and pairs:
        figures["disagreements"] = int(total) if total.is_integer() else total
        figures |= {"estimate": of_rho.estimate, "low": of_rho.low, "high": of_rho.high}
        if record.resample == "halves":
            spread = math.fsum(k * (score - total / pairs) ** 2 for score, k in tally.items())
            figures["monte_carlo_error"] = math.sqrt(spread) / pairs
    has_ended = record.finished or (record.out_of_time and record.resample == "halves")
    if verdict == "inconclusive" and has_ended and pairs:
        figures |= _what_would_settle(record, [each for each in standings if each.bound])
    if record.accuracy is not None:
        figures["accuracy"] = _accuracy(record, record.accuracy, standings[-1], verdict)
    method = method_of(record, record.rule)
    return record._with(verdict=verdict, reason=reason, pairs=pairs, method=method, **figures)


def joint_decision(standings: Sequence[Standing]) -> str | None:
    """What the pairs decide of the claims that have a bound, whatever the checks come to."""
    return together([each.decision for each in standings if each.bound is not None])


def _accuracy(record: AuditRecord, claim: Accuracy, found: Standing, whole: Verdict) -> Accuracy:
    verdict = "invalid" if whole == "invalid" else verdict_of(record, found.decision)[0]
    if verdict == "invalid" or found.estimate is None:
        return claim._without_figures(verdict)
    if found.bound is None and (record.finished or record.out_of_time):
        verdict = "estimated"
    estimate, low, high = map(claim._as_figure, (found.estimate, found.low, found.high))
    if claim.within and not claim.by_instance:
        estimate = record.loss  # The scores are rounded, and this is not.
    return structs.replace(claim, verdict=verdict, estimate=estimate, low=low, high=high)


def verdict_of(
    record: ScopedRecord, decision: str | None, rho_is_refuted: bool = False
) -> tuple[Verdict, str | None]:
    """What the guards leave of a decision, and the reason if that is `inconclusive`."""
    rule, guards, claims = record.rule, record.guards, bool(record._bounds)
    errors = {finding.name for finding in record.findings if finding.level == "error"}
    if errors - OF_REPLAY:
        return "invalid", None
    if not (record.finished or record.out_of_time):
        if errors:
            return "invalid", None
        return "inconclusive", "The audit stopped before its pairs and guards were done."
    # The faults that a replay finds can only hide disagreement, so a refutation of rho stands.
    # They can move a loss either way, so a refutation of accuracy does not.
    if rho_is_refuted or (decision == "refuted" and not errors):
        return "refuted", None
    broke = any(finding.name == "guard-failed" for finding in record.findings)
    is_unguarded = "pending" in (guards.replay, guards.control) and not broke
    if errors or is_unguarded or (guards.replay == "failed" and claims):
        return "invalid", None
    if claims and not rule.may_certify:
        return "not-refuted", None
    if claims and record._order:
        why = "Windows of one table need not be independent, so they decide no claim."
        return "inconclusive", why
    if claims and record.resample == "halves":
        return "inconclusive", "Splitting one table again and again cannot decide a claim."
    if claims and decision is None:
        return "inconclusive", _ran_out(record)
    if guards.replay in ("impossible", "pending"):
        return "inconclusive", "The runs could not be replayed in a fresh process."
    if not claims:
        return "estimated", None
    if record.resample == "bootstrap":
        return "inconclusive", "The claim holds on the bootstrap, which can never certify it."
    if unmet := in_the_way(record.checks):
        why = f"the check `{unmet[0]}` was not made"
        if unmet == ["dealing"] and guards.dealt is not None:
            spent = "time" if record.out_of_time else "pairs"
            why = f"the {spent} ran out on dealt rows, which check that rows are independent"
        return "inconclusive", f"The claim holds on the pairs, but {why}."
    return "certified", None


def would_certify(record: AuditRecord, decision: str | None) -> bool:
    """Whether nothing but a guard that broke stands between a record and a certificate."""
    replayed = record._with(guards=structs.replace(record.guards, replay="passed"), checks=None)
    return record.verdict == "certified" or verdict_of(replayed, decision)[0] == "certified"


def _ran_out(record: ScopedRecord) -> str:
    if record.out_of_time:
        return "The time ran out before the claim was decided."
    if record.resample == "blocks" and record.table is not None:
        if _units_for(record, record.rule.budget + 1) > record.table.units:
            return "The table ran out while the claim was still inside the interval."
    return "The pairs ran out while the claim was still inside the interval."


def _what_would_settle(record: AuditRecord, claims: list[Standing]) -> dict[str, int | None]:
    unsettled = [each for each in claims if each.decision is None or record.resample == "bootstrap"]
    if not unsettled or record._order:
        return {}
    totals = [_pairs_to_settle(record, claim) for claim in unsettled]
    needed = None if None in totals else max(filter(None, totals))
    if record.resample is None:
        return {"pairs_needed": needed}
    least = start_test(min(record._bounds), record.rule).fewest_to_certify()
    return {"pairs_needed": needed, "rows_needed": _units_for(record, needed or least)}


def _pairs_to_settle(record: AuditRecord, claim: Standing) -> int | None:
    error = record.rule.certify_error
    needed = claim.bound and pairs_to_settle(claim.tally, claim.bound, error=error)
    if not needed:
        return None
    goes_on = claim.decision is None and record.resample != "halves"
    return max(int(needed), goes_on * (sum(claim.tally.values()) + 1))


def _units_for(record: ScopedRecord, pairs: int) -> int:
    return pairs * (2 * (record.n or 0) + record._own_probes)
