"""A claim is a score in [0, 1] for each pair, and a bound on the mean of that score."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

from repaudit.engine.pairs.run import REPEATS_WITH_LOSS
from repaudit.record.parts import Rule
from repaudit.record.progress import PairOutcome
from repaudit.stats import SequentialTest, Tally


@dataclass(frozen=True)
class Claim:
    count: Callable[[PairOutcome], int]
    """A pair's score is `count(outcome) / out_of`, so that a record can store it exactly."""
    out_of: int
    bound: float | None
    """None where the mean is only estimated."""


class Standing(NamedTuple):
    """A claim's scores so far, and the decision of its sequential test if it has one."""

    tally: Tally
    decision: str | None


def disagreement(rho: float | None, rule: Rule) -> Claim:
    """The share of the values of r at which a pair's two outputs differ is at most rho."""
    return Claim(attrgetter("differing"), rule.repeats, rho)


def inaccuracy(delta: float | None, rule: Rule) -> Claim:
    """The share of losses above eps is at most delta. A pair is one trial, as its runs share r."""
    return Claim(attrgetter("missed"), 2 * min(rule.repeats, REPEATS_WITH_LOSS), delta)


def together(decisions: Sequence[str | None]) -> str | None:
    """Claims are refuted together as soon as one is, and certified once all are."""
    if "refuted" in decisions:
        return "refuted"
    return "certified" if set(decisions) == {"certified"} else None


def start_test(bound: float, rule: Rule) -> SequentialTest:
    return SequentialTest(bound, certify_error=rule.certify_error, refute_error=rule.refute_error)


class Scores:
    """The scores of one claim so far, in pair order, and what they have decided."""

    def __init__(self, claim: Claim, rule: Rule) -> None:
        self.claim, self.counts = claim, bytearray()
        self.test = start_test(claim.bound, rule) if rule.sequential and claim.bound else None
        self._times: Counter[int] = Counter()

    @property
    def tally(self) -> dict[float, int]:
        return {k / self.claim.out_of: times for k, times in sorted(self._times.items())}

    @property
    def decision(self) -> str | None:
        """The test's decision. None if another claim ended the audit before the deciding pair."""
        test = self.test
        return test.decision if test is not None and test.pairs <= len(self.counts) else None

    @property
    def standing(self) -> Standing:
        return Standing(self.tally, self.decision)

    def total_of_first(self, pairs: int) -> float:
        return sum(self.counts[:pairs]) / self.claim.out_of

    def offer(self, counts: Sequence[int]) -> None:
        """Show the next pairs to the test, which stops at the one that decides."""
        if self.test is not None and self.test.decision is None:
            self.test.add([k / self.claim.out_of for k in counts])

    def keep(self, counts: Sequence[int]) -> None:
        self.counts.extend(counts)
        self._times.update(counts)
