"""Working an audit out again from the outcome of each pair."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from repaudit.engine.scoring.board import Scoreboard, stored_counts
from repaudit.engine.scoring.claims import claims_of
from repaudit.engine.scoring.lists import BASE
from repaudit.engine.scoring.verdict import FIGURES
from repaudit.record.kinds import AuditRecord
from repaudit.record.parts import MEAN_STEPS, pack_outcomes
from repaudit.review.figures import differences

_OF_ACCURACY = [f"accuracy.{name}" for name in ("verdict", "estimate", "low", "high")]


class AuditSoFar(NamedTuple):
    """An audit after its first `pairs` pairs."""

    pairs: int
    estimate: float | None
    low: float | None
    high: float | None


def differing(audit: AuditRecord) -> NDArray[np.uint8]:
    """For each pair, the number of values of r at which its outputs differed, or a list's count."""
    return np.frombuffer(stored_counts(audit, "differing"), np.uint8)


def outcome_problems(audit: AuditRecord) -> Iterator[str]:
    rule, evidence = audit.rule, audit.evidence
    largest = claims_of(audit, rule)[0].out_of
    if len(evidence.outcomes) != (audit.pairs if largest > 1 else (audit.pairs + 7) // 8):
        yield f"`pairs` is {audit.pairs:,}, but the outcomes are those of another number of pairs."
        return
    counts = differing(audit)
    if audit.list_size and ((counts > largest) | (counts % BASE > counts // BASE)).any():
        yield "An outcome is not one that two runs and a list could give."
        return
    if counts.max(initial=0) > largest:
        yield f"An outcome counts more values of r than the {rule.repeats} that score a pair."
        return
    if pack_outcomes(counts.tobytes(), largest) != evidence.outcomes:
        yield "The outcomes hold a disagreement after the last pair."
    if (evidence.digest == "0" * 64) != (audit.pairs == 0):
        yield "The digest of the outputs does not go with the number of pairs."
    if len(evidence.misses) != (0 if audit.accuracy is None else audit.pairs):
        yield "The misses do not go with `accuracy` and the number of pairs."
        return
    if max(evidence.misses, default=0) > claims_of(audit, rule)[-1].out_of:
        yield "A pair counts more misses than it has losses."
        return
    board = Scoreboard(audit)
    decision = board.decision
    if board.pairs < audit.pairs:
        yield f"The rule stops after {board.pairs:,} pairs, {decision}, but the record goes on."
        return
    if audit.pairs > rule.budget:
        yield f"There are {audit.pairs:,} pairs, more than the budget of {rule.budget:,}."
    due = board.conclude(audit)
    if audit.finished and due.verdict != "invalid" and not decision and audit.pairs < rule.budget:
        yield f"It is marked finished after {audit.pairs:,} of {rule.budget:,} pairs, undecided."
    yield from differences(
        audit, due, ("verdict", "method", *FIGURES, *_OF_ACCURACY), "the outcomes give"
    )
    if (audit.reason is None) != (due.reason is None):
        yield "An inconclusive verdict has a `reason`, and no other verdict does."
    if audit.witness and not (counts.any() and audit.witness.pair == (counts > 0).argmax()):
        yield f"The witness, pair {audit.witness.pair:,}, is not the first pair that differs."
    if audit.verdict != "invalid":
        yield from _commonest_problems(audit, counts)
        yield from _mean_problems(audit, board.scores[-1].total)


def _commonest_problems(audit: AuditRecord, counts: NDArray[np.uint8]) -> Iterator[str]:
    runs = [each.runs for each in audit.commonest]
    if (
        runs != sorted(runs, reverse=True)
        or min(runs, default=1) < 1
        or sum(runs) > 2 * audit.pairs
    ):
        yield "`commonest` cannot be the counts of its runs."
    elif (
        audit.list_size and sum(runs[: audit.list_size]) != 2 * audit.pairs - (counts % BASE).sum()
    ):
        yield "The first `list_size` of `commonest` do not hold the runs that the outcomes give."


def _mean_problems(audit: AuditRecord, total: float) -> Iterator[str]:
    """The loss must be the mean of the scores, up to their rounding."""
    claim = audit.accuracy
    if claim and claim.within and audit.pairs and not claim.by_instance:
        # By Hoeffding's bound, rounding at random passes this once in 10^13 audits.
        allowed = min(1, 4 / math.sqrt(audit.pairs)) / MEAN_STEPS
        if audit.loss is None or abs(claim._as_share(audit.loss) - total / audit.pairs) > allowed:
            yield "`loss` is not the mean that the outcomes give."


def history(audit: AuditRecord, steps: int, *, of_accuracy: bool = False) -> list[AuditSoFar]:
    """The estimate and interval that the audit had at evenly spaced pairs, the last included."""
    claim = claims_of(audit, audit.rule)[-1 if of_accuracy else 0]
    scores, counts, found = claim.scores(audit.rule), stored_counts(audit, claim.column), []
    for pairs in np.unique(np.linspace(1, audit.pairs, steps).round().astype(int)).tolist():
        scores.keep(counts[len(scores.counts) : pairs])
        now = scores.standing(audit)
        figures = [now.estimate, now.low, now.high]
        if of_accuracy and audit.accuracy:
            figures = list(map(audit.accuracy._as_figure, figures))
        found.append(AuditSoFar(pairs, *figures))
    return found
