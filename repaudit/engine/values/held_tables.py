"""The long arrays and lists of numbers that an object holds, or that its code names."""

import contextlib
import itertools
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from repaudit.engine.values.walk import Walk

_MOST_OBJECTS = 10_000


def long_tables(holder: Any, least: int, walk: Walk | None = None) -> list[NDArray[Any]]:
    return [
        array
        for part in itertools.islice((walk or Walk()).reachable([holder]), _MOST_OBJECTS)
        if type(part) is list or (hasattr(type(part), "shape") and hasattr(type(part), "__len__"))
        if (array := as_numbers(part)) is not None and array.size >= least
    ]


def as_numbers(value: Any) -> NDArray[Any] | None:
    with contextlib.suppress(Exception):
        array = np.asarray(value)
        return array if array.dtype.kind in "biuf" else None
    return None


def held_by_the_algorithm(names: Mapping[str, Any], length: int) -> list[Any]:
    return held_rows(map(names.get, ("algorithm", "estimator", "first_stage")), length)


def held_rows(holders: Iterable[Any], length: int) -> list[Any]:
    """The frames, series and arrays that have this many rows."""
    pandas = sys.modules.get("pandas")
    kinds = (np.ndarray, pandas.DataFrame, pandas.Series) if pandas else np.ndarray
    reached = itertools.islice(OutsideTables().reachable(holders), _MOST_OBJECTS)
    return [part for part in reached if isinstance(part, kinds) and part.shape[:1] == (length,)]


class OutsideTables(Walk):
    def of_object(self, value: Any) -> Iterable[Any]:
        return () if hasattr(type(value), "shape") else super().of_object(value)


def overwrite(held: Any, rows: Any) -> None:
    """In place, since the code holds this very object. A file mapped to memory is left alone."""
    if not isinstance(owner := held, np.ndarray):
        held.__init__(rows.set_axis(held.index).copy())
        return
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    if owner.flags.owndata or isinstance(getattr(owner.base, "obj", owner.base), bytes | bytearray):
        with contextlib.suppress(ValueError):
            held.setflags(write=True)
            held[:] = rows
