"""Checking the numbers that a statement's code gives, so that a slip never passes for a result."""

import math
import numbers
import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np

from repaudit.record.paper import StatementStatus

_ROUNDING = 1e-9  # A choice: the share of its range by which rounding may carry a value outside it.


class Fault(Exception):
    """The code gave no answer that a bound could judge."""

    def __init__(self, status: StatementStatus, message: str) -> None:
        super().__init__(message)
        self.status, self.message = status, message


def number(what: str, value: Any) -> float:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, (float, np.bool_, numbers.Real)):
        raise _bad(f"{what} must be one number, but it is {reprlib.repr(value)}.")
    try:
        found = float(value)
    except OverflowError:
        raise _bad(f"{what} is too large for floating point. Compare logarithms.") from None
    if math.isnan(found):
        raise _bad(f"{what} is NaN.")
    return found


def quantity(what: str, value: Any) -> float:
    """A number that is no truth value. A failed comparison would pass for the small value 0."""
    if isinstance(value, bool | np.bool_):
        raise _bad(f"{what} must be a number, not {value}. Give each side of the inequality.")
    return number(what, value)


def truth(value: Any) -> float:
    if value is True or value is False:
        return value
    if (found := number("the event", value)) not in (0, 1):
        raise _bad(f"the event must be True or False, but it is {found:g}.")
    return found


def inside(what: str, value: Any, low: float, high: float) -> float:
    found, room = number(what, value), _ROUNDING * (high - low)
    if not low - room <= found <= high + room:
        raise _bad(f"{what} is {found:.10g}, outside its declared range [{low:g}, {high:g}].")
    return found


def interval(within: Any) -> tuple[float, float]:
    if not (isinstance(within, tuple | list) and len(within) == 2):
        raise _bad(f"`within` must be a pair (low, high), not {reprlib.repr(within)}.")
    low, high = (number("an end of `within`", end) for end in within)
    if not 0 <= high - low < math.inf:
        raise _bad(f"`within` must be finite, with low <= high, not ({low:g}, {high:g}).")
    return low, high


def require_function(what: str, value: Callable[..., Any]) -> None:
    if not callable(value):
        raise _bad(
            f"{what} must be a function of rng, not {reprlib.repr(value)}. For one that you "
            "have computed exactly, use lab.always."
        )


def _bad(why: str) -> Fault:
    return Fault("bad-value", f"On this case {why}")
