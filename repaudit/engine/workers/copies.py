"""Running a copy of the caller's functions, so that one audit cannot fill a cache for the next.

Functions of a script or a test reach a worker by value. If runs in this process filled their cache,
the next audit's fresh processes would start with it full, and the replay would find nothing wrong.
"""

import functools
import io
import pickle
from collections import deque
from collections.abc import Callable, Mapping
from types import CellType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from repaudit.engine.process.private_copy import moved
from repaudit.engine.subject.pickling import (
    CachedFunction,
    SourcePickler,
    awkward_homes,
    is_absolute_path,
    pickled_by_value,
)

_CODE = (FunctionType, MethodType, CellType, functools.partial, CachedFunction)
_DATA = (dict, list, set, tuple, deque, SimpleNamespace, int, float, str, bytes)


def copies_of(functions: Mapping[str, Any]) -> Mapping[str, Any]:
    """The functions with memory of their own. Those that a worker imports stay as they are."""
    file, shared = io.BytesIO(), list[Any]()

    def share(value: Any) -> int | None:
        if _copies_faithfully(value) and not is_absolute_path(value):
            return None
        shared.append(moved(value) if is_absolute_path(value) else value)
        return len(shared) - 1

    class Loader(pickle.Unpickler):
        def persistent_load(self, index: int) -> Any:
            return shared[index]

    try:
        dump_as_sent(functions, file, stand_in=share)
        file.seek(0)
        copies: Mapping[str, Any] = Loader(file).load()
    except Exception:
        return functions  # The engine says why they cannot be sent.
    return copies


def dump_as_sent(
    functions: Mapping[str, Any],
    file: Any,
    *,
    visit: Callable[[Any], None] = lambda _: None,
    stand_in: Callable[[Any], int | None] = lambda _: None,
) -> None:
    """Pickle the functions as for a worker. `visit` sees each object that goes by value."""

    class Writer(SourcePickler):
        def persistent_id(self, value: Any) -> int | None:
            if not isinstance(value, type | FunctionType | ModuleType):
                visit(value)
            return stand_in(value)

        def reducer_override(self, value: Any) -> Any:
            reduced = super().reducer_override(value)
            if reduced is not NotImplemented:
                visit(value)
            return reduced

    with pickled_by_value(awkward_homes(functions.values())):
        Writer(file).dump(dict(functions))


def _copies_faithfully(value: Any) -> bool:
    """Whether a pickled copy is sure to act as the value does. Any other value is shared.

    So the replay still sees if a worker's copy acts otherwise. Classes are shared too: loading one
    where it was pickled would overwrite the original's methods.
    """
    kind = type(value)
    if isinstance(value, _CODE + _DATA) or kind is np.ndarray:
        return True
    hooks = ("__reduce_ex__", "__reduce__", "__getstate__")
    is_plain = all(getattr(kind, hook) is getattr(object, hook) for hook in hooks)
    is_instance = kind.__module__ != "builtins" and not isinstance(value, type)
    return is_plain and is_instance and (callable(value) or bool(getattr(value, "__dict__", None)))
