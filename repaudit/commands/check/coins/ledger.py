"""The test of each cell, fed with the outcomes of the rounds. Nothing here chooses what to run.

A pair counts in each cell near its t, with a weight of at most 1. In a record whose cells share no
pairs, it counts in one cell with the weight 1, and a cell may have been replaced by its halves.
"""

import functools
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from repaudit.commands.check.coins import cells
from repaudit.commands.check.coins.cells import DEPTH, Cell
from repaudit.commands.check.coins.dealing import cells_by_pair, ones_of, spans_of
from repaudit.record.kinds import AuditRecord, CoinsRecord
from repaudit.record.sections import CoinStep
from repaudit.review.outcomes import differing
from repaudit.stats import SequentialTest, betting_interval
from repaudit.stats.wealth import BELOW, Floats, log_total

_ALLOWANCE = 1e-3
"""The share added to M. A choice: half pays for the t at which a cell takes no weight, since they
are too far from it, and half for the rounding of sums."""
SHARED_MASS = (1 + 2 ** -(DEPTH + 1)) * (1 + _ALLOWANCE)
"""M, for any cell that shares pairs. It is at least the sum of the cell's envelope."""
_SHARES = (0.8, 0.1, 0.05, 0.05)
"""Where cells share no pairs, a cell's share of the error, by its depth. Stored records fix it."""


@dataclass
class _Test:
    """The bets of one cell, after the first `rounds` of the rounds that counted in it."""

    log_wealth: Floats = field(default_factory=lambda: BELOW.log_shares)
    rounds: int = 0
    weight: float = 0.0
    differing: float = 0.0
    certified: bool = False


