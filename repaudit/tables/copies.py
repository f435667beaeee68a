"""Signs that the rows of a table are not independent draws: copies, near copies and joins.

A copy in the other sample makes two fits agree, and a copy among the probe rows is a question that
the model has seen. So churn, rho and the loss all read too low.

Discrete rows also repeat by chance. Each sign here is one that chance does not give. The cut-offs
are judgement, and the tests hold each against honest tables.
"""

import itertools
import math
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_FEWEST_SUBJECTS = 20
"""Fewer different values than this are categories, and not measurements."""
_TOLD_APART = 0.8
"""The share of the subjects that a measurement tells apart. Rounding makes the others tie."""
_HARMLESS_SHARE = 0.1
"""Real tables hold a few stray copies, which move no figure much."""
_FEWEST_EVEN_COUNTS = 30
"""By chance, a row's count is even half the time at most: 30 all are once in a billion tables."""
_MOST_COLUMNS, _MOST_ROWS = 16, 50_000
"""They bound the time of a search."""
_TRIED, _WITH_A_GAP, _GAP = 48, 36, 5
"""Independent points on a line have such a gap a quarter of the time, and 36 of 48 below 1e-12."""
_FEWEST_POINTS, _BEYOND_SHUFFLED = 200, 10


def kinds_of_row(frame: pd.DataFrame) -> NDArray[np.intp]:
    """The rows as numbers from 0, equal where the rows are."""
    kinds = np.zeros(len(frame), np.intp)
    for _, column in frame.items():
        kinds, distinct = pd.factorize(kinds * len(frame) + _codes(column))
        if len(distinct) == len(frame):  # Two measurements often tell a million rows apart.
            break
    return kinds


def different_rows(frame: pd.DataFrame) -> tuple[pd.DataFrame, NDArray[np.intp]]:
    """Each row once, and how often it comes."""
    _, firsts, counts = np.unique(kinds_of_row(frame), return_index=True, return_counts=True)
    return frame.iloc[firsts], counts


def exact_copies(used: pd.DataFrame, unused: pd.DataFrame) -> int:
    """How many rows are evidently copies of others, or 0 if that is a harmless few.

    Rows that an unused column tells apart may be draws of the same thing, such as sales of one
    product. They count only if their numbers are too even for draws. Row numbers tell nothing
    apart, since a table is often numbered after its rows were copied.
    """
    used, unused = (
        frame.loc[:, [not numbers_the_rows(column) for _, column in frame.items()]]
        for frame in (used, unused)
    )
    if used.empty or kinds_of_row(used).max() >= (1 - _HARMLESS_SHARE) * len(used):
        return 0
    whole = pd.concat([used, unused], axis=1, ignore_index=True)
    return _evenly_copied(used) or _measured_twice(whole)


def _evenly_copied(frame: pd.DataFrame) -> int:
    """Every row comes a multiple of k times, and they are not the full grid of a design."""
    rows, counts = different_rows(frame)
    if len(rows) < _FEWEST_EVEN_COUNTS or np.gcd.reduce(counts) == 1:
        return 0
    grid = math.prod(int(_codes(column).max()) + 1 for _, column in rows.items())
    return len(frame) - len(rows) if len(rows) < grid else 0


def _measured_twice(frame: pd.DataFrame) -> int:
    """Rows repeat down to two measurements that no other row has."""
    if sum(has_fractions(column) for _, column in frame.items()) < 2:
        return 0
    rows, counts = different_rows(frame)
    # Only a formula, such as a logarithm, keeps two columns this closely in step.
    names = _two_measurements(rows, fewest=_TOLD_APART * len(rows), most_in_step=0.9999)
    if names is None:
        return 0
    copies = counts[~rows.duplicated(names, keep=False).to_numpy()] - 1
    # One row may be common in its own right, as a row of zeros is.
    is_harmless = copies.sum() - copies.max(initial=0) <= _HARMLESS_SHARE * len(frame)
    return 0 if is_harmless else int(copies.sum())


