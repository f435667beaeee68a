"""A claim is a score in [0, 1] for each pair, and a bound on the mean of that score.

Audits, second tests, `verify` and the charts all take their claims from `claims_of`.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import NamedTuple

from repaudit.engine.pairs.run import REPEATS_WITH_LOSS
from repaudit.engine.scoring.lists import BASE, LARGEST_COUNT, Leaders, ListTest
from repaudit.record.parts import MEAN_STEPS, Accuracy, Method, Rule
from repaudit.record.progress import OutputCounts, PairOutcome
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
    is_a_list: bool = False
    """Its count holds the two scores that `lists` describes, and `out_of` is the largest count."""

    def scores(self, rule: Rule) -> "Scores":
        return _ListScores(self, rule) if self.is_a_list else Scores(self, rule)


def claims_of(record: Result, rule: Rule, seen: OutputCounts | None = None) -> list[Claim]:
    """Replicability, and then accuracy if the record asks about it. A list goes on from `seen`."""
    claims = [Claim("differing", attrgetter("differing"), rule.repeats, record.rho)]
    if record.list_size is not None:
        leaders = Leaders(record.list_size, seen or OutputCounts())
        claims = [Claim("differing", leaders.count, LARGEST_COUNT, record.rho, is_a_list=True)]
    return claims if record.accuracy is None else [*claims, inaccuracy(record.accuracy, rule)]


def inaccuracy(claim: Accuracy, rule: Rule) -> Claim:
    """The share of losses above eps, or their mean. A pair is one trial, as its runs share r."""
    out_of = MEAN_STEPS if claim.within else 2 * min(rule.repeats, REPEATS_WITH_LOSS)
    return Claim("misses", attrgetter("missed"), out_of, claim._bound)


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
        self.test = self._new_test(claim.bound) if rule.sequential and claim.bound else None
        self._times: Counter[int] = Counter()

    def _new_test(self, bound: float) -> SequentialTest | ListTest:
        return start_test(bound, self._rule)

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
        if isinstance(self.test, ListTest):
            self.test.add(counts)
        elif self.test is not None and self.test.decision is None:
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
        return self._ends(is_fixed=method == "clopper-pearson")

    def _ends(self, *, is_fixed: bool) -> tuple[float, float]:
        return self._ends_of(self.tally, is_binomial=is_fixed and self.claim.out_of == 1)

    def _ends_of(self, tally: Tally, *, is_binomial: bool) -> tuple[float, float]:
        errors = {"low_error": self._rule.refute_error, "high_error": self._rule.certify_error}
        if is_binomial:
            return clopper_pearson(tally.get(1.0, 0), sum(tally.values()), **errors)
        return betting_interval(tally, rho=self.claim.bound, **errors)


class _ListScores(Scores):
    """The scores of a list. Each run is a trial, and misses if it is not among the commonest."""

    def _new_test(self, bound: float) -> ListTest:
        return ListTest(bound, self._rule)

    @property
    def tally(self) -> dict[float, int]:
        tally = Counter[float]()
        for count, times in sorted(self._times.items()):
            tally[count % BASE / 2] += times
        return dict(tally)

    def _ends(self, *, is_fixed: bool) -> tuple[float, float]:
        def given(outside: int) -> tuple[float, float]:
            tally = {0.0: 2 * len(self.counts) - outside, 1.0: outside}
            return self._ends_of(tally, is_binomial=is_fixed)

        of_earlier_lists = sum(count // BASE * times for count, times in self._times.items())
        return given(round(2 * self.total))[0], given(of_earlier_lists)[1]
