"""The claim that some list of L outputs holds all but a share rho of the runs.

Nobody knows the best list, so each run is scored twice, once for each end of the interval.

- To certify: is it outside the L commonest outputs of the runs before it? No list is missed less
  often than the best, so this score's mean is at least the true share.
- To refute: does it raise the number of runs outside the L commonest of all runs so far? That
  number is never more than the number outside the best list.

So the usual bets stay valid on each side, with no pilot and no correction for the choice of list.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from repaudit.engine.pairs.replay_choice import DIGEST_KEPT
from repaudit.record.parts import Rule
from repaudit.record.progress import OutputCounts, PairOutcome
from repaudit.stats.wealth import ABOVE, BELOW, Floats, Gambler, steps_to_reach

BASE = 3
"""A pair's count is BASE times its first score plus its second. Each is 0, 1 or 2 runs."""
LARGEST_COUNT = 2 * BASE + 2


def key_of(digest: bytes) -> str:
    return digest[:DIGEST_KEPT].hex()


class Leaders:
    """The commonest outputs so far. It goes on from `seen`, and keeps that up to date."""

    def __init__(self, size: int, seen: OutputCounts) -> None:
        self._size, self._runs, self._listed = size, seen.runs, seen.listed
        self._fewest = 0  # No listed output has fewer runs, which spares most searches for one.

    def count(self, outcome: PairOutcome) -> int:
        return self._add(key_of(outcome.first)) + self._add(key_of(outcome.second))

    def _add(self, key: str) -> int:
        runs, listed = self._runs, self._listed
        runs[key] = runs.get(key, 0) + 1
        if key in listed:
            return 0
        if len(listed) == self._size:
            if runs[key] > self._fewest:
                rarest = min(listed, key=lambda each: (runs[each], each))
                self._fewest = runs[rarest]
            if runs[key] <= self._fewest:
                return BASE + 1
            listed.remove(rarest)
        listed.append(key)
        return BASE


class ListTest:
    """What `SequentialTest` is for one score. It takes the counts of pairs."""

    def __init__(self, rho: float, rule: Rule) -> None:
        self.decision: str | None = None
        self.pairs = 0
        self._outside = np.zeros(2)
        self._sides = _Side(BELOW, rho, rule.certify_error), _Side(ABOVE, rho, rule.refute_error)

    def add(self, counts: Sequence[int]) -> None:
        """Take counts in order, up to the first that decides."""
        if not counts or self.decision:
            return
        outside = self._outside[:, None] + np.cumsum(np.divmod(list(counts), BASE), axis=1)
        runs = 2 * (self.pairs + np.arange(1, len(counts) + 1)).astype(float)
        certifies, refutes = map(_Side.is_rich, self._sides, outside, (runs, runs))
        last = int((certifies | refutes).argmax() if (certifies | refutes).any() else len(runs) - 1)
        self.decision = "certified" if certifies[last] else "refuted" if refutes[last] else None
        self.pairs, self._outside = self.pairs + last + 1, outside[:, last]

    def fewest_to_certify(self) -> int:
        return self._sides[0].fewest_pairs(self._outside[0], 2 * self.pairs)

    def fewest_to_refute(self) -> int:
        return self._sides[1].fewest_pairs(self._outside[1], 2 * self.pairs)


class _Side:
    """One gambler's bets on runs, each of which is inside the list or outside."""

    def __init__(self, gambler: Gambler, rho: float, error: float) -> None:
        self._shares, self._goal = gambler.log_shares, -math.log(error)
        self._inside, self._outside = gambler.log_factors(np.array([0.0, 1.0]), rho)
        self._best = self._inside if gambler.bets_below else self._outside

    def _log_wealth(self, outside: Floats | float, runs: Floats | float) -> Floats:
        gains = np.outer(runs - outside, self._inside) + np.outer(outside, self._outside)
        return np.asarray(self._shares + gains)

    def is_rich(self, outside: Floats, runs: Floats) -> np.ndarray:
        return np.asarray(np.logaddexp.reduce(self._log_wealth(outside, runs), 1) >= self._goal)

    def fewest_pairs(self, outside: float, runs: int) -> int:
        wealth = self._log_wealth(outside, runs)[0].tolist()
        return math.ceil(steps_to_reach(wealth, self._best.tolist(), self._goal) / 2)


def fewest_pairs_to_refute(size: int, rho: float, error: float) -> int:
    """With fewer, a list of this size stands even if no two runs agree."""
    side = _Side(ABOVE, rho, error)

    def refutes(pairs: int) -> bool:
        runs = np.array([2.0 * pairs])
        return bool(side.is_rich(np.maximum(runs - size, 0), runs)[0])

    return bisect_left(range(2**62), True, key=refutes)
