"""A claim is a score in [0, 1] for each pair, and a bound on the mean of that score.

Audits, second tests, `verify` and the charts all take their claims from `claims_of`.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import NamedTuple

from repaudit.engine.pairs.run import REPEATS_WITH_LOSS
from repaudit.record.parts import Method, Rule
from repaudit.record.progress import PairOutcome
from repaudit.record.result import Result
from repaudit.stats import SequentialTest, Tally, betting_interval, clopper_pearson


class Claim(NamedTuple):
    column: str
    """The name under which a record stores its counts, in `Evidence` and in `SecondPairs`."""
    count: Callable[[PairOutcome], int]
    """A pair's score is `count(outcome) / out_of`, so that a record can store it exactly."""
    out_of: int
    bound: float | None
    """None where the mean is only estimated."""


def claims_of(record: Result, rule: Rule) -> list[Claim]:
    """Replicability, and then accuracy if the record asks about it."""
    claims = [Claim("differing", attrgetter("differing"), rule.repeats, record.rho)]
    if record.accuracy is not None:
        claims.append(inaccuracy(record._delta, rule))
    return claims


def inaccuracy(delta: float | None, rule: Rule) -> Claim:
    """The share of losses above eps is at most delta. A pair is one trial, as its runs share r."""
    return Claim("misses", attrgetter("missed"), 2 * min(rule.repeats, REPEATS_WITH_LOSS), delta)


def together(decisions: Sequence[str | None]) -> str | None:
    """Claims are refuted together as soon as one is, and certified once all are."""
    if "refuted" in decisions:
        return "refuted"
    return "certified" if set(decisions) == {"certified"} else None


def start_test(bound: float, rule: Rule) -> SequentialTest:
    return SequentialTest(bound, certify_error=rule.certify_error, refute_error=rule.refute_error)


def method_of(record: Result, rule: Rule) -> Method | None:
    if record.resample == "halves":
        return None
    if rule.sequential:
        return "sequential"
    # Where the clock chose the number of pairs, only an interval for any stopping time holds.
    return "clopper-pearson" if rule.repeats == 1 and not record.out_of_time else "betting"


class Standing(NamedTuple):
    """What the pairs so far say of one claim."""

    bound: float | None
    tally: Tally
    decision: str | None
    estimate: float | None
    low: float | None
    high: float | None


class Scores:
    """The scores of one claim so far, in pair order, and what they have decided."""

    def __init__(self, claim: Claim, rule: Rule) -> None:
        self.claim, self._rule, self.counts = claim, rule, bytearray()
        self.test = start_test(claim.bound, rule) if rule.sequential and claim.bound else None
        self._times: Counter[int] = Counter()

    @property
    def tally(self) -> dict[float, int]:
        return {k / self.claim.out_of: times for k, times in sorted(self._times.items())}

    @property
    def total(self) -> float:
        return math.fsum(score * times for score, times in self.tally.items())

    @property
    def decision(self) -> str | None:
        """The test's decision. None if another claim ended the audit before the deciding pair."""
        test = self.test
        return test.decision if test is not None and test.pairs <= len(self.counts) else None

    def offer(self, counts: Sequence[int]) -> None:
        """Show the next pairs to the test, which stops at the one that decides."""
        if self.test is not None and self.test.decision is None:
            self.test.add([k / self.claim.out_of for k in counts])

    def keep(self, counts: Sequence[int]) -> None:
        self.counts.extend(counts)
        self._times.update(counts)

    def standing(self, record: Result) -> Standing:
        bound, decision, pairs = self.claim.bound, self.decision, len(self.counts)
        low, high = ends = self._interval(record)
        if bound is not None and low is not None and high is not None:
            if not self._rule.sequential and pairs >= self._rule.budget:
                decision = "certified" if high <= bound else "refuted" if low >= bound else None
            elif decision == "certified" and low >= bound:
                decision = "refuted"  # The further pairs that another claim needed showed it false.
            elif decision == "certified":
                ends = low, min(high, bound)  # It holds at all pairs at once, so also at that one.
        return Standing(bound, self.tally, decision, self.total / pairs if pairs else None, *ends)

    def _interval(self, record: Result) -> tuple[float | None, float | None]:
        rule, pairs, method = self._rule, len(self.counts), method_of(record, self._rule)
        at_any_time = rule.sequential or record.out_of_time
        if method is None or not pairs or not (at_any_time or pairs >= rule.budget):
            return None, None
        errors = {"low_error": rule.refute_error, "high_error": rule.certify_error}
        if method == "clopper-pearson" and self.claim.out_of == 1:
            return clopper_pearson(self._times[1], pairs, **errors)
        return betting_interval(self.tally, rho=self.claim.bound, **errors)
