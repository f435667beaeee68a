"""Signs that an audit may not be asking what its author meant."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np

from repaudit.outputs.cells import in_chunks, is_numeric
from repaudit.outputs.compare import difference, fold_numbers
from repaudit.outputs.gaps import packed_arrays
from repaudit.outputs.sameness import partition, projector
from repaudit.outputs.snapshot import Captured, Uncomparable, contents

# Differences below this share of an array's largest number are put down to rounding. They are
# choices: about 4,500 units in the last place of a double, and 17 of a single.
_DOUBLE_NOISE = 1e-12
_SINGLE_NOISE = 2e-6
# Sorting labels and fitting a span take many times an array's memory, hence this chosen limit.
_MOST_CELLS_REARRANGED = 100_000


@dataclass(frozen=True)
class NearMiss:
    """A slight way in which two outputs differ, and the flag that would ignore it."""

    kind: Literal["last-bits", "sign", "relabelling"]
    flag: str


def near_miss(a: Captured, b: Captured) -> NearMiss | None:
    """Whether two outputs differ only by rounding, by signs, or by the names of clusters.

    >>> near_miss(capture(0.1 + 0.2), capture(0.3))
    NearMiss(kind='last-bits', flag='--tolerance 1e-12')
    """
    if a == b:
        return None
    noise = fold_numbers(a, b, _rounding_noise, max)
    if noise and noise < 1e300:
        tolerance = f"1e{math.ceil(math.log10(noise))}"
        if difference(a, b, tolerance=float(tolerance)) is None:
            return NearMiss("last-bits", f"--tolerance {tolerance}")
    arrays = packed_arrays(a, b)
    if arrays is None or arrays[0].size > _MOST_CELLS_REARRANGED:
        return None
    if _relabelled(*arrays):
        return NearMiss("relabelling", "--compare clusters")
    if _signs_flipped(*arrays):
        return NearMiss("sign", "--compare subspace")
    return None


def is_nothing(captured: Captured) -> bool:
    """Whether an output is None or NaN throughout. An empty set or list is a real answer.

    >>> is_nothing(capture(None)), is_nothing(capture([]))
    (True, False)
    """
    return _is_nothing(captured, set())


def has_nan_part(captured: Captured) -> bool:
    """Whether an output directly holds an array of nothing but NaN, as a diverged fit does.

    >>> has_nan_part(capture({"weights": np.full(3, np.nan), "steps": 10}))
    True
    """
    parts = islice(contents(captured), None if captured.kind == "record" else 100)
    return any(part.kind == "block" and is_nothing(part) for _, part in parts)


def _is_nothing(value: Captured, blank: set[bytes]) -> bool:
    """`blank` holds the digests of parts found to be so, since one may come many times."""
    kind, data = value.kind, value.data
    if kind == "missing" or value.digest in blank:
        return True
    if kind == "number":
        return bool(data != data)
    if kind == "block" and not isinstance(data.cells, tuple):
        cells = data.cells
        return bool(cells[0] != cells[0] and (cells != cells).all())
    if kind == "record" and data.label == "masked array" and data.fields[0].step == ".mask":
        mask, shown = (field.value.data.cells for field in data.fields)
        if is_numeric(shown):
            return bool((mask | np.isnan(shown)).all())
    parts = enumerate(data) if kind == "set" else contents(value)
    are_blank = (_is_nothing(part, blank) for place, part in parts if place != ".attrs")
    if next(are_blank, False) and all(are_blank):
        blank.add(value.digest)
    return value.digest in blank


def _rounding_noise(first: np.ndarray, second: np.ndarray) -> float:
    """A tolerance that covers the differences if they are only rounding, or else infinity."""
    if all(np.array_equal(x, y) for x, y in _finite_chunks(first, second)):
        return 0.0
    largest, whole, single = 0.0, True, True
    with np.errstate(all="ignore"):
        for x, y in _finite_chunks(first, second):
            largest = max(largest, float(np.abs(x).max(initial=0)))
            whole = whole and _is_whole(x[x != y]) and _is_whole(y[x != y])
            single = single and all((side.astype(np.complex64) == side).all() for side in (x, y))
        if whole:
            return math.inf
        noise = (_SINGLE_NOISE if single else _DOUBLE_NOISE) * largest
        for x, y in _finite_chunks(first, second):
            # One huge entry must not excuse a real change in a small one.
            own_size = np.maximum(np.abs(x), np.abs(y))
            allowed = np.minimum(noise, np.maximum(1e-3 * own_size, noise / max(1, largest)))
            if not (np.abs(x - y) <= allowed).all():
                return math.inf
    return noise


def _finite_chunks(
    first: np.ndarray, second: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for x, y in in_chunks(first, second):
        finite = np.isfinite(x) & np.isfinite(y)
        yield x[finite] + np.float64(0), y[finite] + np.float64(0)


def _is_whole(numbers: np.ndarray) -> bool:
    return bool((numbers == np.round(numbers)).all())


def _relabelled(first: np.ndarray, second: np.ndarray) -> bool:
    try:
        clusters = partition(first)
        # One cluster, or a cluster for each point, would match whatever the values were.
        grouped = 2 <= clusters.max() + 1 <= len(clusters) / 2
        return bool(grouped and (clusters == partition(second)).all())
    except Uncomparable:
        return False


def _signs_flipped(first: np.ndarray, second: np.ndarray) -> bool:
    if first.ndim > 2 or not {first.dtype.kind, second.dtype.kind} <= set("iuf"):
        return False
    x, y = (np.atleast_2d(side).astype(float) for side in (first, second))
    if x.shape[0] > x.shape[1]:
        x, y = x.T, y.T
    with np.errstate(all="ignore"):
        noise = _SINGLE_NOISE * np.abs(x).max(axis=1)
        kept, flipped = (np.abs(x - sign * y).max(axis=1) <= noise for sign in (1, -1))
    if kept.all() or not (kept | flipped).all():
        return False
    try:
        projector(first)  # The flag must apply. This is the costly test, so it comes last.
    except Uncomparable:
        return False
    return True
