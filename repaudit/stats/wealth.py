"""Two gamblers who bet against a candidate mean m, on scores x in [0, 1].

One gains when scores fall below m and the other when they fall above it. Each splits a unit of
money over fixed bets, and every bet multiplies its share by a factor that is linear in x and
equals 1 at x = m. If m is the true mean, the total is a non-negative martingale, so by Ville's
inequality it ever reaches 1 / error with probability at most error.

Wealth is always held as a logarithm, with one entry for each bet.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from repaudit.errors import RepauditError

Tally: TypeAlias = Mapping[float, int]
"""How often each score was seen. Wealth does not depend on their order."""

Floats: TypeAlias = NDArray[np.float64]

# Stands for log(0). It is finite so that a count of zero times it is zero.
_RUIN = -1e200


class Gambler(NamedTuple):
    """A mixture of fixed bets that the mean lies on one side of a candidate."""

    bets_below: bool
    stakes: Floats
    log_shares: Floats

    def log_factors(self, scores: Floats, mean: float, weights: Floats | float = 1.0) -> Floats:
        """What each score (row) adds to the log wealth of each bet (column).

        A weight between 0 and 1 scales down the stakes on its score.
        """
        if not self.bets_below:
            rises = weights * (scores - mean)
            return np.log1p(rises[:, None] * (self.stakes / (1 + self.stakes * mean)))
        gain = (weights * (mean - scores) / (1 - mean))[:, None] * self.stakes
        return np.log1p(gain, out=np.full(gain.shape, _RUIN), where=gain > -1)

    def log_wealth(self, scores: Floats, counts: Floats, mean: float) -> Floats:
        """The log wealth of each bet. Every decision rests on this one sum."""
        gains: Floats = (counts[:, None] * self.log_factors(scores, mean)).sum(axis=0)
        return self.log_shares + gains

    def rejects(self, scores: Floats, counts: Floats, mean: float, error: float) -> bool:
        return log_total(self.log_wealth(scores, counts, mean)) >= -math.log(error)


# The stakes and shares are choices. Any that sum to 1 keep the guarantee, and they decide only how
# many pairs a verdict takes: large stakes win fast against a mean that is far off, and small ones
# win in the end against one that is near. Stored records depend on these very numbers.
_HALVINGS = [2.0**-k for k in range(1, 10)]
BELOW = Gambler(
    bets_below=True,
    stakes=np.array([1, 0.75, *_HALVINGS]),
    log_shares=np.log([0.27, 0.24, 0.25, 0.14, 0.055, 0.022, 0.01, 0.005, 0.004, 0.002, 0.002]),
)
ABOVE = Gambler(
    bets_below=False,
    stakes=np.array([64, 16, 4, 2, 1, *_HALVINGS]),
    log_shares=np.log(
        [0.07, 0.1, 0.17, 0.17, 0.21, 0.16, 0.07, 0.025, 0.01, 0.005, 0.004, 0.002, 0.002, 0.002]
    ),
)


def log_total(log_wealth: Floats) -> float:
    return float(np.logaddexp.reduce(log_wealth))


def steps_to_reach(log_wealth: list[float], growth: list[float], goal: float) -> int:
    """A close lower bound on the steps until the log total reaches `goal`. All growth is > 0."""
    bets = list(zip(log_wealth, growth, strict=True))
    aim = goal - 2e-7  # short of the goal by more than any rounding
    steps = min((aim - start) / rate for start, rate in bets)
    # The log total is convex, so Newton's method falls to the root from the first bet to get there.
    for _ in range(100):
        total = slope = 0.0
        for start, rate in bets:
            share = math.exp(start + steps * rate - aim)
            total += share
            slope += share * rate
        if total < 1 + 1e-7:
            return max(1, math.floor(steps) + 1)
        steps -= math.log(total) * total / slope
    return 1


def scores_and_counts(tally: Tally) -> tuple[Floats, Floats]:
    """A tally as two arrays. They are sorted, so that equal tallies give sums with equal bits."""
    scores = sorted(tally)
    for score in scores:
        if not (0 <= score <= 1 and tally[score] >= 0):
            raise RepauditError(
                f"Scores lie in [0, 1] and counts are not negative, but the score {score} "
                f"was counted {tally[score]} times."
            )
    return np.array(scores, dtype=float), np.array([tally[x] for x in scores], dtype=float)


def require_probabilities(**named: float) -> None:
    for name, value in named.items():
        if not 0 < value < 1:
            raise RepauditError(f"{name} must lie strictly between 0 and 1, not {value}.")
