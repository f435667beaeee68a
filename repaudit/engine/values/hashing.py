"""A hash of Python callables and values that is the same after a restart.

A pickle will not do: it holds paths, random class ids, and sets in an order that changes with the
hash seed. And it names an importable function without saying what that function is now.

Records store `stable_hash`, and an audit resumes only if it is the same, so it must never change.
"""

import contextlib
import hashlib
import itertools
import random
from collections.abc import Iterable
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from repaudit.engine.privacy import secrets_of_environment, without_secrets
from repaudit.engine.values.rows import fingerprint
from repaudit.engine.values.walk import PLAIN, Walk, members_of
from repaudit.outputs.snapshot import at_home, moved_folders

_DEEPEST = 60
_MOST_OBJECTS = 1_000_000
_GLANCED_OBJECTS, _GLANCED_ITEMS = 20_000, 1_000
# Each run seeds these anew, so their state is no part of the code.
_GLOBAL_GENERATORS = [id(draw.__self__) for draw in (random.seed, np.random.normal)]  # type: ignore[union-attr]


def stable_hash(value: Any, *, imported: bool = False) -> str:
    """With `imported`, it covers loaded local modules that functions import in their bodies."""
    return _Hasher(_MOST_OBJECTS, None, imported).of(value, 0).hex()


def glance_hash(value: Any) -> str:
    """A hash of only the start of each large array or collection, which is quick on any data."""
    return _Hasher(_GLANCED_OBJECTS, _GLANCED_ITEMS, False).of(value, 0).hex()


class _Hasher(Walk):
    def __init__(self, most_objects: int, most_items: int | None, imported: bool) -> None:
        super().__init__(imported=imported)
        self._most_objects, self._most_items = most_objects, most_items
        self._secrets = {} if most_items else secrets_of_environment()  # A glance is not stored.
        # The objects are kept too, or a new one could take over the id of a dead one.
        self._seen: dict[int, tuple[Any, bytes]] = {}

    def of(self, value: Any, depth: int) -> bytes:
        if moved_folders and type(value) in (str, type(Path())):
            value = type(value)(at_home(str(value)))  # Each load has its own copy of the project.
        if type(value) is str:  # A short password could be guessed from a published hash.
            value = without_secrets(value, self._secrets)
        if type(value) in PLAIN:
            text = hex(value) if type(value) is int else repr(value)
            return hashlib.sha256(text.encode()).digest()
        if id(value) in self._seen:
            return self._seen[id(value)][1]
        name = type(value).__qualname__.encode()
        self._seen[id(value)] = value, name
        parts: list[bytes] = []
        if depth < _DEEPEST and len(self._seen) < self._most_objects:
            with contextlib.suppress(Exception):  # A lock, say, is known by its type alone.
                found = itertools.islice(self.parts(value), self._most_items)
                parts = [self.of(part, depth + 1) for part in found]
                if isinstance(value, set | frozenset):
                    parts.sort()
        self._seen[id(value)] = value, hashlib.sha256(name + b"".join(parts)).digest()
        return self._seen[id(value)][1]

    def parts(self, value: Any) -> Iterable[Any]:
        most = self._most_items
        if id(value) in _GLOBAL_GENERATORS:
            return
        if most is not None and isinstance(value, set | frozenset) and len(value) > most:
            yield len(value)  # Which members come first changes with the hash seed.
            return
        if isinstance(value, FunctionType | type | ModuleType):
            yield value.__name__ if isinstance(value, ModuleType) else value.__qualname__
        yield from super().parts(value)

    def of_library_function(self, function: FunctionType) -> Iterable[Any]:
        return (cell.cell_contents for cell in function.__closure__ or ())

    def of_class(self, owner: type) -> Iterable[Any]:
        return [owner.__bases__, *itertools.chain(*members_of(owner).items())]

    def of_object(self, value: Any) -> Iterable[Any]:
        most = self._most_items
        if isinstance(value, CodeType):
            yield from (value.co_code, value.co_names, value.co_varnames, value.co_consts)
        elif isinstance(value, np.ndarray):
            yield fingerprint(value if most is None else np.asarray(value.flat[:most]))
        elif type(value).__module__.startswith("pandas"):
            yield fingerprint(value.head(most) if most and hasattr(value, "head") else value)
        elif most and type(value).__module__.startswith("torch") and hasattr(value, "detach"):
            yield fingerprint(value.detach().flatten()[:most])  # Its pickle holds an address.
        elif type(value).__module__.startswith("numba") and hasattr(value, "py_func"):
            yield value.py_func  # Its pickle holds a random id.
        else:
            # Stored hashes include what a proxy's `__getattr__` answers here.
            yield getattr(value, "__dict__", {}).get("__wrapped__")
            yield from super().of_object(value)
