"""Find the first place where two captured outputs differ."""

import functools
import itertools
import math
import operator
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from repaudit.errors import RepauditError
from repaudit.outputs.cells import cell, fits_floats, in_chunks, is_numeric
from repaudit.outputs.describe import describe, index_step, key_step
from repaudit.outputs.snapshot import Captured, fits_float
from repaudit.outputs.tolerance import Tolerance, allowed, exactly_within, size_of

_ABSENT = "absent"
_TABLES = ("DataFrame", "polars DataFrame", "Arrow table")


@dataclass(frozen=True)
class Difference:
    """Where two outputs first differ, and what each holds there."""

    path: str
    first: str
    second: str


def difference(a: Captured, b: Captured, *, tolerance: Tolerance = 0.0) -> Difference | None:
    """None if the outputs are the same, with numbers allowed to differ by `tolerance`.

    The tolerance is absolute, or relative if it is a percentage such as "5%". It applies to
    integers too, since 1 and 1.0 are one number, but never to booleans, set elements, dict keys,
    or the labels of rows and columns.

    >>> difference(capture({"w": [1, 2]}), capture({"w": [1, 3]}))
    Difference(path='output["w"][1]', first='2', second='3')
    """
    if a.digest == b.digest:
        return None
    if not 0 <= size_of(tolerance) < math.inf:
        raise RepauditError(f"The tolerance must be finite and at least 0, not {tolerance}.")
    found = _differ(a, b, tolerance, set())
    return found and replace(found, path="output" + found.path)


def matching_parts(
    a: Captured, b: Captured
) -> Iterator[tuple[Any, Captured, Captured, bool]] | None:
    """(place, part of a, part of b, whether exact) for containers of one form, or else None."""
    if a.kind != b.kind:
        return None
    x, y = a.data, b.data
    if _are_blocks_of_one_form(a, b):
        return ((i, cell(x.cells, i), cell(y.cells, i), False) for i in range(len(x.cells)))
    if a.kind == "record" and x.label == y.label and _steps(a) == _steps(b):
        pairs = zip(x.fields, y.fields, strict=True)
        return ((one.step, one.value, other.value, one.exact) for one, other in pairs)
    if a.kind == "dict" and Counter(key for key, _ in x) == Counter(key for key, _ in y):
        values: dict[Captured, list[Captured]] = {}
        for key, value in reversed(y):
            values.setdefault(key, []).append(value)
        return ((key, value, values[key].pop(), False) for key, value in x)
    return None


def fold_numbers(
    a: Captured,
    b: Captured,
    measure: Callable[[np.ndarray, np.ndarray], float],
    combine: Callable[[float, float], float],
    known: dict[tuple[Captured, Captured], float | None] | None = None,
) -> float | None:
    """Measure each pair of matching arrays of numbers, and combine the measures.

    NaN if anything but numbers differs, and None for equal outputs that hold no numbers.
    `known` has the parts measured so far. A cached inner function would be a cycle of references,
    and keep large outputs in memory.
    """
    if (numbers := _matching_numbers(a, b)) is not None:
        return measure(*numbers)
    if (parts := matching_parts(a, b)) is None:
        return math.nan if a != b else 0.0 if a.kind == "number" else None
    known, measures = {} if known is None else known, []
    for _, one, other, is_exact in parts:
        if is_exact:
            found = math.nan if one != other else None
        elif (one, other) in known:
            found = known[one, other]
        else:
            found = known[one, other] = fold_numbers(one, other, measure, combine, known)
        if found is not None:
            if math.isnan(found):
                return found
            measures.append(found)
    return functools.reduce(combine, measures) if measures else None


def _matching_numbers(a: Captured, b: Captured) -> tuple[np.ndarray, np.ndarray] | None:
    """The numbers of two scalars, arrays or lists of one form, side by side, or else None."""
    if a.kind == b.kind == "number" and fits_float(a.data) and fits_float(b.data):
        return np.array([a.data + 0.0]), np.array([b.data + 0.0])
    if (packed := _packed_cells(a, b)) is not None:
        return packed[1:] if all(map(is_numeric, packed[1:])) else None
    return _numbers_among_words(a, b) if _are_mixed(a, b) else None


def _are_blocks_of_one_form(a: Captured, b: Captured) -> bool:
    x, y = a.data, b.data
    return a.kind == b.kind == "block" and (x.label, x.shape) == (y.label, y.shape)


def _are_mixed(a: Captured, b: Captured) -> bool:
    """Whether they are lists of one form, whose cells could not be packed."""
    return _are_blocks_of_one_form(a, b) and type(a.data.cells) is type(b.data.cells) is tuple


def _packed_cells(a: Captured, b: Captured) -> tuple[Any, np.ndarray, np.ndarray] | None:
    """For packed or sparse arrays of one form: flat positions, and the cells of each at those."""
    x, y = a.data, b.data
    if _are_blocks_of_one_form(a, b) and tuple not in (type(x.cells), type(y.cells)):
        return range(len(x.cells)), x.cells, y.cells
    if not (a.kind == b.kind == "sparse" and x.shape == y.shape):
        return None
    positions = np.union1d(x.positions, y.positions)
    first, second = (np.zeros(len(positions), each.values.dtype) for each in (x, y))
    first[positions.searchsorted(x.positions)] = x.values
    second[positions.searchsorted(y.positions)] = y.values
    return positions, first, second


