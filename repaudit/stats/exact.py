"""What the stopping rule does on scores of 0 and 1, summed over every path with no simulation.

A path is a walk on the grid of (agreements, disagreements). All paths to one point are equally
likely, so counting the paths to each stopping point once gives the outcome for any true rate.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from repaudit.errors import RepauditError
from repaudit.stats.wealth import ABOVE, BELOW, Floats, Gambler, require_probabilities

_ROWS_AT_ONCE = 128  # A choice, for speed. It changes no result.


@dataclass(frozen=True)
class Outcome:
    """The chance of each ending, and the mean number of pairs used."""

    certified: float
    refuted: float
    inconclusive: float
    expected_pairs: float


@dataclass(frozen=True)
class Stops:
    """The points at which the test ends in one way, and how many paths first stop at each."""

    agreements: Floats
    disagreements: Floats
    log_paths: Floats

    def chances(self, truth: float) -> Floats:
        never = -1e200  # log(0), kept finite so that zero times it is zero
        differ = math.log(truth) if truth > 0 else never
        agree = math.log1p(-truth) if truth < 1 else never
        return np.exp(self.log_paths + self.agreements * agree + self.disagreements * differ)


def exact_outcome(
    rho: float, truth: float, *, certify_error: float, refute_error: float, max_pairs: int
) -> Outcome:
    """How a test of the claim `rho` ends when each pair differs with probability `truth`.

    >>> outcome = exact_outcome(0.1, 0, certify_error=0.025, refute_error=0.025, max_pairs=200)
    >>> round(outcome.certified, 3), round(outcome.expected_pairs)
    (1.0, 45)
    """
    if not 0 <= truth <= 1:
        raise RepauditError(f"truth must lie in [0, 1], not {truth}.")
    endings = stopping_points(rho, certify_error, refute_error, max_pairs)
    totals, pairs = {}, 0.0
    for ending, stops in endings.items():
        chances = stops.chances(truth)
        totals[ending] = float(chances.sum())
        pairs += float(chances @ (stops.agreements + stops.disagreements))
    return Outcome(**totals, expected_pairs=pairs)


def stopping_points(
    rho: float, certify_error: float, refute_error: float, max_pairs: int
) -> dict[str, Stops]:
    """The forward pass, one number of disagreements (a row of the grid) at a time."""
    require_probabilities(rho=rho, certify_error=certify_error, refute_error=refute_error)
    if max_pairs < 1:
        raise RepauditError(f"max_pairs must be at least 1, not {max_pairs}.")
    found = {ending: [np.empty((3, 0))] for ending in ("certified", "refuted", "inconclusive")}

    def stop(ending: str, first: int, row: int, log_paths: Floats) -> None:
        agreements = first + np.arange(len(log_paths))
        found[ending].append(np.array([agreements, np.full(len(log_paths), row), log_paths]))

    # live[i] counts the paths that enter this row with `first + i` agreements.
    first, live = 0, np.zeros(1)
    safe_from = _turning_points(ABOVE, rho, refute_error, max_pairs)
    certified_from = _turning_points(BELOW, rho, certify_error, max_pairs)
    for row, (safe, certified) in enumerate(zip(safe_from, certified_from, strict=True)):
        if safe > first:
            stop("refuted", first, row, live[: safe - first])
            first, live = safe, live[safe - first :]
        if not live.size:
            break
        last = min(certified, max_pairs - row)
        paths = np.full(last - first + 1, -np.inf)
        paths[: len(live)] = live
        np.logaddexp.accumulate(paths, out=paths)
        stop("certified" if last == certified else "inconclusive", last, row, paths[-1:])
        live = paths[:-1]
    return {ending: Stops(*np.hstack(points)) for ending, points in found.items()}


def _turning_points(gambler: Gambler, rho: float, error: float, max_pairs: int) -> Iterator[int]:
    """For each row, the fewest agreements that certify (BELOW) or that avoid refuting (ABOVE)."""
    agree, differ = gambler.log_factors(np.array([0.0, 1.0]), rho)
    for top in count(0, _ROWS_AT_ONCE):
        start = gambler.log_shares + np.arange(top, top + _ROWS_AT_ONCE)[:, None] * differ
        low = np.zeros(_ROWS_AT_ONCE, dtype=np.int64)
        high = low + max_pairs + 1
        while (low < high).any():
            middle = (low + high) // 2
            wealth = np.logaddexp.reduce(start + middle[:, None] * agree, axis=1)
            turned = (wealth >= -math.log(error)) == gambler.bets_below
            high = np.where(turned, middle, high)
            low = np.where(turned, low, np.minimum(middle + 1, high))
        yield from low.tolist()
