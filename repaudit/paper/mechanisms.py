"""Calling a rounding or a sampler that may be anyone's, and may do anything."""

from collections.abc import Callable
from typing import Any

import numpy as np

from repaudit import algorithms
from repaudit.engine.process import heartbeat
from repaudit.engine.process.failures import users_traceback
from repaudit.paper.lab import Array
from repaudit.paper.values import Fault

SIGNATURES = {
    "round_to_grid": "round_to_grid(x, a, rng)",
    "correlated_sample": "correlated_sample(density, propose, ceiling, rng)",
    "exponential_mechanism": "exponential_mechanism(loss, propose, eta, rng)",
}


def guarded(name: str, function: Callable[..., Any] | None) -> Callable[..., Array]:
    """`function`, or ours of that name, as `call(d, *arguments)` that returns d fresh floats."""
    chosen = getattr(algorithms, name) if function is None else function

    def call(d: int, *arguments: Any) -> Array:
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


def _vector(name: str, output: Any, d: int) -> Array:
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
