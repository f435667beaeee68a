"""Turn a broken assumption into an error that names it."""

import math
import os
from collections.abc import Callable
from contextlib import suppress
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from repaudit.errors import RepauditError

Array = NDArray[np.float64]

_REAL = (float, int, Real)  # The first two are much quicker to test.
_ALWAYS_FITS = 2**27  # Bytes. A choice, which spares small jobs the look at the machine.
_ASSUMED_MEMORY = 2**33  # Where the system does not say. A choice: that of a small laptop.


def _requiring(what: str, holds: Callable[[Any], bool]) -> Callable[..., None]:
    """A check of numbers that are passed by name, as in `positive(mu=mu)`."""

    def check(**values: Any) -> None:
        for name, value in values.items():
            if not (isinstance(value, _REAL) and math.isfinite(value) and holds(value)):
                raise RepauditError(f"{name} must be {what}, not {value!r}.")

    return check


finite = _requiring("a finite number", lambda x: True)
positive = _requiring("a finite number > 0", lambda x: x > 0)
non_negative = _requiring("a finite number >= 0", lambda x: x >= 0)
whole = _requiring("a whole number >= 1", lambda x: x >= 1 and x == int(x))
probability = _requiring("a probability in (0, 1]", lambda x: 0 < x <= 1)


def one_of(name: str, value: str, *choices: str) -> None:
    if value not in choices:
        raise RepauditError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}.")


def failure_probability(rho: float, delta: float | None) -> float:
    """The delta that goes with rho: the user's if it is below rho/2, and rho/4 by default."""
    probability(rho=rho)
    if delta is None:
        return rho / 4
    probability(delta=delta)
    if delta >= rho / 2:
        raise RepauditError(
            f"The guarantee needs delta < rho/2, but delta = {delta} and rho = {rho}. Each of the "
            "two samples may fail with probability delta, which leaves nothing of rho. "
            "Leave delta out to use rho/4."
        )
    return delta


def generator(rng: object) -> None:
    if not isinstance(rng, np.random.Generator):
        raise RepauditError(
            f"rng must be a numpy Generator, not {type(rng).__name__}. It is the shared "
            "randomness: give each run np.random.default_rng(seed), with the same seed."
        )


def real_array(name: str, value: Any) -> Array:
    try:
        array = np.asarray(value)
        if array.dtype.kind in "biufO":
            return array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        if "NAType" in str(error):
            raise RepauditError(f"{name} has missing entries. Drop or fill them.") from None
        raise RepauditError(f"{name} must be an array of real numbers: {error}") from error
    raise RepauditError(f"{name} must be an array of real numbers, not of {array.dtype}.")


def finite_array(name: str, value: Any, shape: tuple[int, ...] | None = None) -> Array:
    array = real_array(name, value)
    if shape is not None and array.shape != shape:
        raise RepauditError(f"{name} must have shape {shape}, not {array.shape}.")
    if np.count_nonzero(np.isfinite(array)) < array.size:  # `all` is slow on small arrays
        raise RepauditError(f"{name} holds NaN or infinity. Every entry must be finite.")
    return array


def fits_in_memory(size: float, what: str, way_out: str) -> None:
    """Refuse a job of `size` bytes that would take over half of the machine's memory."""
    if size > _ALWAYS_FITS and size > (allowed := _memory() / 2):
        raise RepauditError(
            f"{what} needs about {size / 1e9:.3g} GB of memory, and {allowed / 1e9:.3g} GB "
            f"(half of this machine's) is allowed. {way_out}"
        )


def _memory() -> int:
    limits = []
    with suppress(AttributeError, OSError, ValueError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    with suppress(OSError, ValueError):  # a container's limit
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limits, default=_ASSUMED_MEMORY)
