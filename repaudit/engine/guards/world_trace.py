"""Following one run into the code of its sample, to see which generators draw there."""

import functools
import gc
import itertools
import sys
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import (
    BuiltinMethodType,
    CodeType,
    FrameType,
    FunctionType,
    GeneratorType,
    MethodType,
    ModuleType,
)
from typing import Any

import numpy as np

from repaudit.engine.guards.world_twins import Twins
from repaudit.engine.process.file_watch import watch
from repaudit.engine.values.walk import Walk, attribute
from repaudit.engine.worlds.generators import global_generators, is_generator, origin_of, state_of
from repaudit.engine.worlds.stand_ins import StandIn
from repaudit.engine.worlds.world import World, is_gymnasium

_MOST_OBJECTS, _MOST_ITEMS = 5_000, 200
_MOST_CALLS, _CALLS_LOOKED_INTO, _FRAMES_LOOKED_INTO = 20_000, 300, 40
_FIRST_CALLS, _FRAMES_OF_FIRST_CALLS = (
    5,
    400,
)  # Gymnasium checks its first reset and step at length.
_INTEGERS = (int, np.int64, np.uint32)
_MAKERS = frozenset({"default_rng", "RandomState", "Generator", "PRNGKey"})
_ATOMS = (type(None), int, float, complex, str, bytes, type, ModuleType, CodeType, np.generic)


class Parts(Walk):
    """The objects and functions of a sample, through which an algorithm could ask for data."""

    def __init__(self) -> None:
        super().__init__()
        self._objects: dict[int, Any] = {}
        self._classes: set[type] = set()
        self._factories: set[type] = set()
        """Classes that are handed out, so that the algorithm builds the sample's objects."""
        self._code: set[CodeType] = set()
        self.not_ours: dict[int, Any] = {}
        """Objects that the algorithm built, such as its own model of the world."""
        self.bound_to: str | None = None
        """A global generator, if the sample holds one of its methods."""
        self.longest = 0

    def __bool__(self) -> bool:
        return bool(self._objects or self._code)

    def adopt(self, value: Any) -> None:
        of_globals = {id(each): name for name, each in global_generators().items()}
        made: Any = value.func if type(value) is functools.partial else value
        if issubclass(type(made), type):
            self._factories.add(made)
            self._classes.add(made)
        for part in itertools.islice(self.reachable([value]), _MOST_OBJECTS):
            kind = type(part)
            if kind is list or (kind is np.ndarray and part.ndim):
                self.longest = max(self.longest, len(part) if kind is list else part.size)
            elif kind in (FunctionType, GeneratorType):
                self._code.add(part.__code__ if kind is FunctionType else part.gi_code)
            elif id(attribute(part, "__self__")) in of_globals:
                self.bound_to = of_globals[id(part.__self__)]
            elif kind.__module__ != "builtins" and not self._is_data(part):
                self._objects[id(part)] = part
                if self.is_own(kind) or is_gymnasium(part):
                    self._classes.add(kind)  # So that a copy counts too.

    def runs_in(self, frame: FrameType) -> bool:
        if frame.f_code in self._code:
            return True
        owner = _self_in(frame)
        if frame.f_code.co_name == "__init__" and type(owner) in self._classes - self._factories:
            self.not_ours[id(owner)] = owner
        is_ours = id(owner) in self._objects or type(owner) in self._classes
        return is_ours and id(owner) not in self.not_ours

    def parts(self, value: Any) -> Iterable[Any]:
        if type(value) in (list, tuple, set, dict):
            items = value.values() if type(value) is dict else value
            return itertools.islice(items, _MOST_ITEMS)
        if type(value) is FunctionType:
            return [*(value.__closure__ or ()), value.__defaults__, value.__kwdefaults__]
        if type(value) is MethodType:
            return [value.__self__]
        if _is_loader(value):
            return [value.dataset]
        return () if self._is_data(value) else gc.get_referents(value)

    def _is_data(self, value: Any) -> bool:
        """What an algorithm draws to shuffle a table or a loader, or to act, is its own affair."""
        kind = type(value)
        if issubclass(kind, _ATOMS) or is_generator(value) or issubclass(kind, StandIn):
            return True
        return (hasattr(kind, "shape") and not self.is_own(kind)) or _is_loader(value)


