"""A test of whether two samples are more alike than independent draws could be.

If rows are independent draws from any one distribution, then given the pooled rows of two
samples, every way of dealing them into two halves is equally likely. Samples cut from one
table are dealt too evenly. Each bet below has mean 1 under a fair deal, so by Ville's
inequality an honest sampler is accused with probability at most FALSE_ALARM.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from repaudit.engine.values.columns import Column, Counts, Keys, joined, tally

FALSE_ALARM = 1e-8
_BEYOND_CHANCE = 1e-12  # For one tie alone. Both are choices, small enough never to be seen.
_SHARES = np.array([0.1, 0.25, 0.5, 0.75, 0.9])
"""The shares of a table that the bets suppose a sample to take."""
_HALF = 2  # The place of the share 0.5 in that list.
# These three bound the cost of a bet, and how much one common value weighs in the share.
_DEALS, _MOST_VALUES, _COMMON = 199, 128, 8


def _counts_of_repeats(first: Keys, second: Keys) -> tuple[Counts, Counts]:
    """For each row that comes more than once in all: how often in the first, and in the second.

    Measurements nearly all come once, and to list those would take most of the time.
    """
    if max(first.itemsize, second.itemsize) == 1:  # Coins and labels need no sorting.
        one, other = (np.bincount(keys, minlength=256) for keys in (first, second))
        return one[one + other > 1], other[one + other > 1]
    pooled = np.concatenate([first, second])
    pooled.sort()
    repeats, further = tally(pooled[1:][pooled[1:] == pooled[:-1]])
    ours = np.sort(first)
    one = ours.searchsorted(repeats, side="right") - ours.searchsorted(repeats)
    return one, 1 + further - one


def is_beyond_chance(sample: dict[str, Column], others: Sequence[dict[str, Column]] = ()) -> bool:
    """Whether chance could not give this sample twice.

    A column that is laid out, or that all the other samples have too, is no evidence.
    """
    drawn = [
        column
        for name, column in sample.items()
        if not (len(sample) > 1 and column.is_laid_out)
        if not (others and all(name in each and column.equals(each[name]) for each in others))
    ]
    return bool(drawn) and _log_chance_of_tie(tally(joined(drawn))[1]) < math.log(_BEYOND_CHANCE)


def _log_chance_of_tie(counts: Counts) -> float:
    """The log probability that a fair deal gives both samples exactly these counts."""
    sizes, times = np.unique(counts, return_counts=True)
    ways = sum(int(k) * _log_even_splits(int(size)) for size, k in zip(sizes, times, strict=True))
    return ways - _log_even_splits(int(counts.sum()))


def _log_even_splits(half: int) -> float:
    return math.lgamma(2 * half + 1) - 2 * math.lgamma(half + 1)


class OverlapTest:
    """Takes pairs of samples until it can accuse the sampler or let it go."""

    def __init__(self, rng: np.random.Generator, *, among: int = 1) -> None:
        """It is one `among` several tests, which share the false alarms."""
        self._rng, self._enough = rng, math.log(among * (len(_SHARES) + 2) / FALSE_ALARM)
        self._log_wealth, self._log_wealth_on_ties = np.zeros(len(_SHARES)), 0.0
        self._pairs = self._rows = self._rows_in_both = 0
        self._imbalance = self._fair_imbalance = 0.0
        self.always_tied, self._varied = True, False
        self.repeated = False
        """Whether some two samples held the same rows, beyond any chance."""

    def add(self, first: Keys, second: Keys) -> None:
        one, other = _counts_of_repeats(first, second)
        pooled, n = one + other, len(first)
        singles = 2 * n - int(pooled.sum())  # Each adds 1 to the imbalance of any deal.
        is_varied = len(pooled) + singles > 1
        self._pairs += 1
        self._rows += n
        self._rows_in_both += int(np.minimum(one, other).sum())
        weights = _COMMON / np.maximum(pooled, _COMMON)
        self._imbalance += singles + float(weights @ np.square(one - other, dtype=float))
        self._fair_imbalance += singles + float(weights @ (pooled * (2.0 * n - pooled))) / (
            2 * n - 1
        )
        self._varied |= is_varied
        self.always_tied &= (is_tied := not singles and bool((one == other).all()))
        log_chance = _log_chance_of_tie(one) if is_tied else math.inf
        self._log_wealth_on_ties -= log_chance
        self.repeated |= log_chance < math.log(_BEYOND_CHANCE)
        if len(pooled) and is_varied and not self.accused:
            one, pooled = one[:_MOST_VALUES], pooled[:_MOST_VALUES]
            colours = np.append(pooled, 2 * n - pooled.sum())
            dealt = self._rng.multivariate_hypergeometric(colours, n, size=_DEALS)[:, :-1]
            self._bet(np.vstack([one, dealt]), pooled)

    def _bet(self, deals: NDArray[np.float64], pooled: Counts) -> None:
        """Rank the real deal, the first, among random ones by how likely an overlap makes each."""
        unevenness = (np.square(2.0 * deals - pooled) / pooled).sum(axis=1)
        likelihood = -np.outer(_SHARES / (2 * (1 - _SHARES)), unevenness)
        average = np.logaddexp.reduce(likelihood, axis=1) - math.log(len(deals))
        self._log_wealth += likelihood[:, 0] - average

    @property
    def accused(self) -> bool:
        best = max(self._log_wealth.max(), self._log_wealth_on_ties)
        return self.repeated or bool(best >= self._enough)

    @property
    def cleared(self) -> bool:
        """Whether further samples are unlikely to show an overlap that matters."""
        if self.always_tied:
            return not self._varied and self._pairs >= 8
        hardly_any_shared = self._rows >= 500 and self._rows_in_both < 0.005 * self._rows
        losing = self._log_wealth[_HALF] < math.log(0.01) and self._log_wealth.max() < 0.5
        return self._pairs >= 2 and (hardly_any_shared or bool(losing))

    @property
    def share(self) -> float:
        """An estimate of n/N, for samples of n rows taken from N without replacement."""
        return 1 - self._imbalance / self._fair_imbalance
