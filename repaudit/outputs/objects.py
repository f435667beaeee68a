"""Take a Python object apart, or refuse it if some of its state is out of sight.

Nothing here calls the object's own `__eq__`, `__iter__`, `__getstate__` or `__reduce__`:
any of them may leave something out.
"""

import array
import datetime
import enum
import struct
import types
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import PurePath
from typing import Any, NamedTuple, TypeVar

import numpy as np

from repaudit import private_api
from repaudit.outputs.snapshot import Captured, Uncomparable, at_home, atom


class Parts(NamedTuple):
    """An object as (step, value) pairs. No tolerance applies to the steps in `exact`."""

    label: str
    fields: list[tuple[str, Any]]
    exact: tuple[str, ...] = ()


Restated = TypeVar("Restated")
_ACCESSORS = (types.MemberDescriptorType, type(Parts.label))  # of a slot, and of a tuple's field

# The built-in types whose subclasses we can read, each with the way to get at its content.
_CONTENT: dict[type, Callable[[Any], Any]] = {
    OrderedDict: lambda value: list(OrderedDict.items(value)),
    defaultdict: lambda value: dict(dict.items(value)),
    dict: lambda value: dict(dict.items(value)),
    list: list.copy,
    tuple: lambda value: tuple(tuple.__iter__(value)),
    set: lambda value: frozenset(set.__iter__(value)),
    frozenset: lambda value: frozenset(frozenset.__iter__(value)),
    deque: lambda value: list(deque.__iter__(value)),
    str: str.__str__,
    bytes: lambda value: bytes.__getitem__(value, slice(None)),
    int: int.__int__,
    float: float.__float__,
    complex: complex.__complex__,
    np.ndarray: lambda value: np.ndarray.view(value, np.ndarray),
}
_DATA = (int, float, complex, str, bytes, list, tuple, dict, set, frozenset, np.ndarray, np.generic)
_LIBRARIES = ("numpy", "pandas", "scipy", "torch")  # whose classes hold nothing of the user's
_POINTER = struct.calcsize("P")
_DICT_OUTSIDE_OBJECT = 1 << 4  # Py_TPFLAGS_MANAGED_DICT


