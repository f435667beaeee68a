"""A sample, with or without weights, and the n that a guarantee may use for it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from repaudit.algorithms import _checks as checks
from repaudit.algorithms._checks import Array
from repaudit.errors import RepauditError


@dataclass(frozen=True)
class Sample:
    """Rows, and each row's share of the empirical risk. The shares sum to 1."""

    arrays: tuple[NDArray[Any], ...]
    is_tuple: bool
    shares: Array
    size: float  # the largest n for which the concentration bounds hold
    weighted: bool

    def blocks(self, rows: int) -> Iterator[tuple[Any, Array]]:
        """The data in the user's own form and its shares, at most `rows` rows at a time."""
        for start in range(0, len(self.shares), rows):
            parts = tuple(array[start : start + rows] for array in self.arrays)
            yield (parts if self.is_tuple else parts[0]), self.shares[start : start + rows]

    def dimension(self, d: int | None) -> int:
        """d if it is given, else the number of columns of the first array."""
        d = self.arrays[0][:1].size if d is None else d
        checks.whole(d=d)
        return int(d)

    def guaranteed_n(self, n: float | None) -> float:
        """The n that sets a width or a temperature. It has to be the same in every run."""
        if n is None and self.weighted:
            raise RepauditError(
                "With weights, also pass n: a number fixed beforehand, at most the effective size "
                f"sum(w)^2 / sum(w^2), here {self.size:.6g}. An n taken from each run's own "
                "weights would give each run its own grid. If the weights say how often each row "
                "was drawn, pass them as counts."
            )
        if n is None:
            return self.size
        checks.positive(n=n)
        if n > self.size * (1 + 1e-12):
            raise RepauditError(
                f"n = {n:.6g} is more than this sample is worth: its effective size is "
                f"{self.size:.6g}. The guarantee would not hold. Lower n, or draw more points."
            )
        return n


def read_sample(data: Any, counts: ArrayLike | None, weights: ArrayLike | None) -> Sample:
    """Check `data`, an array of rows or a tuple of such arrays, and its counts or weights."""
    is_tuple = isinstance(data, tuple)
    arrays = tuple(_rows(part) for part in (data if is_tuple else (data,)))
    lengths = {len(array) for array in arrays}
    if len(lengths) != 1:
        raise RepauditError(f"The arrays in data must be equally long, not {sorted(lengths)}.")
    (rows,) = lengths
    if counts is None and weights is None:
        return Sample(arrays, is_tuple, np.full(rows, 1 / rows), rows, weighted=False)
    if counts is not None and weights is not None:
        raise RepauditError("Pass counts or weights, not both.")

    name = "counts" if weights is None else "weights"
    mass = checks.finite_array(name, counts if weights is None else weights, (rows,))
    if mass.min() < 0 or mass.max() == 0:
        raise RepauditError(f"{name} must be >= 0, and not all 0.")
    if weights is None and (mass != np.floor(mass)).any():
        raise RepauditError(
            "counts must be whole numbers: how often each row was drawn. Pass others as weights."
        )
    if weights is None and mass.sum() >= 2**53:
        raise RepauditError(
            "counts must sum to less than 2**53 = 9.0e15. Beyond that, floating point would give "
            "two samples of one size different n."
        )
    shares = mass / mass.max()
    shares /= shares.sum()
    size = mass.sum() if weights is None else 1 / np.square(shares).sum()
    if not (kept := mass > 0).all():
        arrays, shares = tuple(array[kept] for array in arrays), shares[kept]
    return Sample(arrays, is_tuple, shares, float(size), weighted=weights is not None)


def _rows(part: Any) -> NDArray[Any]:
    if np.ma.is_masked(part):
        raise RepauditError("data has masked entries. Drop or fill those rows first.")
    try:
        array = np.asarray(part)
    except ValueError as error:
        raise RepauditError(f"data must be an array of rows, or a tuple of them: {error}") from None
    if array.ndim == 0 or array.size == 0:
        raise RepauditError("data must be a dense array with at least one row, or a tuple of them.")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise RepauditError("data holds NaN or infinity. Drop or fill those rows first.")
    return array
