"""The cells that cover [0, 1], and for each a law of t that dominates those of all its coins.

t is the number of ones in the 2n flips of a pair.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, xlog1py, xlogy

from repaudit.stats.wealth import Floats

SHARES = (0.8, 0.1, 0.05, 0.05)
"""A cell's share of the error, by how often it was halved.

They must add up to 1, as one p lies in one cell of each depth. The split is a choice.
"""
LARGEST_N = 10**7  # A choice: a certificate there takes millions of runs on 10 MB each.
_ALLOWANCE = 1e-6
"""The share added to M for the rounding of sums, and for tails, which weigh less than 1e-25."""


class Cell(NamedTuple):
    n: int
    number: int

    @property
    def depth(self) -> int:
        return (self.number // whole_count(self.n)).bit_length() - 1

    def at(self, position: float) -> float:
        """The p at this share of its width. Cells are even in asin(sqrt p)."""
        count = whole_count(self.n) << self.depth
        return math.sin((self.number - count + position) / count * (math.pi / 2)) ** 2

    @property
    def halves(self) -> tuple["Cell", ...]:
        """The two cells that it splits into, or none if it is as narrow as cells get."""
        sides = (0, 1) if self.depth + 1 < len(SHARES) else ()
        return tuple(Cell(self.n, 2 * self.number + side) for side in sides)

    @property
    def coin(self) -> float:
        """A p near its middle that is short to write."""
        rounded = (round(self.at(0.5), places) for places in range(17))
        return next(p for p in rounded if self.at(0.3) <= p <= self.at(0.7))


def whole_count(n: int) -> int:
    """A whole cell is about one standard deviation of t wide, which costs the fewest pairs."""
    return math.ceil(math.pi * math.sqrt(2 * n))


def whole_cells(n: int) -> list[Cell]:
    return [Cell(n, number) for number in range(whole_count(n), 2 * whole_count(n))]


def envelope(cell: Cell) -> tuple[int, Floats]:
    """The first t, and from there on e(t): the largest Bin(t; 2n, p) for p in the cell."""
    flips, low, high = 2 * cell.n, cell.at(0), cell.at(1)
    middle = min(max(0.5, low), high)
    reach = 12 * math.sqrt(flips * middle * (1 - middle)) + 60  # By Bernstein's inequality.
    first = max(0, math.floor(flips * low - reach))
    t = np.arange(first, min(flips, math.ceil(flips * high + reach)) + 1)
    p = np.clip(t / flips, low, high)
    ways = gammaln(flips + 1) - gammaln(t + 1) - gammaln(flips - t + 1)
    return first, np.exp(ways + xlogy(t, p) + xlog1py(flips - t, -p))


@functools.cache
def mass(cell: Cell) -> float:
    """M. For every p in the cell, rho(p) is at most M times the rate at which its pairs differ."""
    return float(envelope(cell)[1].sum()) * (1 + _ALLOWANCE)


@functools.lru_cache(maxsize=1_024)
def _cumulative(cell: Cell) -> tuple[int, Floats]:
    first, heights = envelope(cell)
    sums = heights.cumsum()
    return first, sums / sums[-1]


def draw_ones(cell: Cell, rng: np.random.Generator) -> int:
    """t, with probability e(t) / M."""
    first, cumulative = _cumulative(cell)
    return first + int(cumulative.searchsorted(rng.random(), side="right"))
