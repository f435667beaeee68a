"""A hash of Python callables and values that is the same after a restart.

A pickle will not do: it holds paths, random class ids, and sets in the order of the day. And it
names an importable function without saying what that function is now.
"""

import hashlib
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from repaudit.engine.inside.file_watch import is_installed
from repaudit.engine.inside.reach import is_users, used_by
from repaudit.engine.inside.samples import fingerprint

_PLAIN = (type(None), bool, int, float, complex, str, bytes)
_DEEPEST = 60
_MOST_OBJECTS = 1_000_000


def stable_hash(value: Any) -> str:
    return _Hasher().of(value, 0).hex()


class _Hasher:
    def __init__(self) -> None:
        # The objects are kept too, or a new one could take over the id of a dead one.
        self._seen: dict[int, tuple[Any, bytes]] = {}

    def of(self, value: Any, depth: int) -> bytes:
        if type(value) in _PLAIN:
            text = hex(value) if type(value) is int else repr(value)
            return hashlib.sha256(text.encode()).digest()
        if id(value) in self._seen:
            return self._seen[id(value)][1]
        name = type(value).__qualname__.encode()
        self._seen[id(value)] = value, name
        parts: list[bytes] = []
        if depth < _DEEPEST and len(self._seen) < _MOST_OBJECTS:
            try:
                parts = [self.of(part, depth + 1) for part in _parts(value)]
            except Exception:
                parts = []  # Such as a lock. Its type is all there is to go by.
        if isinstance(value, set | frozenset):
            parts.sort()
        self._seen[id(value)] = value, hashlib.sha256(name + b"".join(parts)).digest()
        return self._seen[id(value)][1]


def _parts(value: Any) -> Iterator[Any]:
    if isinstance(value, types.FunctionType):
        yield value.__qualname__
        if is_installed(value.__code__.co_filename):
            yield from (cell.cell_contents for cell in value.__closure__ or ())
        else:
            yield from used_by(value)
    elif isinstance(value, types.CodeType):
        yield from (value.co_code, value.co_names, value.co_varnames, value.co_consts)
    elif isinstance(value, types.ModuleType):
        yield value.__name__
    elif isinstance(value, type):
        yield value.__qualname__
        if is_users(value):
            yield value.__bases__
            for name, member in sorted(vars(value).items()):
                if callable(member) or not name.startswith(("__", "_abc_")):
                    yield from (name, member)
    elif isinstance(value, staticmethod | classmethod | property):
        yield value.fget if isinstance(value, property) else value.__func__
    elif type(value) in (list, tuple, set, frozenset):
        yield from value
    elif type(value) is dict:
        yield from value.items()
    elif isinstance(value, np.ndarray) or type(value).__module__.startswith("pandas"):
        yield fingerprint(value)
    else:
        yield getattr(value, "__dict__", {}).get("__wrapped__")
        reduced = value.__reduce_ex__(4)
        for part in [reduced] if isinstance(reduced, str) else reduced:
            yield list(part) if isinstance(part, Iterator) else part
