"""Worlds that answer very differently, for the control."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Distorted:
    """A world whose answers go through `change` before the algorithm sees them."""

    target: Any
    change: Callable[[Any], Any]

    def answer(self, given: Any, function: str) -> Any:
        if type(given) is tuple and function == "step" and len(given) > 1:
            return (given[0], self.answer(given[1], ""), *given[2:])  # Gymnasium's reward.
        if type(given) is tuple:
            return tuple(self.change(item) if _kind(item) == "f" else item for item in given)
        if type(given) is list:
            return [self.answer(item, "") for item in given]
        return self.change(given) if _kind(given) in "bif" else given


def _kind(value: Any) -> str:
    is_numeric = isinstance(value, int | float | np.generic | np.ndarray)
    return np.asarray(value).dtype.kind if is_numeric else "O"


def reversed_(value: Any) -> Any:
    """Reverses the order of rewards, so that the best arm becomes the worst."""
    return value ^ True if _kind(value) == "b" else 1 - value


def nothing(value: Any) -> Any:
    """Every answer is zero or false."""
    return value & False if _kind(value) == "b" else 0 * value


def magnified(value: Any) -> Any:
    """Far outside the usual range of rewards, which is [0, 1]. The exact factors do not matter."""
    return value | True if _kind(value) == "b" else 30 * value + 100
