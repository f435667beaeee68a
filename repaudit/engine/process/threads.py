"""How many threads a run may use. The number changes the last bits of a sum."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

_OURS = "REPAUDIT_THREADS"
_OF_LINEAR_ALGEBRA = (
    *(f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "NUMEXPR", "BLIS")),
    "VECLIB_MAXIMUM_THREADS",
)
_OF_OTHER_POOLS = (
    *(f"{name}_NUM_THREADS" for name in ("NUMBA", "RAYON", "JULIA", "R_DATATABLE")),
    "POLARS_MAX_THREADS",
    "TF_NUM_INTRAOP_THREADS",
)

_in_place: list[int] = []


def allowed() -> int:
    """The number for runs in this process."""
    return _in_place[-1] if _in_place else int(os.environ.get(_OURS, 1))


def variables(count: int | None) -> dict[str, str]:
    """The environment of a process that is to use `count` threads.

    None is the default: one thread for linear algebra. It leaves other pools alone, since numba
    would refuse code that asks for more threads than its variable allows.
    """
    if count is None:
        return dict.fromkeys((_OURS, *_OF_LINEAR_ALGEBRA), "1")
    # OpenMP's limit holds even for a library that is told its own number of threads.
    return for_every_pool(count) | ({"OMP_THREAD_LIMIT": "1"} if count == 1 else {})


def for_every_pool(count: int) -> dict[str, str]:
    return dict.fromkeys((_OURS, *_OF_LINEAR_ALGEBRA, *_OF_OTHER_POOLS), str(count))


@contextmanager
def limited_to(count: int) -> Iterator[None]:
    """For runs in the caller's own process, whose libraries are loaded already."""
    from threadpoolctl import threadpool_limits

    _in_place.append(count)
    try:
        with threadpool_limits(count):
            yield
    finally:
        _in_place.pop()
