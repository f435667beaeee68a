"""Rounding on lattices, whose cells have less wall than a cube for the same error.

The decoders are those of Conway and Sloane, *Fast quantizing and decoding algorithms for lattice
quantizers and codes* (1982). D_k holds the integer points with an even sum, and D_k+ adds a copy
moved by (1/2, ..., 1/2). D_8+ is E8. For an odd k the two copies are not quite a lattice, but
their cells are still convex and congruent, which is all that rounding needs.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from repaudit.algorithms import _checks as checks
from repaudit.algorithms._checks import Array
from repaudit.algorithms.rounding import FARTHEST_CELL
from repaudit.errors import RepauditError

_HEXAGONAL_PERIOD = (math.sqrt(2), math.sqrt(6))


def round_to_lattice(
    x: ArrayLike, a: float, rng: np.random.Generator, *, basis: ArrayLike | None = None
) -> Array:
    """The nearest point to x of a randomly shifted lattice, stretched by a.

    `basis` gives the metric: the lattice's points p become a * basis @ p, and the length of a step
    v is |basis^-1 v|. A vector stands for a diagonal matrix. The result is unbiased, and its error
    has the same law wherever x is. An x of any shape is one point with d = x.size coordinates.

    >>> first, second = (round_to_lattice([x, 2], 1, np.random.default_rng(7)) for x in (1, 1.001))
    >>> np.array_equal(first, second)
    True
    """
    checks.positive(a=a)
    checks.generator(rng)
    point = checks.finite_array("x", x)
    if point.size == 0:
        raise RepauditError("x is empty: there is nothing to round.")
    axes = a * (np.ones(point.size) if basis is None else checks.finite_array("basis", basis))
    if axes.shape not in ((point.size,), (point.size, point.size)):
        raise RepauditError(
            f"x has {point.size} coordinates, so basis must be a vector or a square matrix of "
            f"that size, not of shape {axes.shape}."
        )
    return round_in_frame(point.ravel(), axes, inverse_of(axes), rng).reshape(point.shape)


def round_in_frame(x: Array, axes: Array, inverse: Array, rng: np.random.Generator) -> Array:
    """`round_to_lattice` for a caller that has checked its arguments and keeps the inverse."""
    shift = random_shifts(1, len(x), rng)[0]
    with np.errstate(over="ignore", invalid="ignore"):
        place = _apply(inverse, x)
    if not np.abs(place).max() < FARTHEST_CELL:
        raise RepauditError(
            f"The lattice is too fine for floating point beside a coordinate of "
            f"{np.abs(x).max():.3g}: the random shift would be lost. Use a wider one, or subtract "
            "a fixed centre."
        )
    # The result depends on x only through the nearest point, so equal cells give equal bits.
    rounded = _apply(axes, nearest_points((place + shift)[None])[0] - shift)
    if not np.isfinite(rounded).all():
        raise RepauditError("The rounded point overflows. Rescale x and the lattice.")
    return rounded


def inverse_of(axes: Array) -> Array:
    try:
        with np.errstate(all="ignore"):
            if axes.ndim == 1:
                inverse = 1 / axes
            else:  # Coordinates in very different units would mislead the pivoting.
                units = np.abs(axes).max(axis=1)
                inverse = np.linalg.inv(axes / units[:, None]) / units
        if np.isfinite(inverse).all():
            return inverse
    except np.linalg.LinAlgError:
        pass
    raise RepauditError("The basis is singular: it must span every direction.")


def _apply(matrix: Array, vector: Array) -> Array:
    # Not BLAS, whose last bits depend on the processor and the number of threads.
    return matrix * vector if matrix.ndim == 1 else np.asarray((matrix * vector).sum(axis=1))


def block_sizes(d: int) -> list[int]:
    """Blocks of 8, the last of which takes in the dimensions left over."""
    return [d] if d < 8 else [8] * (d // 8 - 1) + [8 + d % 8]


def lattice_name(d: int) -> str:
    """Such as `E8^2 x D11+`."""
    *eights, last = block_sizes(d)
    name = {1: "A1", 2: "A2", 8: "E8"}.get(last, f"D{last}+" if last > 5 else f"D{last}")
    count = len(eights) + (last == 8)
    power = [] if not count else ["E8" if count == 1 else f"E8^{count}"]
    return " x ".join(power if last == 8 else [*power, name])


def random_shifts(count: int, d: int, rng: np.random.Generator) -> Array:
    """Rows uniform on a whole period of the lattice. The unit cube would be only part of one."""
    return rng.random((count, d)) * (_HEXAGONAL_PERIOD if d == 2 else 2.0)


def nearest_points(points: Array) -> Array:
    """For each row, the nearest point of the lattice of its dimension."""
    count, d = points.shape
    if d == 1:
        return 2 * np.rint(points / 2)
    if d == 2:
        return _nearest_hexagonal(points)
    if d <= 5:
        return _nearest_even(points)
    split = d - block_sizes(d)[-1]
    last = _nearest_even_or_half(points[:, split:])
    if not split:
        return last
    eights = _nearest_even_or_half(points[:, :split].reshape(-1, 8))
    return np.hstack([eights.reshape(count, split), last])


def _nearest_even(points: Array) -> Array:
    """D_k: round each coordinate, and if the sum is odd, round the worst one the other way."""
    nearest = np.rint(points)
    odd = np.flatnonzero(nearest.sum(axis=1) % 2)
    errors = points[odd] - nearest[odd]
    worst = np.abs(errors).argmax(axis=1)
    nearest[odd, worst] += np.copysign(1, errors[np.arange(len(odd)), worst])
    return nearest


def _nearest_even_or_half(points: Array) -> Array:
    return _nearer(points, _nearest_even(points), _nearest_even(points - 0.5) + 0.5)


def _nearest_hexagonal(points: Array) -> Array:
    """A2: the corners of a grid of rectangles, and their centres."""
    period = np.array(_HEXAGONAL_PERIOD)
    cells = points / period
    return _nearer(points, np.rint(cells) * period, (np.floor(cells) + 0.5) * period)


def _nearer(points: Array, first: Array, second: Array) -> Array:
    takes_first = ((points - first) ** 2).sum(axis=1) <= ((points - second) ** 2).sum(axis=1)
    return np.where(takes_first[:, None], first, second)
