"""The cells that cover [0, 1], and the envelope that dominates the law of t at all their coins.

t is the number of ones in the 2n flips of a pair. docs/proofs.md has the argument.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln, xlog1py, xlogy

from repaudit.stats.wealth import Floats

DEPTH = 3
"""How often a whole cell is halved to give those that share pairs. A choice: their M is 17/16, and
each further halving would double the sums for half the gain."""
LARGEST_N = 10**7  # A choice: a certificate there takes millions of runs on 10 MB each.
_NEGLIGIBLE = 1e-30  # The weight of the tails that an envelope leaves out.
_CHUNK = 2**16  # Values of t worked out at once, so that a large n needs little memory.

Span = tuple[float, float]
"""The least and the greatest p of a cell, or of a stretch of neighbouring cells."""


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
    def span(self) -> Span:
        return self.at(0), self.at(1)

    @property
    def coin(self) -> float:
        """A p near its middle that is short to write."""
        rounded = (round(self.at(0.5), places) for places in range(17))
        return next(p for p in rounded if self.at(0.3) <= p <= self.at(0.7))


@functools.cache
def whole_count(n: int) -> int:
    """The number of whole cells, each of which is about one standard deviation of t wide."""
    return math.ceil(math.pi * math.sqrt(2 * n))


def numbers_at(n: int, depth: int) -> range:
    """The cells that come of halving every whole one so many times."""
    return range(whole_count(n) << depth, whole_count(n) << (depth + 1))


def likely_ones(n: int, low: Any, high: Any, tail: float) -> tuple[Any, Any]:
    """The first and last t of a range that each coin from `low` to `high` seldom leaves.

    By Bernstein's inequality it does so with probability at most `tail`. It takes arrays too.
    """
    flips, middle, exponent = 2 * n, np.clip(0.5, low, high), math.log(2 / tail)
    reach = np.sqrt(2 * exponent * flips * middle * (1 - middle)) + 2 * exponent / 3
    first, last = np.floor(flips * low - reach), np.ceil(flips * high + reach)
    return np.maximum(first, 0).astype(int), np.minimum(last, flips).astype(int)


def log_fit(n: int, low: Any, high: Any, ones: Floats) -> Floats:
    """The log chance of one arrangement of t ones, at the likeliest coin from `low` to `high`."""
    p = np.minimum(np.maximum(ones / (2 * n), low), high)
    return np.asarray(xlogy(ones, p) + xlog1py(2 * n - ones, -p))


def best_log_fit(n: int, spans: tuple[Span, ...], ones: Floats) -> Floats:
    """The largest `log_fit` of these ordered spans, which is that of the nearest on either side."""
    lows, highs = np.array(spans).T
    after = lows.searchsorted(ones / (2 * n))
    nearest = [0] if len(spans) == 1 else np.clip([after - 1, after], 0, len(spans) - 1)
    return np.asarray(np.max([log_fit(n, lows[k], highs[k], ones) for k in nearest], axis=0))


def envelope(n: int, spans: tuple[Span, ...]) -> tuple[int, Floats]:
    """The first t, and from there on e(t): the largest Bin(t; 2n, p) for p in any of the spans."""
    first, last = likely_ones(n, spans[0][0], spans[-1][1], _NEGLIGIBLE)
    heights = np.arange(first, last + 1, dtype=float)
    for part in np.split(heights, range(_CHUNK, len(heights), _CHUNK)):
        ways = gammaln(2 * n + 1) - gammaln(part + 1) - gammaln(2 * n - part + 1)
        part[:] = np.exp(ways + best_log_fit(n, spans, part))
    return int(first), heights


class LawOfOnes:
    """The envelope of some spans, scaled to a law of t."""

    def __init__(self, n: int, spans: tuple[Span, ...]) -> None:
        self._first, heights = envelope(n, spans)
        self._cumulative = heights.cumsum(out=heights)
        self._cumulative /= self._cumulative[-1]

    def draw(self, rng: np.random.Generator) -> int:
        return self._first + int(self._cumulative.searchsorted(rng.random(), side="right"))
