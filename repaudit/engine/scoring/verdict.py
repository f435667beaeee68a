"""The one place that decides a verdict. The auditor and `verify` both go through it."""

import math
from typing import Any, NamedTuple

from msgspec import structs

from repaudit.engine.scoring.claims import Standing, start_test, together
from repaudit.findings import OF_REPLAY
from repaudit.record.checks import in_the_way
from repaudit.record.kinds import AuditRecord, ScopedRecord
from repaudit.record.parts import Accuracy, Method, Verdict
from repaudit.stats import Tally, betting_interval, clopper_pearson, pairs_to_settle

FIGURES = (
    "disagreements",
    "estimate",
    "low",
    "high",
    "monte_carlo_error",
    "pairs_needed",
    "rows_needed",
)
Interval = tuple[float | None, float | None]

_NO_SCORES = Standing({}, None)


class _Half(NamedTuple):
    """Replicability or accuracy, and what the pairs say of it."""

    bound: float | None
    tally: Tally
    decision: str | None
    low: float | None
    high: float | None


def conclude(
    record: AuditRecord, tally: Tally, decision: str | None, misses: Standing = _NO_SCORES
) -> AuditRecord:
    """Fill in every figure that follows from the scores, the rule and the guards.

    `tally` and `decision` are those of disagreement.
    """
    pairs, total = sum(tally.values()), _total(tally)
    of_rho, of_accuracy = _halves(record, Standing(tally, decision), misses)
    claims = [half for half in (of_rho, of_accuracy) if half.bound is not None]
    verdict, reason = verdict_of(
        record, together([half.decision for half in claims]), of_rho.decision == "refuted"
    )
    figures: dict[str, Any] = dict.fromkeys(FIGURES)
    if verdict != "invalid" and pairs:
        figures["disagreements"] = int(total) if total.is_integer() else total
        figures |= {"estimate": total / pairs, "low": of_rho.low, "high": of_rho.high}
        if record.resample == "halves":
            spread = math.fsum(k * (score - total / pairs) ** 2 for score, k in tally.items())
            figures["monte_carlo_error"] = math.sqrt(spread) / pairs
    has_ended = record.finished or (record.out_of_time and record.resample == "halves")
    if verdict == "inconclusive" and has_ended and claims and pairs:
        figures |= _what_would_settle(record, claims)
    if record.accuracy is not None:
        figures["accuracy"] = _accuracy(record, record.accuracy, of_accuracy, verdict)
    return record._with(
        verdict=verdict, reason=reason, pairs=pairs, method=_method(record), **figures
    )


def pairs_certify(record: AuditRecord, differing: Standing, misses: Standing) -> bool:
    """Whether there is a claim, and the pairs decide for it, whatever the checks come to."""
    halves = _halves(record, differing, misses)
    return together([half.decision for half in halves if half.bound is not None]) == "certified"


def _halves(record: AuditRecord, differing: Standing, misses: Standing) -> tuple[_Half, _Half]:
    return (
        _half(record, record.rho, differing, interval(record, differing.tally)),
        _half(record, record._delta, misses, accuracy_interval(record, misses.tally)),
    )


def _total(tally: Tally) -> float:
    return math.fsum(score * times for score, times in tally.items())


def _half(record: AuditRecord, bound: float | None, standing: Standing, ends: Interval) -> _Half:
    (tally, decision), (low, high) = standing, ends
    if bound is None or low is None or high is None:
        return _Half(bound, tally, decision, low, high)
    if not record.rule.sequential and sum(tally.values()) >= record.rule.budget:
        decision = "certified" if high <= bound else "refuted" if low >= bound else None
    elif decision == "certified" and low >= bound:
        decision = "refuted"  # The pairs that another claim needed showed the certificate false.
    elif decision == "certified":
        high = min(high, bound)  # The interval holds at all pairs at once, so also at that one.
    return _Half(bound, tally, decision, low, high)


def _accuracy(record: AuditRecord, claim: Accuracy, half: _Half, whole: Verdict) -> Accuracy:
    verdict = "invalid" if whole == "invalid" else verdict_of(record, half.decision)[0]
    pairs = sum(half.tally.values())
    if verdict == "invalid" or not pairs:
        return Accuracy(eps=claim.eps, delta=claim.delta, verdict=verdict)
    if claim.delta is None and (record.finished or record.out_of_time):
        verdict = "estimated"
    estimate = _total(half.tally) / pairs
    return structs.replace(claim, verdict=verdict, estimate=estimate, low=half.low, high=half.high)


def interval(record: AuditRecord, tally: Tally) -> Interval:
    return _interval(record, tally, record.rho, _method(record))


def accuracy_interval(record: AuditRecord, tally: Tally) -> Interval:
    """The interval of the rate of misses. A pair can score a half, so it is no binomial one."""
    return _interval(record, tally, record._delta, _method(record) and "betting")


def _interval(
    record: AuditRecord, tally: Tally, bound: float | None, method: Method | None
) -> Interval:
    rule, pairs = record.rule, sum(tally.values())
    at_any_time = rule.sequential or record.out_of_time
    if method is None or not pairs or not (at_any_time or pairs >= rule.budget):
        return None, None
    errors = {"low_error": rule.refute_error, "high_error": rule.certify_error}
    if method == "clopper-pearson":
        return clopper_pearson(tally.get(1.0, 0), pairs, **errors)
    return betting_interval(tally, rho=bound, **errors)


def _method(record: AuditRecord) -> Method | None:
    if record.resample == "halves":
        return None
    if record.rule.sequential:
        return "sequential"
    # Where the clock chose the number of pairs, only an interval for any stopping time holds.
    return "clopper-pearson" if record.rule.repeats == 1 and not record.out_of_time else "betting"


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
            why = f"the {'time' if record.out_of_time else 'pairs'} ran out on dealt rows"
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
            return "The table ran out before the interval left the claim."
    return "The pairs ran out before the interval left the claim."


def _what_would_settle(record: AuditRecord, claims: list[_Half]) -> dict[str, int | None]:
    unsettled = [half for half in claims if half.decision is None or record.resample == "bootstrap"]
    if not unsettled:
        return {}
    totals = [_pairs_to_settle(record, half) for half in unsettled]
    needed = None if None in totals else max(filter(None, totals))
    if record.resample is None:
        return {"pairs_needed": needed}
    least = start_test(min(record._bounds), record.rule).fewest_to_certify()
    return {"pairs_needed": needed, "rows_needed": _units_for(record, needed or least)}


def _pairs_to_settle(record: AuditRecord, half: _Half) -> int | None:
    needed = half.bound and pairs_to_settle(half.tally, half.bound, error=record.rule.certify_error)
    if not needed:
        return None
    goes_on = half.decision is None and record.resample != "halves"
    return max(int(needed), goes_on * (sum(half.tally.values()) + 1))


def _units_for(record: ScopedRecord, pairs: int) -> int:
    return pairs * (2 * (record.n or 0) + (record.probes or 0))
