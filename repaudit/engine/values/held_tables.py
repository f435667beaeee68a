"""The long arrays and lists of numbers that an object holds, or that its code names."""

import contextlib
import itertools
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
