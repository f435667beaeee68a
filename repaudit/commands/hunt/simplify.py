"""Making a suspect distribution easy to read. It is confirmed afterwards, on fresh pairs."""

from contextlib import closing, suppress

from repaudit.commands.hunt.family import Case, Drawn
from repaudit.commands.hunt.measuring import BudgetSpent, Candidate
from repaudit.commands.hunt.search import CONVINCING, Searcher
from repaudit.commands.hunt.strategies import Feedback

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
        for name, axis in self._searcher.axes.items():
            for value in [] if isinstance(axis, Drawn) else axis.simpler(self.best.case[name]):
                if self._accepts({name: value}):
                    break

    def shrink(self) -> None:
        """Let Hypothesis shrink the values that came from strategies.

        It shrinks only a failure of its own run. So that run is repeated up to the suspect's
        values, which are then reported as bad.
        """
        searcher = self._searcher
        values = {name: self.best.case[name] for name in searcher.drawn}
        origin = searcher.origins.get(repr(values))
        if origin is None:
            return
        with closing(searcher.proposer(origin.seed)) as proposer:
            for reply in [*map(Feedback, origin.scores), Feedback(1.0, is_bad=True)]:
                if proposer.proposal is not None:
                    proposer.reply(reply)
            for _ in range(_MOST_SHRINKS):
                if proposer.proposal is not None:
                    proposer.reply(Feedback(0.0, self._accepts(proposer.proposal)))

    def _accepts(self, changes: Case) -> bool:
        """Run pairs until the changed case disagrees too rarely, or is convincing by itself."""
        searcher = self._searcher
        candidate = searcher.candidate(self.best.case | changes)
        if candidate in searcher.confirmed:
            return False
        while candidate.pairs < 4 * searcher.batch or searcher.evidence(candidate) < CONVINCING:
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
