"""How far a number may move: by an absolute amount, or by a share such as "5%"."""

from fractions import Fraction
from typing import Any

import numpy as np

Tolerance = float | str
"""A percentage is of the larger of the two numbers' sizes, so their order does not matter."""


def size_of(tolerance: Tolerance) -> float:
    """The amount, or the share. Raises ValueError for text that is no percentage."""
    if not isinstance(tolerance, str):
        return float(tolerance)
    if not tolerance.endswith("%"):
        raise ValueError(tolerance)
    return float(tolerance[:-1]) / 100


def allowed(x: Any, y: Any, tolerance: Tolerance) -> Any:
    """The most by which these numbers may differ. Nothing is close to an infinity."""
    if not isinstance(tolerance, str):
        return tolerance
    larger = np.maximum(np.abs(x, dtype=float), np.abs(y, dtype=float))
    return size_of(tolerance) * np.nan_to_num(larger, posinf=0)


def beyond(x: Any, y: Any, tolerance: Tolerance) -> np.ndarray:
    """True at each place where two arrays of numbers are too far apart. NaN equals NaN."""
    with np.errstate(all="ignore"):
        unequal = (x != y) & ((x == x) | (y == y))
        if tolerance:
            unequal &= ~(np.abs(np.subtract(x, y, dtype=float)) <= allowed(x, y, tolerance))
    return np.asarray(unequal)


def exactly_within(x: Fraction, y: Fraction, tolerance: Tolerance) -> bool:
    """The same test for two numbers, with no rounding."""
    if isinstance(tolerance, str):
        return 100 * abs(x - y) <= Fraction(tolerance[:-1]) * max(abs(x), abs(y))
    return abs(x - y) <= tolerance