def _is_loader(value: Any) -> bool:
    return type(value).__module__.startswith("torch.") and attribute(value, "dataset") is not None


def _self_in(frame: FrameType) -> Any:
    code = frame.f_code
    is_in_class = not code.co_qualname.removesuffix(code.co_name).endswith("<locals>.")
    if not (code.co_argcount and is_in_class and "." in code.co_qualname):
        return None
    first = frame.f_locals.get(code.co_varnames[0])
    return first if code.co_varnames[0] == "self" or hasattr(type(first), code.co_name) else None


@dataclass
class Call:
    """One call from the algorithm to its sample."""

    name: str
    passed: set[int | CodeType]
    """The objects and the functions that the algorithm passed, which the sample may call back."""
    large_integers: bool
    frames: int = 0
    answer: Any = None


@dataclass
class Trace:
    parts: Parts = field(default_factory=Parts)
    origins: dict[Hashable, list[Call]] = field(default_factory=dict)
    """For each generator that was made or drawn from inside the sample, where it came from."""
    seeds: dict[Hashable, list[Call]] = field(default_factory=dict)
    """Values inside the sample that are named as seeds, or are the seed from r."""
    calls: list[Call] = field(default_factory=list)
    made: list[tuple[str, list[int]]] = field(default_factory=list)
    """Functions that make a generator, which they may not keep, and the integers in their reach."""
    twins: Twins | None = None
    from_r: tuple[str, str] | None = None
    """A function that drew from a global generator while that was r's, and the generator."""


@dataclass
class _Frame:
    is_samples: bool
    held: dict[int, Hashable] | None
    """The state of each generator within its reach as it began, if it is looked into."""


