"""The tables that an algorithm holds, or that its code names."""

import contextlib
import itertools
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from repaudit.engine.values.walk import Walk

_MOST_OBJECTS = 10_000


def held_by_the_algorithm(names: Mapping[str, Any], length: int) -> list[Any]:
    """The frames, series and arrays that have this many rows."""
    holders = map(names.get, ("algorithm", "estimator", "first_stage"))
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
