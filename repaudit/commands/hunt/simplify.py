"""Making a suspect distribution easy to read. It is confirmed afterwards, on fresh pairs."""

from contextlib import suppress
from functools import partial
from typing import Any

from repaudit.commands.hunt.measuring import BudgetSpent, Candidate
from repaudit.commands.hunt.search import CONVINCING, Searcher
from repaudit.commands.hunt.spaces import Case
from repaudit.commands.hunt.vectors import Vectors

_MOST_SHRINKS = 60  # Values to take from Hypothesis. A choice: each may cost a few dozen pairs.


def simplified(searcher: Searcher, suspect: Candidate) -> Candidate:
    """The simplest candidate that is about as bad as this one, within the measurer's limit."""
    simplifier = _Simplifier(searcher, suspect)
    with suppress(BudgetSpent):
        simplifier.shrink()
        simplifier.round()
    return simplifier.best


class _Simplifier:
    def __init__(self, searcher: Searcher, suspect: Candidate) -> None:
        self._searcher, self.best = searcher, suspect
        # A simpler case must keep half of the excess over the bound, counted up to four bounds.
        self._least_rate = (min(suspect.rate, 4 * searcher.bound, 1.0) + searcher.bound) / 2
        self._most_pairs = 2 * suspect.pairs + 6 * searcher.batch

    def round(self) -> None:
        for name, space in self._searcher.family.spaces.items():
            value, accepts = self.best.case[name], partial(self._accepts_value, name)
            if isinstance(space, Vectors):
                space.simplify(value, accepts)
            else:
                any(map(accepts, space.simpler(value)))

    def _accepts_value(self, name: str, value: Any) -> bool:
        return self._accepts({name: value})

    def shrink(self) -> None:
        """Let Hypothesis shrink the values that came from strategies.

        It shrinks only a failure of its own run. So that run is repeated up to the suspect's
        values, which are then reported as bad.
        """
        proposer = self._searcher.proposer
        origin = self._searcher.origins.get(repr({k: self.best.case[k] for k in proposer.names}))
        if origin is None:
            return
        seed, scores = origin
        with proposer.running(seed):
            for score in scores:
                proposer.reply(score)
            values = proposer.reply(1.0, is_bad=True)
            for _ in range(_MOST_SHRINKS):
                values = values and proposer.reply(0.0, is_bad=self._accepts(values))

    def _accepts(self, changes: Case) -> bool:
        """Run pairs until the changed case disagrees too rarely, or is convincing by itself."""
        searcher = self._searcher
        candidate = searcher.candidate(self.best.case | changes)
        if candidate is self.best:
            return True
        if candidate in searcher.confirmed:
            return False
        while candidate.pairs < 4 * searcher.batch or candidate.evidence < CONVINCING:
            # Allow one disagreement less, or an unlucky start would reject too many.
            if (
                candidate.failing + 1 < self._least_rate * candidate.pairs
                or candidate.pairs >= self._most_pairs
            ):
                return False
            searcher.measurer.measure([(candidate, max(2 * searcher.batch, candidate.pairs // 2))])
        if candidate.rate >= self._least_rate:
            self.best = candidate
        return self.best is candidate
