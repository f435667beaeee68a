"""The stopping rule: bet against the claim from both sides, and stop when either side is rich."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from repaudit.errors import RepauditError
from repaudit.stats.wealth import (
    ABOVE,
    BELOW,
    Floats,
    Tally,
    log_total,
    require_probabilities,
    scores_and_counts,
    steps_to_reach,
)

_CHUNK = 1024  # Scores looked at in one go. A choice, for speed. It changes no result.
# Running sums only shortlist stopping points, and the exact sum decides. This room for their
# rounding is a generous choice, since too much costs only a further exact sum.
_MARGIN = 1e-5


class SequentialTest:
    """Decides whether the mean score is below `rho` (certified) or above it (refuted).

    A false claim is certified with probability at most `certify_error`, and a true one refuted
    with probability at most `refute_error`, however long the test runs. The decision is a function
    of the tally alone, so the way that scores are batched cannot move the stopping point.
    """

    def __init__(self, rho: float, *, certify_error: float, refute_error: float) -> None:
        require_probabilities(rho=rho, certify_error=certify_error, refute_error=refute_error)
        self.rho = rho
        self.decision: Literal["certified", "refuted"] | None = None
        self.pairs = 0
        self._counts: dict[float, int] = {}
        self._certify_goal = -math.log(certify_error)
        self._refute_goal = -math.log(refute_error)
        self._below, self._above = BELOW.log_shares, ABOVE.log_shares
        self._agreement_gain = BELOW.log_factors(np.zeros(1), rho)[0].tolist()
        self._disagreement_gain = ABOVE.log_factors(np.ones(1), rho)[0].tolist()
        self._learn_scores(np.array([0.0, 1.0]))

    @property
    def tally(self) -> Tally:
        """How often each score was taken."""
        return dict(sorted(self._counts.items()))

    @property
    def total(self) -> float:
        """The sum of the scores taken."""
        return math.fsum(score * count for score, count in self._counts.items())

    def add(self, scores: Sequence[float]) -> int:
        """Take scores in order, up to the first that decides. Return how many were taken."""
        values = np.asarray(scores, dtype=float)
        taken = 0
        while taken < len(values) and self.decision is None:
            chunk = values[taken : taken + _CHUNK]
            rows = self._rows_of(chunk)
            rows = rows[: self._first_possible_stop(rows)]
            self._take(rows)
            taken += len(rows)
        return taken

    def fewest_to_certify(self) -> int:
        """No fewer further pairs than this can certify, even if all of them agree."""
        return steps_to_reach(self._below.tolist(), self._agreement_gain, self._certify_goal)

    def fewest_to_refute(self) -> int:
        """No fewer further pairs than this can refute, even if all of them differ."""
        return steps_to_reach(self._above.tolist(), self._disagreement_gain, self._refute_goal)

    def _learn_scores(self, scores: Floats) -> None:
        """Tabulate every bet's factor for these sorted scores, which include 0 and 1."""
        self._scores = scores
        self._factors = np.hstack([side.log_factors(scores, self.rho) for side in (BELOW, ABOVE)])

    def _rows_of(self, chunk: Floats) -> np.ndarray:
        rows = self._scores.searchsorted(chunk)
        if (self._scores.take(rows, mode="clip") == chunk).all():
            return rows
        outside = chunk[~((chunk >= 0) & (chunk <= 1))]
        if outside.size:
            raise RepauditError(f"A score must lie in [0, 1], not {outside[0]}.")
        self._learn_scores(np.union1d(self._scores, chunk))
        return self._scores.searchsorted(chunk)

    def _first_possible_stop(self, rows: np.ndarray) -> int:
        """The length of the shortest prefix that may decide, or of them all."""
        if len(rows) == 1:
            return 1
        path = self._factors.take(rows, axis=0)
        path[0] += np.concatenate(
            [self._below - self._certify_goal, self._above - self._refute_goal]
        )
        np.add.accumulate(path, out=path)
        # Each bet's share of its goal. The limits avoid overflow and slow subnormal numbers.
        np.exp(np.maximum(np.minimum(path, 1.0, out=path), -50.0, out=path), out=path)
        sides = np.add.reduceat(path, [0, len(self._below)], axis=1)
        near = sides.ravel() >= 1 - _MARGIN
        first = int(near.argmax())
        return first // 2 + 1 if near[first] else len(rows)

    def _take(self, rows: np.ndarray) -> None:
        for score, count in zip(self._scores.tolist(), np.bincount(rows).tolist(), strict=False):
            if count:
                self._counts[score] = self._counts.get(score, 0) + count
        self.pairs += len(rows)
        scores, counts = scores_and_counts(self._counts)
        self._below = BELOW.log_wealth(scores, counts, self.rho)
        self._above = ABOVE.log_wealth(scores, counts, self.rho)
        if log_total(self._below) >= self._certify_goal:
            self.decision = "certified"
        elif log_total(self._above) >= self._refute_goal:
            self.decision = "refuted"
