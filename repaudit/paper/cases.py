"""A case as JSON and back, exactly, so that a record and a command line can hold it."""

import json
import math
import reprlib
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from repaudit.errors import RepauditError

Case = dict[str, Any]
"""The keyword arguments of a check."""

_TAGS: dict[str, Callable[[Any], Any]] = {
    "$tuple": tuple,
    "$set": set,
    "$frozenset": frozenset,
    "$dict": dict,
    "$fraction": Fraction,
    "$array": lambda parts: np.array(parts[0], parts[1]).reshape(parts[2]),
}


def plain(case: object) -> Case:
    """The case as JSON's types. Any other value is a dict with one tag, such as "$tuple"."""
    if not (isinstance(case, dict) and all(isinstance(name, str) for name in case)):
        raise RepauditError(f"A case is a dict of the check's arguments, not {reprlib.repr(case)}.")
    return {name: _plain(name, value) for name, value in case.items()}


def arguments(case: Case) -> Case:
    """A case's values, rebuilt from JSON on each call since a check may change them."""
    restored: Case = json.loads(json.dumps(case), object_hook=_restored)
    return restored


def key(case: Case) -> str:
    return json.dumps(case, sort_keys=True)


def _plain(name: str, value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or type(value) in (bool, int, str):
        return value
    if type(value) is float and math.isfinite(value):
        return value
    if type(value) is list:
        return [_plain(name, each) for each in value]
    if type(value) is tuple:
        return {"$tuple": _plain(name, list(value))}
    if type(value) in (set, frozenset):
        return {f"${type(value).__name__}": sorted(_plain(name, list(value)), key=repr)}
    if type(value) is dict:
        return {"$dict": _plain(name, [list(item) for item in value.items()])}
    if type(value) is Fraction:
        return {"$fraction": str(value)}
    if type(value) is np.ndarray and value.dtype.kind in "biuf":
        return {"$array": [_plain(name, value.tolist()), value.dtype.name, list(value.shape)]}
    if type(value) is float:
        raise RepauditError(
            f"A case holds finite numbers, but `{name}` has {value}. Give its strategy two ends, "
            "as in st.floats(0, 1)."
        )
    raise RepauditError(
        f"A case holds finite numbers, text, arrays and collections of those, but `{name}` has a "
        f"{type(value).__name__}. Draw a name or numbers, and build it from them in the check."
    )


def _restored(value: dict[str, Any]) -> Any:
    tag = next(iter(value), "")
    return _TAGS[tag](value[tag]) if len(value) == 1 and tag in _TAGS else value
