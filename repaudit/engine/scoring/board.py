"""All the claims of one audit, decided on the same pairs."""

from collections.abc import Sequence

from repaudit.engine.scoring.claims import Scores, claims_of, together
from repaudit.engine.scoring.verdict import conclude, joint_decision
from repaudit.record.kinds import AuditRecord
from repaudit.record.parts import Evidence, pack_outcomes, unpack_outcomes
from repaudit.record.progress import OutputCounts, PairOutcome
from repaudit.stats import pairs_to_settle


def stored_counts(record: AuditRecord, column: str) -> bytes:
    """One claim's count for each pair."""
    if column == "differing":
        largest = claims_of(record, record.rule)[0].out_of
        return unpack_outcomes(record.evidence.outcomes, record.pairs, largest).tobytes()
    return bytes(getattr(record.evidence, column))


class Scoreboard:
    """The scores of each claim. It starts from a record's outcomes, up to the one that decides."""

    def __init__(self, record: AuditRecord, seen: OutputCounts | None = None) -> None:
        self._rule = rule = record.rule
        self.scores = [claim.scores(rule) for claim in claims_of(record, rule, seen)]
        self.disagreement = self.scores[0]
        self.inaccuracy = self.scores[-1] if record.accuracy else None
        self._tested = [each for each in self.scores if each.test is not None]
        self._take([stored_counts(record, each.claim.column) for each in self.scores])

    @property
    def pairs(self) -> int:
        return len(self.disagreement.counts)

    @property
    def decision(self) -> str | None:
        """The joint decision of the sequential tests. Each stays decided while the others go on."""
        return together([each.decision for each in self._tested])

    def certifies(self, record: AuditRecord) -> bool:
        """Whether the pairs decide for the claims, whatever the checks come to."""
        return joint_decision([each.standing(record) for each in self.scores]) == "certified"

    def add(self, outcomes: Sequence[PairOutcome]) -> int:
        """Take outcomes up to the one that decides, and return how many that is."""
        before = self.pairs
        while self.decision is None and (left := outcomes[self.pairs - before :]):
            if self.disagreement.claim.is_a_list:  # Its count learns, so it must see no more.
                left = left[: max(1, min(self.fewest_to_decide()))]
            self._take([list(map(each.claim.count, left)) for each in self.scores])
        return self.pairs - before

    def _take(self, columns: Sequence[Sequence[int]]) -> None:
        for scores, counts in zip(self.scores, columns, strict=True):
            scores.offer(counts)
        tests, taken = [each.test for each in self._tested if each.test], len(columns[0])
        if decision := together([test.decision for test in tests]):
            ends = [test.pairs for test in tests if test.decision == decision]
            taken = (min(ends) if decision == "refuted" else max(ends)) - self.pairs
        for scores, counts in zip(self.scores, columns, strict=True):
            scores.keep(counts[:taken])

    def _open(self) -> list[Scores]:
        return [each for each in self._tested if each.decision is None]

    def fewest_to_decide(self) -> tuple[int, int]:
        """The fewest further pairs that could certify, and that could refute."""
        left, tests = self._rule.budget - self.pairs, [s.test for s in self._open() if s.test]
        if not tests:
            return left, left
        to_certify = max(test.fewest_to_certify() for test in tests)
        return min(left, to_certify), min(test.fewest_to_refute() for test in tests)

    def differences_to_refute(self) -> int | None:
        """The fewest further pairs that must differ to refute rho, while that is open."""
        test = None if self.disagreement.claim.is_a_list else self.disagreement.test
        return test.fewest_to_refute() if test and test.decision is None else None

    def expected_pairs(self) -> int:
        """About how many pairs there will be in all."""
        budget, error = self._rule.budget, self._rule.certify_error
        ends = [
            pairs_to_settle(s.tally, b, error=error) for s in self._open() if (b := s.claim.bound)
        ]
        return min(budget, max(self.pairs + 1, *(end or budget for end in ends or [None])))

    def evidence(self, digest: str) -> Evidence:
        columns = {each.claim.column: bytes(each.counts) for each in self.scores}
        outcomes = pack_outcomes(columns.pop("differing"), self.disagreement.claim.out_of)
        return Evidence(outcomes=outcomes, digest=digest, **columns)

    def conclude(self, record: AuditRecord) -> AuditRecord:
        """Fill in the record's verdict and figures."""
        return conclude(record, [each.standing(record) for each in self.scores])
