"""The gate between an algorithm and its environment, which keeps their randomness apart."""

import contextlib
import copy
import enum
import functools
import inspect
import itertools
import sys
from collections.abc import Callable, Hashable, Mapping
from types import (
    BuiltinFunctionType,
    FunctionType,
    GeneratorType,
    MethodType,
    MethodWrapperType,
    SimpleNamespace,
)
from typing import Any

import numpy as np

from repaudit.engine.streams import Stream
from repaudit.engine.values.walk import Walk, members_of
from repaudit.engine.worlds.distortions import Distorted
from repaudit.engine.worlds.generators import OtherGlobals, is_generator, state_of
from repaudit.record.progress import Sign

_SEED_NAMES = ("seed", "random_state")
_ACTION_SPACES = ("action_space", "single_action_space")
# After this many calls an unused `random` is no longer swapped. Any number is sound, since a run in
# which it is used later is made again.
_CALLS_THAT_SHOW_USE = 16
_PLAIN = frozenset({type(None), bool, int, float, str, np.ndarray, np.float64, np.int64, np.bool_})
_FUNCTIONS = (FunctionType, MethodType, BuiltinFunctionType, MethodWrapperType)
_COLLECTIONS: tuple[type, ...] = (list, tuple, dict, type({}.values()), type({}.items()))
_FEW_ITEMS = 8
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


def is_gymnasium(value: Any) -> bool:
    library = sys.modules.get("gymnasium")
    return bool(library and issubclass(type(value), library.Env | library.vector.VectorEnv))


