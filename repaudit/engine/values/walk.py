"""The walk over what a user's function holds, as far as its code says. It stops at libraries."""

import contextlib
import sys
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from repaudit import private_api
from repaudit.engine.process.installed import is_installed

Owner = FunctionType | type | ModuleType
PLAIN = (type(None), bool, int, float, complex, str, bytes)


class Walk:
    """Lists what a value holds. Stored hashes depend on that, so vary it only in a subclass."""

    def __init__(self, *, imported: bool = True) -> None:
        """With `imported`, it enters loaded local modules that functions import in their bodies."""
        self._imported = imported

    def reachable(self, roots: Iterable[Any]) -> Iterator[Any]:
        """Each object once. One that cannot be read counts as holding nothing."""
        seen: dict[int, Any] = {}  # It keeps them alive, so that no id is used twice.
        waiting = list(roots)
        while waiting:
            value = waiting.pop()
            if id(value) not in seen:
                seen[id(value)] = value
                yield value
                with contextlib.suppress(Exception):
                    waiting.extend(self.parts(value))

    def parts(self, value: Any) -> Iterable[Any]:
        """What a value holds directly. This raises if it cannot be read, as with a lock."""
        if type(value) in PLAIN:
            return ()  # Pickle would make each from a new copy of itself, without end.
        if isinstance(value, FunctionType):
            return self._used_by(value) if self.is_own(value) else self.of_library_function(value)
        if isinstance(value, type):
            return self.of_class(value) if self.is_own(value) else ()
        if isinstance(value, ModuleType):
            return ()  # The functions that use a module name the members that matter.
        if isinstance(value, staticmethod | classmethod | property):
            return [value.fget if isinstance(value, property) else value.__func__]
        if type(value) in (list, tuple, set, frozenset):
            return (item for item in value)
        return value.items() if type(value) is dict else self.of_object(value)

    def is_own(self, owner: Owner) -> bool:
        """Whether it is the user's own, and not a library's."""
        if isinstance(owner, FunctionType):
            return not is_installed(owner.__code__.co_filename)
        module = sys.modules.get(owner.__module__) if isinstance(owner, type) else owner
        if module is None or module.__name__ == "__main__":
            return True
        file = vars(module).get("__file__")
        return isinstance(file, str) and not is_installed(file)

    def of_library_function(self, function: FunctionType) -> Iterable[Any]:
        return ()

    def of_class(self, owner: type) -> Iterable[Any]:
        return [*owner.__bases__, *members_of(owner).values()]

    def of_object(self, value: Any) -> Iterable[Any]:
        """What pickle would make it from."""
        reduced = value.__reduce_ex__(4)
        for part in [reduced] if isinstance(reduced, str) else reduced:
            yield list(part) if isinstance(part, Iterator) else part

    def _used_by(self, function: FunctionType) -> list[Any]:
        """Its code, defaults, closure, and the globals and members of modules that it names."""
        names = sorted(set(_names_in(function.__code__)))
        found = [function.__globals__[name] for name in names if name in function.__globals__]
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):
                found.append(cell.cell_contents)
        if self._imported:
            found += filter(self._is_own_module, map(sys.modules.get, names))
        opened: set[int] = set()
        for item in found:  # It grows, so that `package.module.NAME` is followed to its end.
            if id(item) not in opened and self._is_own_module(item):
                opened.add(id(item))
                found += [vars(item)[name] for name in names if name in vars(item)]
        return [function.__code__, *found, function.__defaults__, function.__kwdefaults__]

    def _is_own_module(self, value: Any) -> bool:
        return isinstance(value, ModuleType) and self.is_own(value)


def attribute(value: Any, name: str) -> Any:
    """An attribute, or None. It never raises, and does not fall back on a `__getattr__`."""
    kind: Any = type(value)
    try:
        if issubclass(kind, ModuleType):
            return object.__getattribute__(value, name)
        return kind.__getattribute__(value, name)
    except Exception:
        return None


def members_of(owner: type) -> dict[str, Any]:
    """The methods and data of a class, without those that Python keeps there for itself."""
    return {
        name: member
        for name, member in sorted(vars(owner).items())
        if callable(member) or not name.startswith(("__", private_api.ABC_ATTRIBUTE))
    }


def _names_in(code: CodeType) -> list[str]:
    inner = [item for item in code.co_consts if isinstance(item, CodeType)]
    return [*code.co_names, *(name for each in inner for name in _names_in(each))]
