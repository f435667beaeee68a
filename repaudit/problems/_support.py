"""Finite supports, and draws from them."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from repaudit.errors import RepauditError

Array = NDArray[np.float64]

MAX_DIMENSION = 4096  # the 2 d points +-e_i are stored densely: 268 MB here


def whole(name: str, value: float, most: float) -> int:
    if not (isinstance(value, Real) and 1 <= value <= most and value == int(value)):
        raise RepauditError(f"{name} must be a whole number from 1 to {most:,}, not {value!r}.")
    return int(value)


def within(name: str, value: float, low: float, high: float) -> None:
    if not (isinstance(value, Real) and low < value <= high):
        raise RepauditError(f"{name} must lie in ({low}, {high}], not {value!r}.")


def signed_axes(d: int) -> Array:
    """e_1, ..., e_d, then -e_1, ..., -e_d."""
    identity = np.eye(whole("d", d, MAX_DIMENSION))
    return np.concatenate([identity, 0.0 - identity])


def vector(name: str, value: ArrayLike) -> Array:
    try:
        return np.atleast_1d(np.array(value, dtype=np.float64))
    except (TypeError, ValueError):
        raise RepauditError(f"{name} must be a vector of numbers, not {value!r}.") from None


def draw_rows(probabilities: Array, n: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """Which point each of n independent draws is."""
    if isinstance(n, Real) and n > 1e9:
        raise RepauditError(f"{n:.3g} rows would not fit in memory. Use sample_counts.")
    return _generator(rng).choice(len(probabilities), size=whole("n", n, 10**9), p=probabilities)


def draw_counts(probabilities: Array, n: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """How often each point comes up in n independent draws."""
    return _generator(rng).multinomial(whole("n", n, 2**53 - 1), probabilities)


def _generator(rng: np.random.Generator) -> np.random.Generator:
    if not isinstance(rng, np.random.Generator):
        raise RepauditError(f"rng must be a Generator, np.random.default_rng(seed), not {rng!r}.")
    return rng