class World:
    """One run's environment. The algorithm is given `given`, which stands in for it.

    While a call is under way the global generators are the world's own, and any seed that the
    algorithm passes is mixed with the world's luck.
    """

    def __init__(self, target: Any, luck: Stream, r: Stream, *, thorough: bool) -> None:
        self._luck, self._r, self._thorough = luck, r, thorough
        self._globals: OtherGlobals | None = None
        self._stand_ins: dict[int, tuple[Any, Any]] = {}
        self._spaces: dict[tuple[int, str], Any] = {}
        self._of_actions: list[tuple[Any, Hashable]] = []
        """The generators of the action spaces, each with its state as we seeded it."""
        self._never_reset: set[int] = set()
        self.calls = self.depth = 0
        """How many calls were counted, and how many calls or callbacks are under way."""
        self.is_inside = self.is_closed = False
        self._signs = 0
        self.on_call: Callable[[str, list[Any], Any], None] | None = None
        """Is told the name, the arguments and the answer of each call that is counted."""
        self._distorted = target if type(target) is Distorted else None
        self.given = self.stand_in(target.target if self._distorted else target)

    def close(self, result: Any) -> Any:
        """The algorithm's result, with the world's own objects in place of their stand-ins."""
        self.is_closed = True
        if len(self._stand_ins) > 1:
            # A result that cannot be copied is left for the comparison to refuse.
            with contextlib.suppress(Exception):
                return copy.deepcopy(result)
        return _target_of(result)

    def was_kept_apart(self) -> bool:
        """Whether the world and the algorithm never drew from one state of a global generator.

        If they did, the run is made again with `thorough`, which swaps every one at every call.
        """
        return self._globals is None or self._globals.was_sound()

    @property
    def signs(self) -> int:
        """What the audit seeded or mixed for this run, and the run then used."""
        drew_actions = any(state_of(generator) != state for generator, state in self._of_actions)
        drew_globals = self._globals is not None and self._globals.drew()
        of_actions = (Sign.USES_R | Sign.ACTIONS_SEEDED) * drew_actions
        return self._signs | of_actions | Sign.WORLD_USES_GLOBALS * drew_globals

    def stand_in(self, target: Any) -> Any:
        if type(target) in _FUNCTIONS:
            return self.function(target, counted=True)
        if id(target) not in self._stand_ins:
            if is_gymnasium(target) and (id(target.unwrapped), "action_space") not in self._spaces:
                self._adopt(target)
            kind: type = type(target)
            self._stand_ins[id(target)] = target, _class_for(kind)(target, self)
        return self._stand_ins[id(target)][1]

    def _adopt(self, env: Any) -> None:
        """Give the algorithm a copy of each action space, seeded from r, for random actions."""
        for name in filter(functools.partial(hasattr, env), _ACTION_SPACES):
            branch, space = f"actions {len(self._spaces)}", copy.deepcopy(getattr(env, name))
            space.seed(self._r.branch(branch).integer())
            self._spaces[id(env.unwrapped), name] = space
            generators = filter(is_generator, Walk().reachable([space]))  # A space may nest others.
            self._of_actions += [(each, state_of(each)) for each in generators]
            getattr(env, name).seed(self._luck.branch(branch).integer())
        self._never_reset.add(id(env.unwrapped))

    def attribute(self, owner: Any, name: str) -> Any:
        if name in _ACTION_SPACES and is_gymnasium(owner) and not self.is_inside:
            space = self._spaces.get((id(owner.unwrapped), name))
            if space == getattr(owner, name):
                return space
        value = self._on_side(True, getattr, (owner, name), {})
        if type(value) in _FUNCTIONS:
            return self.function(value, counted=not _is_collection(owner))
        return self._shown(value)

    def call(self, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        """Make a call that is not counted, and give its answer as the algorithm is to see it."""
        passed = tuple(map(self._passed, arguments))
        return self._shown(self._on_side(True, function, passed, keywords))

    def function(self, function: Any, counted: bool) -> Callable[..., Any]:
        name, place = getattr(function, "__name__", ""), _place_of_seed(function)
        owner = getattr(function, "__self__", None)
        resets = id(owner.unwrapped) if name == "reset" and is_gymnasium(owner) else None  # type: ignore[union-attr]

        @functools.wraps(function)
        def of_world(*arguments: Any, **keywords: Any) -> Any:
            if self.is_inside:
                return function(*arguments, **keywords)
            self.calls += counted
            if not _PLAIN.issuperset(map(type, arguments)):
                arguments = tuple(map(self._passed, arguments))
            if place is not None and place < len(arguments):
                seed = self._mixed(arguments[place])
                arguments = (*arguments[:place], seed, *arguments[place + 1 :])
            for key, value in keywords.items():
                keywords[key] = self._mixed(value) if key in _SEED_NAMES else self._passed(value)
            if resets in self._never_reset:
                self._never_reset.remove(resets)
                if keywords.get("seed") is None and not arguments:
                    keywords["seed"] = self._luck.branch(f"reset {self.calls}").integer()
                    self._signs |= Sign.RESET_SEEDED
            answer = self._on_side(True, function, arguments, keywords)
            if self.on_call and counted:
                self.on_call(name, [*arguments, *keywords.values()], answer)
            if self._distorted and counted:
                answer = self._distorted.answer(answer, name)
            return answer if type(answer) in _PLAIN else self._shown(answer)

        return of_world

    def _on_side(
        self, inside: bool, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> Any:
        if self.is_inside == inside:
            return function(*arguments, **keywords)
        # Made late, since the global generators are seeded from r after this world is built.
        others = self._globals = self._globals or OtherGlobals(self._luck)
        if self.calls == _CALLS_THAT_SHOW_USE and inside and not (self._thorough or self.is_closed):
            self._thorough = True
            others.leave_random_if_unused()
        others.swap()
        self.is_inside, self.depth = inside, self.depth + 1
        try:
            return function(*arguments, **keywords)
        finally:
            self.is_inside, self.depth = not inside, self.depth - 1
            others.swap()

    def _mixed(self, seed: Any) -> Any:
        """A seed mixed with the world's luck. Equal seeds stay equal, for comparing policies."""
        if isinstance(seed, list | tuple):
            return type(seed)(self._mixed(each) for each in seed)
        if not isinstance(seed, int | np.integer) or isinstance(seed, bool):
            return seed
        self._signs |= Sign.SEED_MIXED
        return self._luck.branch(f"seed {seed}").integer()

    def _passed(self, value: Any) -> Any:
        """An argument as the world is to see it. A policy that it calls back is still r's."""
        if type(value) not in (FunctionType, MethodType):
            return _target_of(value)

        @functools.wraps(value)
        def of_algorithm(*arguments: Any, **keywords: Any) -> Any:
            return self._on_side(False, value, arguments, keywords)

        return of_algorithm

    def _shown(self, value: Any) -> Any:
        """An answer as the algorithm is to see it."""
        if type(value) in _PLAIN or self.is_inside:
            return value
        if type(value) is tuple and len(value) <= _FEW_ITEMS:
            return tuple([item if type(item) in _PLAIN else self._shown(item) for item in value])
        return self.stand_in(value) if can_draw(value) else value


def _place_of_seed(function: Any) -> int | None:
    if getattr(function, "__name__", "") == "seed":
        return 0
    with contextlib.suppress(TypeError, ValueError):
        for place, parameter in enumerate(inspect.signature(function).parameters.values()):
            if parameter.kind > parameter.POSITIONAL_OR_KEYWORD:
                break
            if parameter.name in _SEED_NAMES:
                return place
    return None


class StandIn:
    """Acts as its target does, even for `isinstance`, and sends all that through the gate.

    Its `__dict__` caches wrapped methods.
    """

    __slots__ = ("__dict__", "__weakref__", "_repaudit")

    def __init__(self, target: Any, gate: World) -> None:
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


def _target_of(value: Any) -> Any:
    return value._repaudit[0] if issubclass(type(value), StandIn) else value


def _is_collection(value: Any) -> bool:
    """Whether it merely holds the parts of a world, so that using it is no call to the world."""
    kind = type(value)
    return kind.__module__ == "builtins" and kind not in (GeneratorType, map, *_FUNCTIONS)


def can_draw(value: Any, depth: int = 2) -> bool:
    """Whether a value is a working part of a world or holds one, and is not plain data."""
    kind: type = type(value)
    if kind not in _COLLECTIONS:
        return _is_working_class(kind) and not is_generator(value)
    items = itertools.islice(value.values() if isinstance(value, Mapping) else value, _FEW_ITEMS)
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
    """The class of stand-ins for a class of target. Python finds special methods only there."""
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
            counted = name in _COUNTED and not _is_collection(target)
            # The signature of a class or a partial names its seed. That of `__call__` does not.
            is_maker = name == "__call__" and isinstance(target, type | functools.partial)
            function = target if is_maker else getattr(target, name)
            self.__dict__[key] = gate.function(function, counted)
        return self.__dict__[key](*arguments, **keywords)

    return method
