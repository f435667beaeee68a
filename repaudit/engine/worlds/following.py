"""Following a run into the code of its sample, to know when the world runs and what it can reach.

A sample that is no `environment` has no gate, and a gate cannot see a generator that the world
makes for itself. So this uses Python's tracing, in the runs of the check `luck` only.
"""

import functools
import gc
import inspect
from collections.abc import Callable, Iterable
from types import CodeType, FrameType, FunctionType, GeneratorType, MethodType, ModuleType
from typing import Any, Protocol

import numpy as np

from repaudit.engine.values.rows import fingerprint
from repaudit.engine.values.walk import PLAIN, Walk, attribute
from repaudit.engine.worlds.generators import is_generator
from repaudit.engine.worlds.stand_ins import StandIn, can_draw
from repaudit.engine.worlds.world import is_gymnasium

Tracer = Callable[[FrameType, str, Any], Any]
_DATA = (*PLAIN, type, ModuleType, CodeType, np.generic, np.ndarray, StandIn)
_WITH_CODE = (FunctionType, GeneratorType)
_NO_SETTINGS = ("seed", "spec", "render_mode")  # Those of Gymnasium's that alter no dynamics.


class Listener(Protocol):
    def cross(self, inside: bool) -> None:
        """Control passes to the world, or back to the algorithm."""

    def look_into(self, frame: FrameType) -> Tracer | None:
        """A frame of the world's begins. The answer, if any, is told of its lines and its end."""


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

    def __init__(self, listener: Listener) -> None:
        self._listener, self._inside = listener, False
        self._is_worlds: dict[object, bool | None] = {}
        """For code, classes and single objects. None for a possible copy that is not used yet."""
        self._handed_out: type | None = None
        self._original: tuple[type | None, dict[str, bytes | None]] = None, {}

    def __bool__(self) -> bool:
        """Whether the sample has any code to follow."""
        return bool(self._is_worlds)

    def take(self, sample: Any, is_environment: bool) -> list[Any]:
        """Count a sample as the world. The answer is all that it holds."""
        if issubclass(type(maker := _behind_a_partial(sample)), type):
            self._handed_out, self._is_worlds[maker] = maker, True
        elif is_environment:
            self._original = type(_unwrapped(sample)), settings_of(sample)
        parts = list(_Parts().reachable([sample]))
        for part in parts:
            if type(part) in _WITH_CODE:
                self._is_worlds[_code_of(part)] = True
            elif can_draw(part, depth=0):
                self._is_worlds[_key(part)] = True
                if _is_own_or_gymnasium(part):
                    self._is_worlds[type(part)] = True  # So that a deep copy counts too.
        return parts

    def on_call(self, frame: FrameType, *_: Any) -> Tracer | None:
        """The function for `sys.settrace`."""
        owner = owner_of(frame)
        if frame.f_code.co_name == "__init__" and _is_own_or_gymnasium(owner):
            if not (self._inside or type(owner) is self._handed_out):
                return self._built_by_the_algorithm(owner, frame)
            self._is_worlds[_key(owner)] = True
        inside, before = self._side_of(frame, owner), self._inside
        if inside != before:
            self._cross(inside)
            if inside:
                self._note_callbacks(frame.f_locals.values())
        of_lines = self._listener.look_into(frame) if inside else None
        frame.f_trace_lines = of_lines is not None

        def until_it_returns(frame: FrameType, event: str, answer: Any) -> Tracer:
            if of_lines is not None:
                of_lines(frame, event, answer)
            if event == "return":
                self._cross(before)
                if type(answer) in _WITH_CODE:
                    self._is_worlds.setdefault(_code_of(answer), inside)
            return until_it_returns

        return of_lines if inside == before else until_it_returns

    def _cross(self, inside: bool) -> None:
        self._inside = inside
        self._listener.cross(inside)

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

        is_outermost = frame.f_back is None or owner_of(frame.f_back) is not built
        return until_it_is_built if is_outermost and type(built) is self._original[0] else None

    def _note_callbacks(self, arguments: Iterable[Any]) -> None:
        for each in arguments:
            for value in map(_behind_a_partial, each if type(each) in (list, tuple) else [each]):
                if type(value) not in (FunctionType, MethodType):
                    break
                self._is_worlds.setdefault(_code_of(inspect.unwrap(value)), False)


def owner_of(frame: FrameType) -> Any:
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
    """With its class, so that an id which is used again is not mistaken for another kind."""
    return id(value), type(value)


def _code_of(value: Any) -> CodeType | None:
    return value.gi_code if type(value) is GeneratorType else getattr(value, "__code__", None)


def _behind_a_partial(value: Any) -> Any:
    return value.func if type(value) is functools.partial else value


def _is_own_or_gymnasium(value: Any) -> bool:
    return Walk().is_own(type(value)) or is_gymnasium(value)


def _unwrapped(world: Any) -> Any:
    return world.unwrapped if is_gymnasium(world) else world
