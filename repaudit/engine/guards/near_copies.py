"""Rows of a table that are copies of each other up to a little noise, as augmented ones are.

Seen from such a row, a few others are very near and then there is a gap. Whole numbers with noise
look so too, but they still do once each column is shuffled by itself.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from repaudit.engine.guards.contract import Audit
from repaudit.record.parts import Finding

Floats = NDArray[np.float64]

_FEWEST_ROWS, _MOST_ROWS, _MOST_COLUMNS = 200, 50_000, 16
_TRIED, _ACCUSED = 48, 36
_GAP = 5
"""Independent points on a line have such a gap a quarter of the time, and 36 of 48 below 1e-12."""
_FEWEST_SUBJECTS = 20
_BEYOND_SHUFFLED = 10


def guard(audit: Audit) -> list[Finding]:
    table = audit.session.source.table
    if table is None or table.groups is not None or audit.state.record.resample != "blocks":
        return []
    columns = [column for _, column in table.frame.items()]
    twins = near_twins(columns if table.target is None else [*columns, table.target])
    if not twins:
        return []
    message = (
        f"Most rows of {table.name} have near copies: about {twins:,} that lie {_GAP} times closer "
        "than any other row. Augmented rows, or rows of one subject, are not independent, so the "
        "blocks are no fresh samples. Name each row's subject with --group. If the rows really "
        "are independent draws, group by a column of row numbers."
    )
    return [Finding("duplicate-rows", "error" if audit.job.rho else "warning", message)]


def near_twins(columns: list[Any]) -> int:
    """How many near copies a row usually has, or 0 if most have none."""
    rng, rows = np.random.default_rng(0), len(columns[0])
    chosen = rng.choice(rows, min(rows, _MOST_ROWS), replace=False)
    points = _measurements([column.iloc[chosen] for column in columns if column.dtype.kind == "f"])
    if len(points) < _FEWEST_ROWS or points.shape[1] < 2:
        return 0
    shuffled = rng.permuted(points, axis=0)
    counts, by_chance = [], 0
    for row in range(_TRIED):
        nearest = _distances(points, row)[: len(points) // _FEWEST_SUBJECTS + 1]
        gaps = np.flatnonzero((nearest[1:] > _GAP * nearest[:-1]) & (nearest[:-1] > 0))
        if len(gaps):
            counts.append(gaps[-1] + 1)
            by_chance += int((_distances(shuffled, row) <= nearest[gaps[-1]]).sum())
    if len(counts) < _ACCUSED or sum(counts) < _BEYOND_SHUFFLED * by_chance:
        return 0
    return round(float(np.median(counts)) * rows / len(points))


def _measurements(columns: list[Any]) -> Floats:
    """The columns of many values, on one scale, in the rows that have them all."""
    arrays = [column.to_numpy(float, na_value=np.nan) for column in columns]
    fine = [
        array
        for array in arrays
        if np.isfinite(array).mean() > 0.95 and 2 * len(np.unique(array)) > len(array)
    ]
    if not fine:
        return np.empty((0, 0))
    points = np.column_stack(fine[:_MOST_COLUMNS])
    points = points[np.isfinite(points).all(axis=1)]
    scaled: Floats = points / np.ptp(np.quantile(points, [0.1, 0.9], axis=0), axis=0)
    return scaled


def _distances(points: Floats, row: int) -> Floats:
    """From one row to each of the others, the nearest first."""
    steps = points - points[row]
    return np.sort(np.linalg.norm(steps, axis=1))[1:]
