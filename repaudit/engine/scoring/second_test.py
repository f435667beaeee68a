"""The rule of a second test: the claims tried again, on samples that a check has changed."""

from collections.abc import Sequence

from msgspec import structs

from repaudit.engine.scoring.claims import Claim, claims_of, together
from repaudit.record.parts import Rule, SecondPairs, usual_budget
from repaudit.record.progress import OutputCounts, PairOutcome
from repaudit.record.result import Result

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
        rule = structs.replace(
            rule, sequential=True, refute_error=min(_FALSE_ALARM, rule.refute_error)
        )
        looser = min(2 * bound, bound + _LOOSER_BY_AT_MOST, (1 + bound) / 2)
        self.scores, self._loose = claim.scores(rule), claim._replace(bound=looser).scores(rule)
        self._bound = bound
        self.decision: str | None = None

    def add(self, count: int) -> None:
        for each in (self.scores, self._loose):
            each.offer([count])
            each.keep([count])
        is_within = self.scores.total <= self._bound * len(self.scores.counts)
        if self.decision is None and self.scores.decision == "refuted":
            self.decision = "refuted"
        elif self.decision is None and self._loose.decision == "certified" and is_within:
            self.decision = "certified"

    def fewest_to_pass(self) -> int:
        test = self._loose.test
        return test.fewest_to_certify() if test and test.decision is None else 1


class SecondTest:
    """All the claims of an audit, on the same pairs. It goes on from those in `so_far`.

    For a list, `seen` has the outputs of those pairs. The test finds a list of its own.
    """

    def __init__(
        self,
        record: Result,
        rule: Rule,
        so_far: SecondPairs | None = None,
        seen: OutputCounts | None = None,
    ) -> None:
        self._record, claims = record, claims_of(record, rule, seen)
        self._trials = [_Retrial(each, each.bound, rule) for each in claims if each.bound]
        # An audit of a fixed number of pairs cannot be resumed, so it is allowed the usual budget.
        # So is one whose budget is the blocks of a table, which these pairs do not use up.
        usual = 0 if rule.sequential and record.table is None else usual_budget(record._bounds)
        self.budget, self.pairs = max(rule.budget, usual), 0
        if so_far is not None:
            columns = [getattr(so_far, trial.scores.claim.column) for trial in self._trials]
            for counts in zip(*columns, strict=False):
                self._take(counts)

    @property
    def decision(self) -> str | None:
        """`certified`, `refuted`, or None while it is open."""
        return together([trial.decision for trial in self._trials])

    @property
    def is_over(self) -> bool:
        return self.decision is not None or self.pairs >= self.budget

    def fewest_to_pass(self) -> int:
        return max(trial.fewest_to_pass() for trial in self._trials)

    def add(self, outcome: PairOutcome) -> None:
        self._take([trial.scores.claim.count(outcome) for trial in self._trials])

    def _take(self, counts: Sequence[int]) -> None:
        if self.decision is None:
            self.pairs += 1
            for trial, count in zip(self._trials, counts, strict=True):
                trial.add(count)

    @property
    def stored(self) -> SecondPairs:
        every = [trial.scores for trial in self._trials]
        return SecondPairs(**{each.claim.column: bytes(each.counts) for each in every})

    def __str__(self) -> str:
        """What was seen, for a finding. Of two claims, it speaks of the one that failed."""
        scores = self._trials[-1 if self._trials[-1].decision == "refuted" else 0].scores
        runs = f"{2 * scores.total:,.0f} of {2 * self.pairs:,} runs"
        if scores.claim.is_a_list:
            return f"{runs} fell outside the best list"
        if scores.claim.column == "differing" or (claim := self._record.accuracy) is None:
            return f"{scores.total:,.0f} of {self.pairs:,} pairs differed"
        if claim.within is None:
            return f"{runs} had a loss above eps"
        mean = claim._as_figure(scores.total / self.pairs)
        less = ", less its bound," if claim.by_instance else ""
        return f"the mean loss of {2 * self.pairs:,} runs{less} was {mean:.3g}"
