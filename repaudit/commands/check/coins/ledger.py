"""The test of each cell, fed with the outcomes of the rounds. Nothing here chooses what to run."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from repaudit.commands.check.coins.cells import SHARES, Cell, mass, whole_cells
from repaudit.commands.check.coins.dealing import cells_by_pair
from repaudit.record.kinds import AuditRecord, CoinsRecord
from repaudit.record.sections import CoinStep
from repaudit.review.outcomes import differing
from repaudit.stats import SequentialTest, betting_interval

_NEVER = 1e-300
"""The error of refuting in a cell's test. It is as good as 0, since a cell can only certify."""
_FEWEST_TO_REFUTE = 165
"""A pair multiplies a gambler's wealth by 65 at most, and 65^165 is below 1 / _NEVER."""


class Ledger:
    """A cell's test is made only once it could have ended, or is asked for.

    It needs the cell's M, which takes milliseconds at a large n, where there are thousands of them.
    """

    def __init__(self, record: CoinsRecord) -> None:
        self.n, self.rho, self._error = record.n, record.rho, record.rule.certify_error
        self._tests: dict[Cell, SequentialTest] = {}
        self._untested: dict[Cell, list[float]] = {}
        easiest = SequentialTest(self.rho, certify_error=self._error, refute_error=_NEVER)
        self._fewest_to_end = min(easiest.fewest_to_certify(), _FEWEST_TO_REFUTE)
        for step, audit in zip(record.coins.steps, record.audits, strict=False):
            self.add(step, audit)

    def add(self, step: CoinStep, audit: AuditRecord) -> None:
        """Give each cell its pairs of a round, but only once that round has had its checks."""
        if not step.pairs or not (audit.finished or audit.out_of_time):
            return
        scores, numbers = differing(audit) / audit.rule.repeats, cells_by_pair(step)[: audit.pairs]
        order = numbers.argsort(kind="stable")
        present, starts = np.unique(numbers[order], return_index=True)
        for number, own in zip(present.tolist(), np.split(scores[order], starts)[1:], strict=True):
            cell = Cell(self.n, number)
            self._untested.setdefault(cell, []).extend(own.tolist())
            if cell in self._tests or len(self._untested[cell]) >= self._fewest_to_end:
                self.test(cell)

    def error(self, cell: Cell) -> float:
        return self._error * SHARES[cell.depth]

    def test(self, cell: Cell) -> SequentialTest:
        if cell not in self._tests:
            errors = {"certify_error": self.error(cell), "refute_error": _NEVER}
            self._tests[cell] = SequentialTest(self.rho / mass(cell), **errors)
        self._tests[cell].add(self._untested.pop(cell, ()))
        return self._tests[cell]

    def pairs(self, cell: Cell) -> int:
        return self._tests[cell].pairs if cell in self._tests else len(self._untested.get(cell, ()))

    def rate(self, cell: Cell) -> float:
        total = (
            self._tests[cell].total
            if cell in self._tests
            else math.fsum(self._untested.get(cell, ()))
        )
        return total / max(1, self.pairs(cell))

    def is_certified(self, cell: Cell) -> bool:
        return cell in self._tests and self._tests[cell].decision == "certified"

    def cover(self) -> list[Cell]:
        """The cells that cover [0, 1], in order. One that was split is replaced by its halves."""
        return list(self._leaves(whole_cells(self.n)))

    def _leaves(self, cells: Iterable[Cell]) -> Iterator[Cell]:
        for cell in cells:
            is_split = not self.is_certified(cell) and any(map(self.pairs, cell.halves))
            yield from self._leaves(cell.halves) if is_split else [cell]

    def highest_bound(self, cells: Sequence[Cell]) -> float:
        return max(map(self.bound, cells)) if all(map(self.pairs, cells)) else 1.0

    def bound(self, cell: Cell) -> float:
        """An upper confidence bound on rho(p) for each p in the cell."""
        if not self.pairs(cell):
            return 1.0
        test, error = self.test(cell), self.error(cell)
        _, high = betting_interval(test.tally, low_error=error, high_error=error)
        return min(mass(cell) * high, self.rho if self.is_certified(cell) else 1.0)
