"""Deciding which pairs to start next. This is arithmetic only, so it can be simulated."""

import heapq
import itertools
import math
from collections.abc import Iterable

# Choices: larger values spare round trips and waits, and waste more pairs when an audit ends early.
# benchmarks/many_workers.py simulates their effect.
_LARGEST_BATCH, _BATCHES_AHEAD = 2_000, 4


class Batcher:
    """Hands out the lowest pairs not yet started, in batches that are worth a round trip."""

    def __init__(
        self, taken: int, budget: int, finished: Iterable[int], batch_seconds: float
    ) -> None:
        edges = [taken - 1, *sorted(pair for pair in finished if pair < budget), budget]
        self._gaps = [(a + 1, b) for a, b in itertools.pairwise(edges) if a + 1 < b]
        self._end = budget
        self._size = 1
        self._batch_seconds = batch_seconds

    def next_batch(self, taken: int, width: int, sure: int, likely: int) -> tuple[int, int] | None:
        """The next pairs for one of `width` workers, or None if it should wait.

        After the `taken` pairs, `sure` more are certain to be needed, and the audit may end
        after `likely` more.
        """
        if not self._gaps:
            return None
        start, end = self._gaps[0]
        size = max(1, min(self._size, math.ceil(likely / width)))
        # While one pair is slow the others go on, but not without bound.
        horizon = taken + max(min(sure, _LARGEST_BATCH), _BATCHES_AHEAD * width * size)
        if start >= min(horizon, self._end):
            return None
        stop = min(start + size, end, self._end)
        heapq.heappop(self._gaps)
        self.give_back(stop, end)
        return start, stop

    def give_back(self, start: int, stop: int) -> None:
        """These pairs were not run after all."""
        if start < stop:
            heapq.heappush(self._gaps, (start, stop))

    def end_at(self, pair: int) -> None:
        """A run of this pair failed, so no later one matters."""
        self._end = min(self._end, pair)

    def timed(self, pairs: int, seconds: float) -> None:
        """Size later batches by this one's speed. They grow in steps, in case it was lucky."""
        if pairs:
            worthwhile = int(self._batch_seconds / max(seconds / pairs, 1e-6))
            self._size = max(1, min(worthwhile, 8 * self._size, _LARGEST_BATCH))
