"""Where two sequences, such as those of an agent's actions, first part."""

import numpy as np

from repaudit.outputs import Captured, difference
from repaudit.outputs.cells import cell
from repaudit.outputs.compare import matching_parts
from repaudit.outputs.tolerance import Tolerance

_SHORTEST = 8
"""A judgement that affects only the report: fewer values are likely separate results."""


def parting(a: Captured, b: Captured, tolerance: Tolerance) -> int | None:
    """The first position that differs, from 0, in the outputs or in a sequence that they hold."""
    if a.kind == b.kind == "block" and len(a.data.shape) == len(b.data.shape) == 1:
        if max(a.data.shape + b.data.shape) >= _SHORTEST:
            return _first_unequal(a.data.cells, b.data.cells, tolerance)
    elif a.kind == "block":
        return None
    found = (parting(x, y, tolerance) for _, x, y, _ in matching_parts(a, b) or () if x != y)
    return next((position for position in found if position is not None), None)


def _first_unequal(
    one: np.ndarray | tuple[Captured, ...],
    other: np.ndarray | tuple[Captured, ...],
    tolerance: Tolerance,
) -> int | None:
    common = min(len(one), len(other))
    suspects = np.arange(common)
    if isinstance(one, np.ndarray) and isinstance(other, np.ndarray) and one.dtype == other.dtype:
        suspects = np.flatnonzero(one[:common] != other[:common])
    for position in suspects.tolist():
        if difference(cell(one, position), cell(other, position), tolerance=tolerance):
            return int(position)
    return None if len(one) == len(other) else common