class Ledger:
    """A cell's sums wait until they are asked for, since a large n has 100,000 cells."""

    def __init__(self, record: CoinsRecord) -> None:
        self.n, self.rho, self._error = record.n, record.rho, record.rule.certify_error
        self._shared = record.coins.shared
        # For each pair of every round: its score, and if cells share it, its t and E(t)'s log fit.
        self._scores = self._ones = self._best_fits = np.zeros(0)
        self._counted: dict[Cell, list[NDArray[np.intp]]] = defaultdict(list)
        self._tests: dict[Cell, _Test] = defaultdict(_Test)
        easiest = SequentialTest(self.rho, certify_error=self._error, refute_error=self._error)
        self.fewest_to_certify = easiest.fewest_to_certify()
        for step, audit in zip(record.coins.steps, record.audits, strict=False):
            self.add(step, audit)

    def add(self, step: CoinStep, audit: AuditRecord) -> None:
        """Count the pairs of a round, but only once that round has had its checks."""
        if step.p is None and (audit.finished or audit.out_of_time):
            self.count(step, audit.seed, differing(audit) / audit.rule.repeats)

    def count(self, step: CoinStep, seed: int | str, scores: Floats) -> None:
        """Note, for each cell of a round, which of its pairs count there."""
        if self._shared:
            spans = spans_of(self.n, step)
            keys = ones_of(self.n, spans, seed, len(scores))
            self._ones = np.append(self._ones, keys)
            self._best_fits = np.append(self._best_fits, cells.best_log_fit(self.n, spans, keys))
            own = [Cell(self.n, k) for first, last in step.cells for k in range(first, last + 1)]
            lows, highs = np.array([cell.span for cell in own]).T
            firsts, lasts = cells.likely_ones(self.n, lows, highs, self.rho * _ALLOWANCE / 2)
        else:
            keys = cells_by_pair(step)[: len(scores)].astype(float)
            own = [Cell(self.n, number) for number in step.pairs]
            firsts = lasts = np.array(list(step.pairs))
        order = keys.argsort()
        starts, stops = keys[order].searchsorted(firsts), keys[order].searchsorted(lasts, "right")
        pairs = len(self._scores) + order
        for k in np.flatnonzero(starts < stops).tolist():
            self._counted[own[k]].append(pairs[starts[k] : stops[k]])
        self._scores = np.append(self._scores, scores)

    def weighed(self, cell: Cell, since: int = 0) -> tuple[Floats, Floats]:
        """The weight and the score of each pair that counts in a cell, in the order of the runs."""
        pairs = np.sort(np.concatenate(self._counted[cell][since:]))
        if not self._shared:
            return np.ones(len(pairs)), self._scores[pairs]
        shortfall = cells.log_fit(self.n, *cell.span, self._ones[pairs]) - self._best_fits[pairs]
        return np.exp(np.minimum(shortfall, 0)), self._scores[pairs]

    def test(self, cell: Cell) -> _Test:
        """The cell's bets, brought up to date. They stop at the first pair that certifies it."""
        test, rounds = self._tests[cell], len(self._counted[cell])
        if test.rounds < rounds and not test.certified:
            weights, scores = self.weighed(cell, since=test.rounds)
            gains = BELOW.log_factors(scores, self.limit(cell), weights)
            path = test.log_wealth + gains.cumsum(axis=0)
            # The ceiling prevents overflow, and is far above the goal.
            test.certified = np.exp(np.minimum(path, 700)).sum(axis=1).max() >= 1 / self.error(cell)
            test.log_wealth, test.rounds = path[-1].copy(), rounds
            test.weight += weights.sum()
            test.differing += float(weights @ scores)
        return test

    def mass(self, cell: Cell) -> float:
        return SHARED_MASS if self._shared else _own_mass(cell)

    def limit(self, cell: Cell) -> float:
        """m: no number of pairs certifies a cell whose rate is this or more."""
        return self.rho / self.mass(cell)

    def error(self, cell: Cell) -> float:
        return self._error if self._shared else self._error * _SHARES[cell.depth]

    def rate(self, cell: Cell) -> float:
        """The weighted share of its pairs that differ."""
        test = self.test(cell)
        return float(test.differing / test.weight) if test.weight else 0.0

    def is_certified(self, cell: Cell) -> bool:
        has_enough = sum(map(len, self._counted[cell])) >= self.fewest_to_certify
        return has_enough and bool(self.test(cell).certified)

    def cover(self) -> list[Cell]:
        """The cells that cover [0, 1], in order."""
        if self._shared:
            return [Cell(self.n, number) for number in cells.numbers_at(self.n, DEPTH)]
        return [leaf for whole in cells.numbers_at(self.n, 0) for leaf in self._leaves(whole)]

    def _leaves(self, number: int) -> Iterator[Cell]:
        """A cell, or else what covers its halves, if they got pairs and it was left open."""
        cell, halves = Cell(self.n, number), (2 * number, 2 * number + 1)
        if self.is_certified(cell) or not any(self._counted[Cell(self.n, k)] for k in halves):
            yield cell
        else:
            yield from (leaf for half in halves for leaf in self._leaves(half))

    def open_cells(self) -> list[Cell]:
        return [cell for cell in self.cover() if not self.is_certified(cell)]

    def highest_bound(self, among: list[Cell]) -> float:
        """An upper confidence bound on rho(p) for every p in these cells."""
        if not all(self._counted[cell] for cell in among):
            return 1.0
        highest = 0.0
        for cell in sorted(among, key=self.rate, reverse=True):
            highest = self._bound(cell, at_least=highest)
        return highest

    def _bound(self, cell: Cell, at_least: float) -> float:
        """The bound of one cell. Few cells need a search, given that of the others so far."""
        if self._shared and self.is_certified(cell):
            return max(at_least, self.rho)
        (weights, scores), mass, error = self.weighed(cell), self.mass(cell), self.error(cell)
        if not self._shared:
            # Stored records give the bound at the pair where the cell was certified, or hopeless.
            test = SequentialTest(self.limit(cell), certify_error=error, refute_error=1e-300)
            test.add(scores.tolist())
            high = mass * betting_interval(test.tally, low_error=error, high_error=error)[1]
            return max(at_least, min(high, self.rho if self.is_certified(cell) else 1.0))

        def surplus(rho: float) -> float:
            gains = BELOW.log_factors(scores, rho / mass, weights).sum(axis=0)
            return log_total(BELOW.log_shares + gains) + math.log(error)

        from scipy.optimize import brentq  # Slow to import, and a certificate does not need it.

        if surplus(least := max(at_least, self.rho)) >= 0:
            return least
        return float(brentq(surplus, least, 1.0)) if surplus(1.0) > 0 else 1.0


@functools.cache
def _own_mass(cell: Cell) -> float:
    """M, for a cell with pairs of its own: the sum of its envelope, and a little for rounding."""
    return float(cells.envelope(cell.n, (cell.span,))[1].sum()) * (1 + 1e-6)
