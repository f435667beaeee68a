"""How far apart two runs are on average, with rounding and without it.

Rounded runs seldom differ, but then by a whole cell. On average that is further than before.
"""

from collections.abc import Sequence

import numpy as np

from repaudit.commands.calibrate.fits import Anchor
from repaudit.grids import Grid
from repaudit.grids.linear import Array
from repaudit.record.calibration import Movement

_TRIALS, _MOST_NUMBERS_TRIED = 3_000, 2_000_000  # Choices, of precision against time.


def movement(
    grid: Grid, anchors: Sequence[Anchor], differences: Array, rng: np.random.Generator
) -> Movement:
    """Each of the pilot's differences is laid beside a fit, and judged on another fit's rows."""
    has_rows = all(anchor.rows is not None for anchor in anchors)
    regresses = anchors[0].link in ("identity", "exp")

    def apart(trial: int, one: Array, other: Array) -> float:
        rows = anchors[(trial + 1) % len(anchors)].rows
        if not has_rows or rows is None or np.array_equal(one, other):
            return float(np.hypot.reduce(one - other))
        scores = np.array([rows @ each.reshape(grid.shape).T for each in (one, other)])
        if regresses:
            first, second = np.exp(np.minimum(scores, 300)) if anchors[0].link == "exp" else scores
            return float(np.sqrt(np.mean((first - second) ** 2)))
        first, second = scores > 0 if grid.shape[0] == 1 else scores.argmax(axis=2)
        return float(np.mean(first != second))

    def fits(trial: int) -> tuple[Array, Array]:
        fit = anchors[trial % len(anchors)].numbers.ravel()
        return fit, fit + differences[trial % len(differences)]

    def rounded(trial: int) -> list[Array]:
        seed = rng.integers(2**63)
        return [grid._round_flat(fit, np.random.default_rng(seed)) for fit in fits(trial)]

    trials = max(len(differences), min(_TRIALS, _MOST_NUMBERS_TRIED // differences.shape[1]))
    return Movement(
        measure="distance" if not has_rows else "rms-distance" if regresses else "churn",
        unrounded=float(np.mean([apart(k, *fits(k)) for k in range(len(differences))])),
        rounded=float(np.mean([apart(k, *rounded(k)) for k in range(trials)])),
    )
