"""What must hold of the measured churn, and of the rounds of a comparison."""

import math
from collections.abc import Iterator

from repaudit.engine.scoring.means import SHARE, approximate_mean
from repaudit.record.kinds import AuditRecord
from repaudit.record.parts import Spread
from repaudit.review.figures import agree
from repaudit.review.outcomes import differing


def churn_rules(audit: AuditRecord) -> Iterator[tuple[bool, str]]:
    """Conditions, each with what to say if it does not hold."""
    if audit.spread is not None and (audit.spread.tally or audit.spread.approximate):
        yield from _tally_rules(audit, audit.spread)
    if audit.loss_interval is not None:
        low, high = audit.loss_interval
        yield (
            audit.loss is not None and low <= audit.loss <= high,
            "`loss_interval` is not around `loss`.",
        )
    if audit.changes is not None:
        rows = audit.changes.rows
        is_possible = all(0 < row.flips <= row.probed <= audit.pairs for row in rows)
        yield is_possible and audit.verdict != "invalid", "`changes` cannot be those of its pairs."
    yield from _round_rules(audit)


def _tally_rules(audit: AuditRecord, spread: Spread) -> Iterator[tuple[bool, str]]:
    tally = spread.tally
    is_whole = all(0 <= churn <= 1 and times > 0 for churn, times in tally.items())
    if not (tally and is_whole and sum(tally.values()) == spread.pairs):
        yield False, "`spread.tally` does not count its pairs."
        return
    due, stated = approximate_mean(tally, audit, SHARE), spread.approximate
    is_mean = agree([stated and stated.estimate, spread.value.estimate], [due.estimate] * 2)
    if stated is not None and not audit._is_older:  # Reports work an older interval out again.
        is_mean &= agree([stated.low, stated.high], [due.low, due.high])
    yield is_mean, "The mean churn is not that of `spread.tally`."
    if audit.churn is not None and audit.rule.repeats == 1:
        above = sum(times for churn, times in tally.items() if churn > audit.churn)
        is_counted = above == differing(audit)[: spread.pairs].sum()
        yield is_counted, "The pairs that differ are not those whose churn is above `churn`."


def _round_rules(audit: AuditRecord) -> Iterator[tuple[bool, str]]:
    retraining = audit.retraining
    due = audit.pairs if retraining and audit.verdict != "invalid" else 0
    yield len(audit.rounds) == due, f"It should hold {due:,} `rounds`."
    if retraining is None:
        return
    yield not audit._bounds, "Only independent samples with one r can decide a claim."
    kinds = len(retraining.vary)
    is_known = 0 < kinds == len(set(retraining.vary)) and 0 < (retraining.replace or 0.5) < 1
    yield is_known, "`retraining` has a value that no comparison could give it."
    if not all(len(each.change) == len(each.differing) == kinds for each in audit.rounds):
        yield False, "Its `rounds` do not go with `retraining`."
    elif due and due == len(audit.rounds) and (kinds == 1 or retraining.vary[0] == "data"):
        total = math.fsum(each.differing[0] for each in audit.rounds if each.differing)
        yield agree(total, audit.disagreements), "Its `rounds` do not have its outcomes."
    losses = [each.loss for each in audit.rounds if each.loss is not None]
    if losses and len(losses) == due and audit.loss is not None:
        yield agree(math.fsum(losses) / due, audit.loss), "Its `rounds` do not have its loss."
