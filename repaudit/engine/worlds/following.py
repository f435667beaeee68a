"""Following a run into the code of its sample, to know when the world runs and what it can reach.

A sample that is no `environment` has no gate, and a gate cannot see a generator that the world
makes for itself. So this uses Python's tracing, in the runs of the check `luck` only.
"""

import functools
import gc
import inspect
from collections.abc import Iterable
from types import CodeType, FrameType, FunctionType, GeneratorType, MethodType, ModuleType
from typing import Any

import numpy as np

from repaudit.engine.values.rows import fingerprint
from repaudit.engine.values.walk import PLAIN, Walk, attribute
from repaudit.engine.worlds.fresh_luck import FreshLuck, Tracer
from repaudit.engine.worlds.generators import is_generator
from repaudit.engine.worlds.world import StandIn, can_draw, is_gymnasium

_DATA = (*PLAIN, type, ModuleType, CodeType, np.generic, np.ndarray, StandIn)
_WITH_CODE = (FunctionType, GeneratorType)
_NO_SETTINGS = ("seed", "spec", "render_mode")  # Those of Gymnasium's that alter no dynamics.


class _Parts(Walk):
    """What a sample holds, down to its data, but not what its code merely names."""

    def parts(self, value: Any) -> Iterable[Any]:
        kind = type(value)
        if kind is FunctionType:
            return [*(value.__closure__ or ()), value.__defaults__, value.__kwdefaults__]
        # To shuffle a loader or a table, or to sample an action, is the algorithm's own affair.
        if kind.__module__.startswith("torch.") and attribute(value, "dataset") is not None:
            return [value.dataset]
        is_table = hasattr(kind, "shape") and not self.is_own(kind)
        if is_table or issubclass(kind, _DATA) or is_generator(value):
            return ()
        return [part for part in gc.get_referents(value) if type(part) not in PLAIN]


class Follower:
    """Tells the world's frames from the algorithm's. A helper belongs to whichever called it.

    What the algorithm builds or passes in stays its own, as a policy or a fitted model does. The
    exception is a second object with the class and the settings of the world itself.
    """

    def __init__(self, luck: FreshLuck) -> None:
        self._luck, self._inside = luck, False
        self._is_worlds: dict[object, bool | None] = {}
        """For code, classes and single objects. None for a possible copy that is not used yet."""
        self._quiet: dict[bool, set[CodeType]] = {False: set(), True: set()}
        """For each side, code that was seen to stay there and to seed nothing. It is passed by."""
        self._handed_out: type | None = None
        self._original: tuple[type | None, dict[str, bytes | None]] = None, {}

    def __bool__(self) -> bool:
        """Whether the sample has anything that could draw."""
        return bool(self._is_worlds or self._luck.holds_any)

    def take(self, sample: Any, is_environment: bool) -> None:
        """Count a sample as the world."""
        if issubclass(type(maker := _behind_a_partial(sample)), type):
            self._handed_out, self._is_worlds[maker] = maker, True
        elif is_environment:
            self._original = type(_unwrapped(sample)), settings_of(sample)
        self._quiet[False].clear()
        parts = list(_Parts().reachable([sample]))
        for part in parts:
            if type(part) in _WITH_CODE:
                self._is_worlds[_code_of(part)] = True
            elif can_draw(part, depth=0):
                self._is_worlds[_key(part)] = True
                if _is_own_or_gymnasium(part):
                    self._is_worlds[type(part)] = True  # So that a deep copy counts too.
        self._luck.hold(parts)

    def on_call(self, frame: FrameType, *_: Any) -> Tracer | None:
        """The function for `sys.settrace`."""
        code, before = frame.f_code, self._inside
        if code in self._quiet[before] and not (before and self._luck.has_borrowed):
            return None
        owner = _owner_of(frame)
        if code.co_name == "__init__" and _is_own_or_gymnasium(owner):
            if not (before or type(owner) is self._handed_out):
                return self._built_by_the_algorithm(owner, frame)
            self._is_worlds[_key(owner)] = True
        if (inside := self._side_of(frame, owner)) != before:
            self._cross(inside)
            if inside:
                self._note_callbacks(frame.f_locals.values())
        of_lines = self._luck.look_into(frame, owner) if inside else None
        frame.f_trace_lines = of_lines is not None
        if inside == before:
            # A method that the algorithm calls on its own objects may yet be called on the world.
            may_cross = not inside and owner is not None
            if not (of_lines or may_cross or code.co_name == "__init__"):
                self._quiet[before].add(code)
            return of_lines

        def until_it_returns(frame: FrameType, event: str, answer: Any) -> Tracer:
            if of_lines is not None:
                of_lines(frame, event, answer)
            if event == "return":
                self._cross(before)
                if type(answer) in _WITH_CODE:
                    self._is_worlds.setdefault(_code_of(answer), inside)
            return until_it_returns

        return until_it_returns

    def _cross(self, inside: bool) -> None:
        self._inside = inside
        self._luck.cross(inside)

    def _side_of(self, frame: FrameType, owner: Any) -> bool:
        known, key = self._is_worlds, _key(owner)
        if known.get(key, False) is None:
            ours, its = self._original[1], settings_of(owner)
            known[key] = all(ours[name] == its[name] for name in ours.keys() & its.keys())
        return bool(known.get(frame.f_code, known.get(key, known.get(type(owner), self._inside))))

    def _built_by_the_algorithm(self, built: Any, frame: FrameType) -> Tracer | None:
        self._is_worlds[_key(built)] = False

        def until_it_is_built(frame: FrameType, event: str, _: Any) -> Tracer:
            if event == "return":
                self._is_worlds[_key(built)] = None
            return until_it_is_built

        is_outermost = frame.f_back is None or _owner_of(frame.f_back) is not built
        return until_it_is_built if is_outermost and type(built) is self._original[0] else None

    def _note_callbacks(self, arguments: Iterable[Any]) -> None:
        for each in arguments:
            for value in map(_behind_a_partial, each if type(each) in (list, tuple) else [each]):
                if type(value) not in (FunctionType, MethodType):
                    break
                self._is_worlds.setdefault(_code_of(inspect.unwrap(value)), False)


def _owner_of(frame: FrameType) -> Any:
    """The object whose method the frame runs, or None."""
    code = frame.f_code
    if not code.co_argcount:
        return None
    name, scope = code.co_varnames[0], code.co_qualname.rpartition(".")[0]
    if name == "self" or (scope and not scope.endswith("<locals>")):
        first = frame.f_locals.get(name)
        return first if name == "self" or hasattr(type(first), code.co_name) else None
    return None


def settings_of(world: Any) -> dict[str, bytes | None]:
    """What sets a world apart from others of its kind, other than its generators."""
    if type(world) is FunctionType:
        members = inspect.getclosurevars(world).nonlocals
    elif type(members := attribute(_unwrapped(world), "__dict__")) is not dict:
        members = {"": world}
    return {
        name: fingerprint(value)
        for name, value in members.items()
        if not (is_generator(value) or name.endswith(_NO_SETTINGS))
    }


def _key(value: Any) -> tuple[int, type]:
    """An object's identity, with its class, since another object may get the same id later."""
    return id(value), type(value)


def _code_of(value: Any) -> CodeType | None:
    return value.gi_code if type(value) is GeneratorType else getattr(value, "__code__", None)


def _behind_a_partial(value: Any) -> Any:
    return value.func if type(value) is functools.partial else value


def _is_own_or_gymnasium(value: Any) -> bool:
    return Walk().is_own(type(value)) or is_gymnasium(value)


def _unwrapped(world: Any) -> Any:
    return world.unwrapped if is_gymnasium(world) else world
