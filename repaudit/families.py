"""Sets of vectors for `hunt` to search, as in `family = {"p": Simplex(5)}`.

`sample` gets one vector of the set, as a numpy array.
"""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from repaudit import limits
from repaudit.errors import FamilyError

__all__ = ["Box", "Simplex"]


@dataclass(frozen=True)
class Simplex:
    """Every distribution on k outcomes: k numbers that are 0 or more, and sum to 1."""

    k: int

    def __post_init__(self) -> None:
        _require_dimension("Simplex(k)", "k", self.k, least=2)

    def __str__(self) -> str:
        return f"Simplex({self.k})"


@dataclass(frozen=True)
class Box:
    """Every vector of d real numbers from `low` to `high`, both included.

    Each end is one number, or a list with a number for each coordinate.
    """

    d: int
    low: Any
    high: Any

    def __post_init__(self) -> None:
        _require_dimension("Box(d, low, high)", "d", self.d, least=1)
        for name in ("low", "high"):
            end = np.asarray(getattr(self, name), dtype=object)
            if end.shape not in ((), (self.d,)) or not all(map(_is_moderate, end.flat)):
                raise FamilyError(
                    f"Box(d, low, high) needs `{name}` to be a finite number, or a list of "
                    f"d = {self.d} of them."
                )
        if not np.all(np.less(self.low, self.high)):
            raise FamilyError(
                f"{self} has nothing to search. `low` must be below `high` in every coordinate."
            )

    def __str__(self) -> str:
        low, high = (np.asarray(end).tolist() for end in (self.low, self.high))
        return f"Box({self.d}, {low}, {high})"


def _is_moderate(value: Any) -> bool:
    """Whether it is a number so far from infinity that the width of a box is finite too."""
    number = value.item() if isinstance(value, np.generic) else value
    return isinstance(number, int | float) and abs(number) < 1e300


def _require_dimension(call: str, name: str, value: Any, least: int) -> None:
    most = limits.COORDINATES
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        raise FamilyError(
            f"{call} needs `{name}` to be a whole number from {least} up to the limit of "
            f"{most:,}, not {value!r}."
        )