class Tracer:
    def __init__(self, seed_from_r: int) -> None:
        self._seed_from_r = seed_from_r
        self.restart()

    def restart(self) -> None:
        self.trace = Trace()
        self.world: World | None = None
        self._stack: list[_Frame] = []
        self._globals: dict[str, Hashable] = {}
        self._calls = 0
        self._under_way: list[Call] = []

    @contextmanager
    def following(self) -> Iterator[None]:
        before = sys.gettrace()
        sys.settrace(self._on_call)
        try:
            yield
        finally:
            sys.settrace(before)

    def _on_call(self, frame: FrameType, *_: Any) -> Any:
        if watch.phase != "algorithm":
            return None
        if self._stack and self._stack[-1].is_samples:
            call, is_early = self._under_way[-1], self._calls <= _FIRST_CALLS
            most_frames = _FRAMES_OF_FIRST_CALLS if is_early else _FRAMES_LOOKED_INTO
            is_samples = call.passed.isdisjoint((frame.f_code, id(_self_in(frame))))
            if not is_samples:
                self._leave()
            elif call.frames >= most_frames or self._calls > _CALLS_LOOKED_INTO:
                return None
        elif is_samples := self.trace.parts.runs_in(frame):
            if self._calls >= _MOST_CALLS and not self._stack:
                sys.settrace(None)
                return None
            self._begin(frame)
        else:
            if self.trace.twins and id(owner := _self_in(frame)) in self.trace.parts.not_ours:
                self.trace.twins.note(owner, frame)
            return None
        held = None
        if is_samples and self._calls <= _CALLS_LOOKED_INTO:
            self._under_way[-1].frames += 1
            held = {id(each): state_of(each) for _, each in _reach(frame) if is_generator(each)}
        self._stack.append(_Frame(is_samples, held))
        frame.f_trace_lines = False
        return self._on_event

    def _on_event(self, frame: FrameType, event: str, answer: Any) -> Any:
        if event != "return" or not self._stack:
            return self._on_event
        ended = self._stack.pop()
        if not ended.is_samples:
            self._enter()
            return None
        call = self._under_way[-1]
        if ended.held is not None:
            self._look_into(frame, ended.held, call)
        if not (self._stack and self._stack[-1].is_samples):
            self._leave()
            self._under_way.pop()
            if ended.held is not None:
                call.answer = answer
                self.trace.parts.adopt(answer)
        return None

    def _begin(self, frame: FrameType) -> None:
        code, owner = frame.f_code, _self_in(frame)
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        given: list[Any] = [
            each for name in names if (each := frame.f_locals.get(name)) is not owner
        ]
        inner = [getattr(each, "__wrapped__", each) for each in given if type(each) is FunctionType]
        functions = [*(each for each in given if type(each) in (FunctionType, MethodType)), *inner]
        passed: set[int | CodeType] = {attribute(each, "__code__") for each in functions}
        passed |= {each.__func__.__code__ for each in given if type(each) is MethodType}
        passed |= {id(each) for each in given if each is not None and _is_agent(each)}
        large = any(type(each) in (int, np.int64) and each >= 2**16 for each in given)
        self._under_way.append(Call(code.co_qualname.rpartition("<locals>.")[2], passed, large))
        self._calls += 1
        if self._calls <= _CALLS_LOOKED_INTO:
            self.trace.calls.append(self._under_way[-1])
        self._enter()

    def _enter(self) -> None:
        self._globals = {name: state_of(each) for name, each in global_generators().items()}

    def _leave(self) -> None:
        call = self._under_way[-1]
        for name, generator in global_generators().items():
            if (state := state_of(generator)) == self._globals.get(name, state):
                continue
            if self.world is None or not self.world.is_inside:
                self.trace.from_r = self.trace.from_r or (call.name, name)
            elif self._calls <= _CALLS_LOOKED_INTO:
                self.trace.origins.setdefault(origin_of(generator), []).append(call)

    def _look_into(self, frame: FrameType, held: dict[int, Hashable], call: Call) -> None:
        of_globals = set(map(id, global_generators().values()))
        if not _MAKERS.isdisjoint(frame.f_code.co_names):
            integers = [int(each) for _, each in _reach(frame) if type(each) in _INTEGERS]
            self.trace.made.append((call.name, integers))
        for name, value in _reach(frame):
            if is_generator(value):
                if id(value) not in of_globals and held.get(id(value)) != state_of(value):
                    self.trace.origins.setdefault(origin_of(value), []).append(call)
            elif type(value) in _INTEGERS:
                if "seed" in name or name == "random_state" or value == self._seed_from_r:
                    self.trace.seeds.setdefault(int(value), []).append(call)
            elif name in ("key", "rng") and type(value).__module__.startswith("jax"):
                self.trace.seeds.setdefault(repr(value), []).append(call)


def _is_agent(value: Any) -> bool:
    return not is_generator(value) and Walk().is_own(type(value))


def _reach(frame: FrameType) -> Iterator[tuple[str, Any]]:
    """What a frame's code can name, and the attributes of its object."""
    shared = frame.f_globals
    named = [(name, shared[name]) for name in frame.f_code.co_names if name in shared]
    members = attribute(_self_in(frame), "__dict__")
    own = list(members.items()) if type(members) is dict else []
    for name, value in [*frame.f_locals.items(), *own, *named]:
        yield name, _drawn_from(value)
        if type(value) in (list, tuple, dict) and len(value) <= _MOST_ITEMS:
            items = value.values() if type(value) is dict else value
            yield from ((name, item) for item in map(_drawn_from, items) if is_generator(item))


def _drawn_from(value: Any) -> Any:
    """The generator behind a kept method, such as `rng.normal`. Anything else stays as it is."""
    method: Any = value.func if type(value) is functools.partial else value
    is_bound = type(method) in (MethodType, BuiltinMethodType)
    return method.__self__ if is_bound and is_generator(method.__self__) else value