def measured_once_a_subject(frame: pd.DataFrame) -> list[Any] | None:
    """Two measurements that always come together, in three rows or more each, as after a join."""
    return _two_measurements(frame, most=len(frame) / 3, most_in_step=0.9)


def _two_measurements(
    frame: pd.DataFrame, *, fewest: float = 0, most: float = math.inf, most_in_step: float
) -> list[Any] | None:
    """Two columns of fractions that each nearly fix the other, though not as x fixes log x.

    Each has from `fewest` to `most` values, and their rank correlation is below `most_in_step`.
    """
    levels = {
        name: count
        for name, column in frame.items()
        if has_fractions(column)
        if max(fewest, _FEWEST_SUBJECTS) <= (count := column.nunique()) <= most
    }
    finest = sorted(levels, key=lambda name: -levels[name])[:_MOST_COLUMNS]
    for one, other in itertools.combinations(finest, 2):
        both = frame[[one, other]].dropna().drop_duplicates()
        if _FEWEST_SUBJECTS <= len(both) <= levels[other] / _TOLD_APART:
            if abs(both.corr("spearman").to_numpy()[0, 1]) < most_in_step:
                return [one, other]
    return None


def near_twins(columns: list[Any]) -> int:
    """How many copies with a little noise a row usually has, or 0 if most have none.

    Seen from such a row, a few others are very near and then there is a gap. Whole numbers with
    noise look so too, but they still do once each column is shuffled by itself.
    """
    rng, rows = np.random.default_rng(0), len(columns[0])
    chosen = rng.choice(rows, min(rows, _MOST_ROWS), replace=False)
    points = _points([column.iloc[chosen] for column in columns if column.dtype.kind == "f"])
    if len(points) < _FEWEST_POINTS or points.shape[1] < 2:
        return 0
    shuffled = rng.permuted(points, axis=0)
    counts, by_chance = [], 0
    for row in range(_TRIED):
        nearest = _distances(points, row)[: len(points) // _FEWEST_SUBJECTS + 1]
        gaps = np.flatnonzero((nearest[1:] > _GAP * nearest[:-1]) & (nearest[:-1] > 0))
        if len(gaps):
            counts.append(gaps[-1] + 1)
            by_chance += int((_distances(shuffled, row) <= nearest[gaps[-1]]).sum())
        elif row - len(counts) >= _TRIED - _WITH_A_GAP:
            return 0
    if sum(counts) < _BEYOND_SHUFFLED * by_chance:
        return 0
    return round(float(np.median(counts)) * rows / len(points))


def _points(columns: list[Any]) -> Floats:
    """The columns of many values, on one scale, in the rows that have them all."""
    arrays = (column.to_numpy(float, na_value=np.nan) for column in columns)
    fine = (
        array
        for array in arrays
        if np.isfinite(array).mean() > 0.95 and 2 * len(np.unique(array)) > len(array)
    )
    if not (kept := list(itertools.islice(fine, _MOST_COLUMNS))):
        return np.empty((0, 0))
    points = np.column_stack(kept)
    points = points[np.isfinite(points).all(axis=1)]
    scaled: Floats = points / np.ptp(np.quantile(points, [0.1, 0.9], axis=0), axis=0)
    return scaled


def _distances(points: Floats, row: int) -> Floats:
    """From one row to each of the others, the nearest first."""
    return np.sort(np.linalg.norm(points - points[row], axis=1))[1:]


def numbers_the_rows(column: pd.Series) -> bool:
    return column.dtype.kind in "iu" and column.is_unique


def has_fractions(column: pd.Series) -> bool:
    if column.dtype.kind != "f":
        return False
    values = column.to_numpy(float, na_value=0.0)
    return any(np.modf(part)[0].any() for part in (values[:100], values))  # A few often say yes.


def _codes(column: pd.Series) -> NDArray[np.intp]:
    """The cells as numbers from 0, equal where the cells are."""
    try:
        return pd.factorize(column, use_na_sentinel=False)[0]
    except (TypeError, NotImplementedError):  # Cells such as lists cannot be hashed.
        return pd.factorize(column.map(repr))[0]
