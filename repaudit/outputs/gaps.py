"""How different two outputs are: churn for labels, distance for numbers, overlap for sets."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

import numpy as np

from repaudit.outputs.cells import cell, in_chunks
from repaudit.outputs.compare import difference, fold_numbers, matching_parts
from repaudit.outputs.describe import describe
from repaudit.outputs.snapshot import Block, Captured
from repaudit.outputs.tolerance import Tolerance, beyond

_LARGEST_MATCHING = 2_000**2  # Cells in the table of label against label. A choice, for time.
_SERIES = ("Series", "polars Series", "Arrow array")


@dataclass(frozen=True)
class Gap:
    """`value` is the share of labels that differ, the Euclidean distance, or the Jaccard index.

    For an overlap, `flipped` names the elements that are in one set only.
    """

    kind: Literal["churn", "distance", "rms-distance", "overlap"]
    value: float
    flipped: tuple[str, ...] = ()


def gap(
    a: Captured, b: Captured, *, labels: bool | None = None, tolerance: Tolerance = 0.0
) -> Gap | None:
    """How far apart two outputs are, or None if no measure fits them.

    Text, booleans and arrays of integers are taken for labels, unless `labels` says otherwise.
    Outputs, and single labels, that are the same within `tolerance` are no distance apart.

    >>> gap(capture({"age", "sex"}), capture({"age"}))
    Gap(kind='overlap', value=0.5, flipped=('sex',))
    """
    if a.kind == b.kind == "set":
        first, second = set(a.data), set(b.data)
        names = (x.data if x.kind == "text" else describe(x, whole=True) for x in first ^ second)
        return Gap("overlap", _jaccard(first, second), tuple(sorted(names)))
    if labels or (labels is None and looks_like_labels(a) and looks_like_labels(b)):
        return _churn(a, b, tolerance)
    distance = fold_numbers(a, b, _norm_of_difference, math.hypot)
    if distance is None or math.isnan(distance):
        return None
    is_close = tolerance and difference(a, b, tolerance=tolerance) is None
    return Gap("distance", 0.0 if is_close else distance)


def _jaccard(first: set[Any], second: set[Any]) -> float:
    return len(first & second) / len(first | second) if first or second else 1.0


def members(value: Captured) -> set[int | str] | None:
    """The items of a list of words or whole numbers. None if one repeats, as labels do."""
    if value.kind != "block" or len(value.data.shape) != 1:
        return None
    cells = value.data.cells
    is_plain = isinstance(cells, np.ndarray) and cells.dtype.kind in "iuUO"
    found = set(cells.tolist()) if is_plain else set()
    return found if len(found) == len(cells) else None


def selection_gap(a: Captured, b: Captured) -> Gap | None:
    """The overlap of two lists without repeats, such as the indices of chosen features."""
    if (first := members(a)) is None or (second := members(b)) is None:
        return None
    return Gap("overlap", _jaccard(first, second), tuple(sorted(map(str, first ^ second))))


def cluster_gap(a: Captured, b: Captured) -> Gap | None:
    """The share of points that change cluster, under the matching of labels that moves fewest.

    >>> cluster_gap(capture(np.array([0, 0, 1, 1])), capture(np.array([1, 1, 0, 1]))).value
    0.25
    """
    from scipy.optimize import linear_sum_assignment

    if (arrays := packed_arrays(a, b)) is None:
        return None
    first, second = (np.unique(x.ravel(), return_inverse=True)[1] for x in arrays)
    height, width = int(first.max()) + 1, int(second.max()) + 1
    if height * width > _LARGEST_MATCHING:
        return None
    shared = np.bincount(first * width + second, minlength=height * width).reshape(height, width)
    kept = int(shared[linear_sum_assignment(shared, maximize=True)].sum())
    return Gap("churn", (len(first) - kept) / len(first))


def top_gap(a: Captured, b: Captured) -> Gap | None:
    """For two values of `top`, the mean share of a list's items that the other run lacks.

    >>> top_gap(capture(top(["a", "b", "c"], 2)), capture(top(["b", "c", "a"], 2))).value
    0.5
    """
    shares = []
    for _, x, y, _ in matching_parts(a, b) or [(None, a, b, False)]:
        if not x.kind == y.kind == "set":
            return None
        longer = max(len(x.data), len(y.data))
        shares.append(Fraction(longer - len({*x.data} & {*y.data}), longer or 1))
    return Gap("churn", float(sum(shares) / len(shares))) if shares else None


def matching_blocks(a: Captured, b: Captured) -> tuple[Block, Block] | None:
    """The cells of two non-empty lists, arrays or Series of one shape and one index."""
    if a.kind == b.kind == "record" and a.data.label == b.data.label:
        if a.data.label in _SERIES and a.data.fields[0] == b.data.fields[0]:
            return matching_blocks(a.data.fields[-1].value, b.data.fields[-1].value)
        if a.data.label == "Categorical":
            return matching_blocks(a.data.fields[0].value, b.data.fields[0].value)
    if a.kind == b.kind == "block" and a.data.shape == b.data.shape and len(a.data.cells):
        return a.data, b.data
    return None


def packed_arrays(a: Captured, b: Captured) -> list[np.ndarray] | None:
    """The `matching_blocks` as arrays, if each holds cells of one type."""
    blocks = matching_blocks(a, b) or ()
    arrays = [x.cells.reshape(x.shape) for x in blocks if isinstance(x.cells, np.ndarray)]
    return arrays if len(arrays) == 2 else None


def looks_like_labels(value: Captured) -> bool:
    blocks = matching_blocks(value, value)
    if blocks is None:
        return value.kind in ("text", "bool")
    cells = blocks[0].cells
    if isinstance(cells, tuple):
        return all(x.kind in ("text", "bool", "missing") or x.data != x.data for x in cells)
    return cells.dtype.kind in "biuUO"


def _churn(a: Captured, b: Captured, tolerance: Tolerance) -> Gap | None:
    if {a.kind, b.kind} <= {"number", "text", "bool"}:
        return Gap("churn", float(_differ(a, b, tolerance)))
    changed = changed_cells(a, b, tolerance)
    return None if changed is None else Gap("churn", int(changed.sum()) / changed.size)


def _differ(x: Captured, y: Captured, tolerance: Tolerance) -> bool:
    return difference(x, y, tolerance=tolerance) is not None if tolerance else x != y


def changed_cells(a: Captured, b: Captured, tolerance: Tolerance = 0.0) -> np.ndarray | None:
    """True at each place where two arrays differ. None unless they have one shape."""
    blocks = matching_blocks(a, b)
    if blocks is None:
        return None
    x, y = blocks[0].cells, blocks[1].cells
    if isinstance(x, tuple) or isinstance(y, tuple) or x.dtype.kind != y.dtype.kind:
        unequal = np.array([_differ(cell(x, i), cell(y, i), tolerance) for i in range(len(x))])
    else:
        unequal = beyond(x, y, tolerance if x.dtype.kind in "iuf" else 0.0)
    return unequal.reshape(blocks[0].shape)


def _norm_of_difference(first: np.ndarray, second: np.ndarray) -> float:
    """NaN against NaN adds nothing. NaN or infinity against anything else is infinitely far."""
    total = 0.0
    for x, y in in_chunks(first, second):
        with np.errstate(all="ignore"):
            steps = np.abs(np.subtract(x, y, dtype=np.result_type(x, y, float)))
        steps[(x == y) | ((x != x) & (y != y))] = 0
        largest = float(steps.max())
        if not math.isfinite(largest):
            return math.inf
        if largest:
            total = math.hypot(total, largest * float(np.linalg.norm(steps / largest)))
    return total