def class_name(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"


def standard_value(value: Any) -> Captured | Parts | None:
    """The value types of the standard library that are not numbers or containers."""
    cls = type(value)
    if isinstance(value, enum.Enum):
        plain = [(".value", value._value_)] if isinstance(value._value_, _DATA) else []
        return Parts(f"{class_name(cls)}.{value._name_}", plain, exact=(".value",))
    if cls in (datetime.datetime, datetime.time):
        return atom(f"{value.isoformat()} {value.tzname() or ''}".strip() + " (fold)" * value.fold)
    if cls in (datetime.date, datetime.timedelta, datetime.timezone):
        return atom(repr(value))
    if cls is range:
        step = value.step if value[1:] else 1
        return atom(repr(range(value[0], value[-1] + step, step) if value else range(0)))
    if cls is slice:
        return Parts("slice", [(f".{x}", getattr(value, x)) for x in ("start", "stop", "step")])
    if cls is type({}.keys()):
        return Parts("dict keys", [("", frozenset(value))])
    if cls is array.array:
        return Parts("array.array", [("", value.tolist())])
    if isinstance(value, PurePath) and cls.__module__.startswith("pathlib"):
        return atom(f"Path({at_home(value.as_posix())!r})")
    if cls is types.ModuleType and value.__name__.partition(".")[0] in _LIBRARIES:
        return atom(f"module {value.__name__}")  # scipy's results note their array library
    if isinstance(value, np.dtype):
        return atom(f"dtype({value})")
    if isinstance(value, type):
        return Parts(f"class {class_name(value)}", sorted_fields(class_state(value)))
    return None


def take_apart(value: Any) -> Parts:
    """An instance as its class, its built-in content if it has any, and its attributes."""
    cls = type(value)
    base = next((parent for parent in cls.__mro__ if parent in _CONTENT), object)
    _refuse_hidden_state(value, base)
    state = _behind_properties(cls) | class_state(cls) | attributes(value)
    if isinstance(value, defaultdict):
        state["default_factory"] = value.default_factory
    if isinstance(value, deque):
        state["maxlen"] = value.maxlen
    label, fields = class_name(cls), sorted_fields(state)
    if base is object:
        return Parts(label, fields)
    content = _CONTENT[base](value)
    if base is OrderedDict:
        keys = [key for key, _ in content]
        return Parts(label, [(".keys()", keys), ("", dict(content)), *fields], (".keys()",))
    steps = [f".{name}" for name in getattr(cls, "_fields", ())] if base is tuple else []
    if steps and len(steps) == len(content):
        return Parts(label, [*zip(steps, content, strict=True), *fields])
    return Parts(label, [("", content), *fields])


def with_additions(
    value: Any, restated: Restated, library: str, machinery: Collection[str]
) -> Restated | Parts:
    """A library's value, and whatever a user has hung on it or on a class of their own."""
    cls = type(value)
    added = {name: item for name, item in attributes(value).items() if name not in machinery}
    subclass = cls.__module__.partition(".")[0] != library
    if subclass:
        added = class_state(cls, (*_LIBRARIES, library)) | added
    if not (subclass or added):
        return restated
    return Parts(class_name(cls), [("", restated), *sorted_fields(added)])


def sorted_fields(state: dict[str, Any]) -> list[tuple[str, Any]]:
    return [(f".{name}", state[name]) for name in sorted(state, key=str)]


def attributes(value: Any) -> dict[str, Any]:
    """Everything in an instance's `__dict__` and slots."""
    state: dict[str, Any] = {}
    with suppress(AttributeError):
        state.update(object.__getattribute__(value, "__dict__"))
    state.pop("__orig_class__", None)  # left by calling a generic alias, as in Box[int](...)
    for cls, name, slot in _slots(type(value)):
        with suppress(AttributeError):  # a slot that was never set
            state[f"{cls.__name__}.{name}" if name in state else name] = slot.__get__(value)
    return state


def class_state(cls: type, libraries: Collection[str] = _LIBRARIES) -> dict[str, Any]:
    """Data that a class holds for its instances.

    A class defined inside the algorithm can keep the whole fit in its attributes, or in the
    variables that its methods close over, and leave the instance empty.
    """
    state: dict[str, Any] = {}
    for parent in reversed(cls.__mro__[:-1]):
        if parent in _CONTENT or parent.__module__.partition(".")[0] in libraries:
            continue
        local = "<locals>" in parent.__qualname__
        for name, member in vars(parent).items():
            if isinstance(member, _DATA) and not name.startswith("_"):
                state[name] = member
            elif local or _is_local_function(member):
                state.update(_local_state(parent, name, member))
    return state


def _behind_properties(cls: type) -> dict[str, Any]:
    """The private data of a class that its public properties name, and so make public."""
    members = {
        name: member
        for parent in reversed(cls.__mro__[:-1])
        if parent.__module__.partition(".")[0] not in _LIBRARIES
        for name, member in vars(parent).items()
    }
    return {
        named: members[named]
        for name, member in members.items()
        if isinstance(member, property) and not name.startswith("_")
        if isinstance(member.fget, types.FunctionType)
        for named in member.fget.__code__.co_names
        if isinstance(members.get(named), _DATA) and not named.endswith("__")
    }


def _is_local_function(member: Any) -> bool:
    return isinstance(member, types.FunctionType) and "<locals>" in member.__qualname__


def _local_state(cls: type, name: str, member: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(member, staticmethod | classmethod):
        member = member.__func__
    elif isinstance(member, property):
        member = member.fget
    elif isinstance(member, cached_property):
        member = member.func
    if not isinstance(member, types.FunctionType):
        special = name.startswith("__") and not callable(member)
        accessor = isinstance(member, _ACCESSORS)
        if not (special or accessor or name == private_api.ABC_ATTRIBUTE):
            yield name, member
        return
    generated = member.__code__.co_filename.endswith(("dataclasses.py", "reprlib.py"))
    if generated or member.__code__.co_qualname.startswith(("__create_fn__", "namedtuple.")):
        return
    if member.__defaults__ or member.__kwdefaults__:
        yield f"{name}.__defaults__", (member.__defaults__, member.__kwdefaults__)
    for variable, held in zip(member.__code__.co_freevars, member.__closure__ or (), strict=True):
        with suppress(ValueError):  # a variable that was never set
            content = held.cell_contents
            own_class = isinstance(content, type) and class_name(content) == class_name(cls)
            if not own_class and not isinstance(content, types.ModuleType):
                yield f"{name}.<{variable}>", content


def _slots(cls: type) -> Iterator[tuple[type, str, Any]]:
    for parent in cls.__mro__:
        if "__slots__" in vars(parent):
            for name, member in vars(parent).items():
                if isinstance(member, types.MemberDescriptorType) and member.__objclass__ is parent:
                    yield parent, name, member


def _refuse_hidden_state(value: Any, base: type) -> None:
    cls = type(value)
    if isinstance(value, types.FunctionType | types.MethodType | types.BuiltinFunctionType):
        raise Uncomparable("is a function, and what a function does cannot be compared")
    if hasattr(cls, "__next__"):
        raise Uncomparable(f"is an iterator ({cls.__name__}), and reading it would use it up")
    # An instance that is larger than its visible parts holds fields that only C code can read.
    pointers = sum(1 for _ in _slots(cls))
    pointers += cls.__weakrefoffset__ > 0 and not base.__weakrefoffset__
    if cls.__dictoffset__ and not base.__dictoffset__:
        pointers += not cls.__flags__ & _DICT_OUTSIDE_OBJECT
    hidden = cls.__basicsize__ > base.__basicsize__ + pointers * _POINTER
    hidden |= cls.__itemsize__ != base.__itemsize__
    if base is tuple and hasattr(cls, "n_sequence_fields"):  # C tuples can have further fields
        hidden |= value.n_fields != value.n_sequence_fields
    if hidden or cls is object:
        name = class_name(cls).removeprefix("builtins.")
        raise Uncomparable(f"is of type {name}, whose state cannot be seen from Python")
