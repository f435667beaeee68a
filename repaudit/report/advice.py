"""What to do next about a result."""

from repaudit.record.kinds import ScopedRecord
from repaudit.record.parts import ON_PROBES, dealt_pairs
from repaudit.record.result import Result
from repaudit.report import phrases

RESUME = "To go on, add --resume. That needs the record that --json saves."
_ANCHOR = (
    "To change fewer predictions, anchor each fit to the model in production, with "
    "repaudit.estimators.AnchoredEstimator. More rows or a simpler model also help."
)
_SHARED_NOISE = (
    "To make runs agree, round with a shared random shift, as `repaudit calibrate` does. For a "
    "choice or ranking made from scores, use `repaudit calibrate --decide`. A larger n may help."
)
_TO_COUNT_CHURN = (
    "These predictions are numbers, so no churn was counted. If they are a classifier's scores or "
    "logits, have it return their argmax. Otherwise give --tolerance for how far one may move, "
    "and --churn for the share of them that may move further."
)


def for_any(record: Result) -> list[str]:
    """What follows from the state of a record of any kind."""
    if record.verdict == "invalid" or phrases.finding_names(record, "error"):
        return ["First do as the error says, and then run this again."]
    if record.out_of_time and record.resample == "halves" and record.verdict == "inconclusive":
        return ["The time ran out, but more would not help."]
    if record.out_of_time:
        return [f"The time ran out before all the pairs and checks were done. {RESUME}"]
    if record.verdict == "certified" and phrases.finding_names(record, "warning"):
        return ["Before you rely on this certificate, do as the warnings say."]
    spreads = (each.spread for each in (record, *record.audits) if not each.tolerance)
    has_numbers = any(each and each.kind == "rms-distance" for each in spreads)
    return [RESUME] * (not record.finished) + [_TO_COUNT_CHURN] * has_numbers


def to_steady(result: Result, *, has_churn: bool) -> str:
    """How to make runs agree. Anchoring is advised only for a model that predicts."""
    return _ANCHOR if has_churn and result.compare in (*ON_PROBES, "exact") else _SHARED_NOISE


def if_refuted(audit: Result | None) -> list[str]:
    """The remedy for a refuted claim. None is given after an error, which may be its cause."""
    if audit is None or audit.verdict != "refuted" or phrases.finding_names(audit, "error"):
        return []
    if audit.accuracy and audit.accuracy.verdict == "refuted":
        return ["To meet the claim of accuracy, lower the loss. Otherwise claim less."]
    if audit.list_size:
        return ["Claim a longer list, or make the output coarser."]
    return [to_steady(audit, has_churn=audit.compare in ON_PROBES)]


def to_settle(result: ScopedRecord) -> str | None:
    """For an inconclusive audit that ran to its end: roughly how much more it needs."""
    has_ended = result.finished or (result.out_of_time and result.resample == "halves")
    if result.verdict != "inconclusive" or not has_ended or result.guards.replay == "pending":
        return None
    if dealt := dealt_pairs(result.guards):
        how = RESUME if result.method == "sequential" else "Leave out --pairs."
        return f"Try --max-pairs {2 * dealt}. {how}"
    if result._order:
        return "For a limit on churn in time order, use `repaudit compare --limit`."
    needed, rows = result.pairs_needed, result.rows_needed
    if rows is not None and result.table and rows > result.table.units:
        amount = f"{'About' if needed else 'At least'} {phrases.plural(rows, phrases.unit(result))}"
        return f"{amount} would settle it with --resample blocks, or try a smaller n."
    if result.resample in ("halves", "bootstrap"):
        return "The table may be large enough for --resample blocks."
    if needed is not None:
        sequential = result.rule and result.rule.sequential
        flag = f"--max-pairs {2 * needed}" if sequential else "a new audit without --pairs"
        return f"About {needed:,} pairs in all would settle it: try {flag}."
    if result.guards.replay == "impossible":
        return None
    return "An estimate is so near the claim that no likely --max-pairs would settle it. Change n."
