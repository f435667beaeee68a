"""Checking what a statement's check or mechanism gives, so that no slip passes for a result."""

import math
import numbers
import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from repaudit import algorithms
from repaudit.engine.process import heartbeat
from repaudit.engine.process.failures import users_traceback
from repaudit.record.paper import StatementStatus

_ROUNDING = 1e-9  # A choice: the share of its range by which rounding may carry a value outside it.
SIGNATURES = {
    "round_to_grid": "round_to_grid(x, a, rng)",
    "correlated_sample": "correlated_sample(density, propose, ceiling, rng)",
    "exponential_mechanism": "exponential_mechanism(loss, propose, eta, rng)",
}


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


def guarded(name: str, function: Callable[..., Any] | None) -> Callable[..., NDArray[np.float64]]:
    """`function`, or ours of that name, as `call(d, *arguments)` that returns d fresh floats."""
    chosen = getattr(algorithms, name) if function is None else function

    def call(d: int, *arguments: Any) -> NDArray[np.float64]:
        heartbeat.begin()
        try:
            output = chosen(*arguments)
        except (Exception, SystemExit) as error:
            error = error.with_traceback(error.__traceback__ and error.__traceback__.tb_next)
            message = f"{SIGNATURES[name]} raised an exception.\n{users_traceback(error)}"
            raise Fault("raised", message) from None
        finally:
            heartbeat.rest()
        return _vector(name, output, d)

    return call


def _vector(name: str, output: Any, d: int) -> NDArray[np.float64]:
    try:
        array = np.asarray(output)
    except Exception:
        array = np.array(None)
    if array.dtype.kind not in "iuf":
        found = f"an array of {array.dtype}" if array.ndim else f"a {type(output).__name__}"
    elif array.shape != (d,):
        found = f"shape {array.shape}"
    elif np.count_nonzero(np.isfinite(array)) < d:
        found = "NaN or infinity"
    else:
        return array.astype(np.float64)  # a copy, since the next call may reuse the buffer
    message = f"{name} must return finite real numbers of shape ({d},), but it returned {found}."
    raise Fault("wrong-shape", message)