def _numbers_among_words(a: Captured, b: Captured) -> tuple[np.ndarray, np.ndarray] | None:
    """For mixed lists, or lists of mixed rows, that hold only numbers and the same words."""
    first, second = [], []
    for one, other in zip(a.data.cells, b.data.cells, strict=True):
        is_row = one.kind == "block" and _are_mixed(one, other)
        row = zip(one.data.cells, other.data.cells, strict=True) if is_row else [(one, other)]
        for x, y in row:
            if x.kind == y.kind == "number" and _is_double(x.data) and _is_double(y.data):
                first.append(x.data)
                second.append(y.data)
            elif x.kind != "text" or x.digest != y.digest:
                return None
    return (np.array(first, float), np.array(second, float)) if first else None


def _is_double(number: Any) -> bool:
    return type(number) is float or (type(number) is int and abs(number) <= 2**53)


def _differ(
    a: Captured, b: Captured, tolerance: Tolerance, close: set[object]
) -> Difference | None:
    """The first difference. `close` holds the pairs found close enough, to compare each once."""
    if a.digest == b.digest or (a.digest, b.digest, tolerance) in close:
        return None
    if a.kind == b.kind == "number" and tolerance and _within(a.data, b.data, tolerance):
        return None
    numbers = _numbers_among_words(a, b) if tolerance and _are_mixed(a, b) else None
    if numbers is not None and _plainly_close(*numbers, tolerance).all():
        return None
    packed = _packed_cells(a, b)
    parts = matching_parts(a, b) if packed is None else _suspects(packed, tolerance)
    if parts is None:
        return _mismatch(a, b)
    for place, x, y, exact in parts:
        found = _differ(x, y, 0.0 if exact else tolerance, close)
        if found:
            return replace(found, path=_step(a, place) + found.path)
    if not tolerance:  # No part differs, but the digests do, and they define exact sameness.
        return _mismatch(a, b)
    close.add((a.digest, b.digest, tolerance))
    return None


def _step(container: Captured, place: Any) -> str:
    if container.kind == "record":
        return str(place)
    return key_step(place) if container.kind == "dict" else index_step(place, container.data.shape)


def _steps(record: Captured) -> list[str]:
    return [field.step for field in record.data.fields]


def _within(x: Any, y: Any, tolerance: Tolerance) -> bool:
    if isinstance(x, complex) or isinstance(y, complex):
        return _within(x.real, y.real, tolerance) and _within(x.imag, y.imag, tolerance)
    if any(isinstance(number, float) and not math.isfinite(number) for number in (x, y)):
        return bool(x == y or (x != x and y != y))
    return exactly_within(Fraction(x), Fraction(y), tolerance)


def _suspects(
    packed: tuple[Any, np.ndarray, np.ndarray], tolerance: Tolerance
) -> Iterator[tuple[int, Captured, Captured, bool]]:
    """Those of the `_packed_cells` that whole-array arithmetic cannot show to be close."""
    for positions, x, y in in_chunks(*packed):
        if is_numeric(x) and is_numeric(y) and fits_floats(x) and fits_floats(y):
            fine = _plainly_close(x.real, y.real, tolerance)
            if "c" in (x.dtype.kind, y.dtype.kind):
                fine &= _plainly_close(x.imag, y.imag, tolerance)
        elif x.dtype == y.dtype or x.dtype.kind == y.dtype.kind == "U":
            fine = x == y
        else:
            fine = np.zeros(len(x), dtype=bool)
        for index in np.flatnonzero(~fine).tolist():
            yield int(positions[index]), cell(x, index), cell(y, index), False


def _plainly_close(x: np.ndarray, y: np.ndarray, tolerance: Tolerance) -> np.ndarray:
    with np.errstate(all="ignore"):
        x, y = x.astype(float), y.astype(float)
        # Strictly less: a difference that rounds to the tolerance itself is left to `_within`.
        is_near = np.abs(x - y) < allowed(x, y, tolerance)
        close: np.ndarray = (x == y) | is_near | (np.isnan(x) & np.isnan(y))
    return close


def _mismatch(a: Captured, b: Captured) -> Difference:
    """Describe two values that differ as wholes, as narrowly as their kind allows."""
    kind = a.kind if a.kind == b.kind else None
    if kind == "set":
        only_a, only_b = Counter(a.data) - Counter(b.data), Counter(b.data) - Counter(a.data)
        name = min(map(describe, only_a or only_b))
        sides = [f"a set with {name}", f"a set without {name}"]
        return Difference("", *(sides if only_a else reversed(sides)))
    if kind == "dict" or (kind == "record" and a.data.label == b.data.label):
        ours, theirs = _entries(a), _entries(b)
        if kind == "record" and a.data.fields[:1] != b.data.fields[:1] and a.data.label in _TABLES:
            found = _differ(a.data.fields[0].value, b.data.fields[0].value, 0.0, set())
            if found:
                return replace(found, path=".columns" + found.path)
        for place in (*ours, *theirs):
            if (place in ours) != (place in theirs):
                held = [describe(x[place]) if place in x else _ABSENT for x in (ours, theirs)]
                return Difference(_step(a, place), *held)
    if kind in ("text", "bytes") and (shared := _shared_length(a.data, b.data)) > 40:
        rests = [describe(x._replace(data=x.data[shared:])) for x in (a, b)]
        return Difference(f"[{shared}:]", *rests)
    first, second = describe(a), describe(b)
    if first == second:
        first, second = f"{first} (#{a.digest.hex()[:6]})", f"{second} (#{b.digest.hex()[:6]})"
    return Difference("", first, second)


def _shared_length(first: Any, second: Any) -> int:
    return sum(itertools.takewhile(bool, map(operator.eq, first, second)))


def _entries(value: Captured) -> dict[Any, Captured]:
    if value.kind == "dict":
        return dict(value.data)
    return {field.step: field.value for field in value.data.fields}
