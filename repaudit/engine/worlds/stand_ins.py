"""An object that acts as another does, and passes everything done to it through a `Keeper`."""

import copy
import enum
import functools
import itertools
from collections.abc import Callable, Mapping
from types import (
    BuiltinFunctionType,
    FunctionType,
    GeneratorType,
    MethodType,
    MethodWrapperType,
    SimpleNamespace,
)
from typing import Any, Protocol

from repaudit.engine.values.walk import Walk, members_of
from repaudit.engine.worlds.generators import is_generator

FUNCTIONS = (FunctionType, MethodType, BuiltinFunctionType, MethodWrapperType)
_COLLECTIONS: tuple[type, ...] = (list, tuple, dict, type({}.values()), type({}.items()))
FEW_ITEMS = 8
"""How far into an answer we look for parts of the world. Gymnasium's `step` returns five items.

It keeps each call cheap. A part beyond it gets no stand-in, and the check `luck` follows it.
"""
_OF_A_PART = ("__next__", "__call__", "step", "rvs", "sample")
_COUNTED = ("__call__", "__getitem__", "__next__")
_NOT_PASSED_ON = frozenset(
    f"__{name}__"
    for name in (
        *("class", "class_getitem", "init", "init_subclass", "new", "del", "subclasshook"),
        *("getattribute", "getattr", "setattr", "delattr", "copy", "deepcopy", "get", "set"),
        *("reduce", "reduce_ex", "getstate", "setstate"),
    )
)


class Keeper(Protocol):
    is_closed: bool

    def call(self, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        """Make a call that is not counted, and give its answer as the caller is to see it."""

    def function(self, function: Any, counted: bool) -> Callable[..., Any]: ...
    def attribute(self, owner: Any, name: str) -> Any: ...
    def stand_in(self, target: Any) -> Any: ...


class StandIn:
    """It passes `isinstance` for its target's class. Its `__dict__` caches wrapped methods."""

    __slots__ = ("__dict__", "__weakref__", "_repaudit")

    def __init__(self, target: Any, gate: Keeper) -> None:
        object.__setattr__(self, "_repaudit", (target, gate))

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._repaudit[0])

    def __getattr__(self, name: str) -> Any:
        target, gate = self._repaudit
        value = gate.attribute(target, name)
        if type(value) is FunctionType and name not in getattr(target, "__dict__", ()):
            if isinstance(getattr(type(target), name, None), FunctionType):
                self.__dict__[name] = value
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        target, gate = self._repaudit
        self.__dict__.pop(name, None)
        gate.call(setattr, target, name, value)

    def __delattr__(self, name: str) -> None:
        self.__dict__.pop(name, None)
        delattr(self._repaudit[0], name)

    def __copy__(self) -> Any:
        target, gate = self._repaudit
        return gate.stand_in(copy.copy(target))

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        """A copy is a world too. After the run, it gives the target, so no output holds one."""
        target, gate = self._repaudit
        return target if gate.is_closed else gate.stand_in(copy.deepcopy(target, memo))

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self._repaudit[0].__reduce_ex__(protocol)


def stand_in_for(target: Any, gate: Keeper) -> Any:
    kind: type = type(target)
    return _class_for(kind)(target, gate)


def target_of(value: Any) -> Any:
    return value._repaudit[0] if issubclass(type(value), StandIn) else value


def is_collection(value: Any) -> bool:
    """Whether it merely holds the parts of a world, so that using it is no call to the world."""
    kind = type(value)
    return kind.__module__ == "builtins" and kind not in (GeneratorType, map, *FUNCTIONS)


def can_draw(value: Any, depth: int = 2) -> bool:
    """Whether a value is a working part of a world or holds one, and is not plain data."""
    kind: type = type(value)
    if kind not in _COLLECTIONS:
        return _is_working_class(kind) and not is_generator(value)
    items = itertools.islice(value.values() if isinstance(value, Mapping) else value, FEW_ITEMS)
    return depth > 0 and any(can_draw(item, depth - 1) for item in items)


@functools.cache
def _is_working_class(kind: type) -> bool:
    if issubclass(kind, type | enum.Enum | tuple | int | float | str | StandIn):
        return False
    if Walk().is_own(kind):
        owners = [owner for owner in kind.__mro__ if owner is not object]
        members = {name: each for owner in owners for name, each in members_of(owner).items()}
        return any(
            isinstance(member, FunctionType | property)
            and (not name.startswith("_") or name in (*_COUNTED, "__iter__"))
            for name, member in members.items()
        )
    if hasattr(kind, "shape"):  # Arrays, tables, and Gymnasium's spaces.
        return False
    return kind is SimpleNamespace or any(_defines(kind, name) for name in _OF_A_PART)


def _defines(kind: type, name: str) -> bool:
    return any(vars(owner).get(name) is not None for owner in kind.__mro__)


@functools.cache
def _class_for(kind: type) -> Any:
    """Python looks special methods up on the class, so each kind of target needs its own."""
    special = {
        name: _passing_on(name)
        for name in dir(kind)
        if name.startswith("__") and name not in _NOT_PASSED_ON and callable(getattr(kind, name, 0))
    }
    return type(kind.__name__, (StandIn,), {**special, "__slots__": ()})


def _passing_on(name: str) -> Callable[..., Any]:
    def method(self: StandIn, *arguments: Any, **keywords: Any) -> Any:
        key = f"{name} of the target"
        if key not in self.__dict__:
            target, gate = self._repaudit
            counted = name in _COUNTED and not is_collection(target)
            # The signature of a class or a partial names its seed. That of `__call__` does not.
            is_maker = name == "__call__" and isinstance(target, type | functools.partial)
            function = target if is_maker else getattr(target, name)
            self.__dict__[key] = gate.function(function, counted)
        return self.__dict__[key](*arguments, **keywords)

    return method
