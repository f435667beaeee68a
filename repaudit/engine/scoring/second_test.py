"""The rule of a second test: the claims tried again, on samples that a check has changed."""

from collections.abc import Sequence

from repaudit.engine.scoring.claims import Claim, disagreement, inaccuracy, together
from repaudit.record.parts import Rule, SecondPairs, usual_budget
from repaudit.record.progress import PairOutcome
from repaudit.record.result import Result
from repaudit.stats import SequentialTest

# The chance at most that a second test accuses a claim which holds on its samples too. A choice:
# far below an audit's own error, at the price of more pairs before a failure shows.
_FALSE_ALARM = 1e-4
# A second test looks for a gross failure, so it passes on twice the claim, which takes half the
# pairs or less. This caps the difference for large claims, and is a choice.
_LOOSER_BY_AT_MOST = 0.1


class _Retrial:
    """The second test of one claim.

    It fails once the claim is refuted. It passes once a looser bound is certified while its own
    mean is within the claim.
    """

    def __init__(self, claim: Claim, bound: float, rule: Rule) -> None:
        self.claim, self._bound, self.counts = claim, bound, bytearray()
        errors = {
            "certify_error": rule.certify_error,
            "refute_error": min(_FALSE_ALARM, rule.refute_error),
        }
        looser = min(2 * bound, bound + _LOOSER_BY_AT_MOST, (1 + bound) / 2)
        self._strict = SequentialTest(bound, **errors)
        self._loose = SequentialTest(looser, **errors)
        self.decision: str | None = None
        self.total = 0.0

    def add(self, count: int) -> None:
        self.counts.append(count)
        self.total += (score := count / self.claim.out_of)
        if self.decision is not None:
            return
        for test in (self._strict, self._loose):
            if test.decision is None:
                test.add([score])
        if self._strict.decision == "refuted":
            self.decision = "refuted"
        elif self._loose.decision == "certified" and self.total <= self._bound * len(self.counts):
            self.decision = "certified"

    def fewest_to_pass(self) -> int:
        return self._loose.fewest_to_certify() if self._loose.decision is None else 1


class SecondTest:
    """All the claims of an audit, on the same pairs. It goes on from those in `so_far`."""

    def __init__(self, record: Result, rule: Rule, so_far: SecondPairs | None = None) -> None:
        claims = disagreement(record.rho, rule), inaccuracy(record._delta, rule)
        self._trials = [_Retrial(c, c.bound, rule) if c.bound else None for c in claims]
        self._made = [trial for trial in self._trials if trial]
        # An audit of a fixed number of pairs cannot be resumed, so it is allowed the usual budget.
        # So is one whose budget is the blocks of a table, which these pairs do not use up.
        usual = 0 if rule.sequential and record.table is None else usual_budget(record._bounds)
        self.budget, self.pairs = max(rule.budget, usual), 0
        if so_far is not None:
            stored = zip(self._trials, (so_far.differing, so_far.misses), strict=True)
            for counts in zip(*(column for trial, column in stored if trial), strict=False):
                self._take(counts)

    @property
    def decision(self) -> str | None:
        """`certified`, `refuted`, or None while it is open."""
        return together([trial.decision for trial in self._made])

    @property
    def is_over(self) -> bool:
        return self.decision is not None or self.pairs >= self.budget

    def fewest_to_pass(self) -> int:
        return max(trial.fewest_to_pass() for trial in self._made)

    def add(self, outcome: PairOutcome) -> None:
        self._take([trial.claim.count(outcome) for trial in self._made])

    def _take(self, counts: Sequence[int]) -> None:
        if self.decision is None:
            self.pairs += 1
            for trial, count in zip(self._made, counts, strict=True):
                trial.add(count)

    @property
    def stored(self) -> SecondPairs:
        differing, misses = (bytes(trial.counts) if trial else b"" for trial in self._trials)
        return SecondPairs(differing=differing, misses=misses)

    def __str__(self) -> str:
        """What was seen, for a finding."""
        of_rho, of_accuracy = self._trials
        if of_accuracy and (not of_rho or of_accuracy.decision == "refuted"):
            return f"{2 * of_accuracy.total:,.0f} of {2 * self.pairs:,} runs had a loss above eps"
        return f"{self._made[0].total:,.0f} of {self.pairs:,} pairs differed"
