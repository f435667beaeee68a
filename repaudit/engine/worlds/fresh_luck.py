"""Giving every generator that a world draws from a state that belongs to one run alone."""

import dis
import functools
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from types import BuiltinMethodType, CodeType, FrameType, MethodType
from typing import Any

import numpy as np

from repaudit.engine.streams import Stream
from repaudit.engine.values.walk import PLAIN, attribute
from repaudit.engine.worlds.generators import (
    OtherGlobals,
    exchange,
    global_generators,
    is_generator,
    origin_of,
    reseed,
    state_of,
)
from repaudit.engine.worlds.world import World

Tracer = Callable[[FrameType, str, Any], Any]

# The names by which numpy, `random`, torch and JAX make a generator, and those that seed one anew.
_MAKERS = frozenset({"default_rng", "RandomState", "Generator", "Random", "PRNGKey"})
_SEEDERS = _MAKERS | {"seed", "manual_seed", "spawn"}
# Arms, actions and time steps are nearly always below this, and seeds from r nearly never.
_LEAST_SEED = 2**16
_NO_GENERATORS: set[type] = set(PLAIN)
"""Classes met so far that lead to none. Every frame is searched, so this saves most of the time."""


@dataclass
class _Source:
    generator: Any
    origin: Hashable
    where: str
    fresh: Hashable
    """The state that it was given."""
    other: Any
    """The whole state that is not in use: at first, the one that it came with."""
    drew: bool = False

    def note_draws(self) -> None:
        self.drew |= state_of(self.generator) != self.fresh


class FreshLuck:
    """Reseeds each generator as the world first holds, makes or is lent it.

    The new seed follows from the old state, so generators that were equal within a run stay equal.
    A lent one is exchanged for the length of a call only, which leaves r as it was.
    """

    def __init__(self, luck: Stream) -> None:
        self._luck, self.globals = luck, OtherGlobals(luck)
        self.gate: World | None = None
        """An environment's. A call that goes through it has the global generators swapped there."""
        self._sources: list[_Source] = []
        self._latest: dict[int, _Source] = {}
        self._lent: dict[int, _Source] = {}
        self._exchanged: dict[int, _Source] = {}
        self._of_globals = {id(each): each for each in global_generators()}
        self.holds_any = self.has_borrowed = False
        self.holds_a_global = False
        """Whether it holds a method such as `np.random.normal`, which runs in no frame."""
        self.unseen: list[tuple[str, list[str]]] = []
        """Functions that had a seed for a generator that we never saw, with the seeds in reach."""

    def hold(self, parts: Iterable[Any]) -> None:
        for part in parts:
            if id(generator := _drawn_from(part)) in self._of_globals:
                self.holds_a_global |= generator is not part
            elif is_generator(part) and id(part) not in self._latest:
                self._reseed(part, "a generator that the world holds")
        self.holds_any = bool(self._sources or self.holds_a_global)

    def cross(self, inside: bool) -> None:
        """Control passes to the world, or back to the algorithm."""
        if not (self.gate and self.gate.depth):
            self.globals.swap()
        while self._exchanged and not inside:
            _, source = self._exchanged.popitem()
            source.note_draws()
            source.other = exchange(source.generator, source.other)

    def look_into(self, frame: FrameType, owner: Any) -> Tracer | None:
        """A frame of the world's begins. The answer, if any, is to be told of its lines."""
        if type(owner) not in _NO_GENERATORS and is_generator(owner):
            return None  # It may be only half built.
        code = frame.f_code
        for generator in _generators_among(_reach(frame, owner)):
            key = id(generator)
            if key in self._lent and key not in self._exchanged:
                source = self._exchanged[key] = self._lent[key]
                source.other = exchange(generator, source.other)
            elif key not in self._latest and key not in self._of_globals:
                self.has_borrowed, where = True, f"a generator that `{_name(code)}` is given"
                self._lent[key] = self._exchanged[key] = self._reseed(generator, where)
        return self._after_seeding(frame, owner) if not _SEEDERS.isdisjoint(code.co_names) else None

    def note_arguments(self, name: str, arguments: Iterable[Any]) -> None:
        if seeds := [repr(each) for each in arguments if _is_like_a_seed(each)]:
            self.unseen.append((name, seeds))

    def finish(self) -> dict[Hashable, str]:
        """Put every generator back as it was. The answer names each that drew, by its origin."""
        own = self._latest.keys() - self._lent.keys() - self._of_globals.keys()
        for key in own:
            self._latest[key].note_draws()
        for source in reversed(self._sources):
            if id(source.generator) in own:
                exchange(source.generator, source.other)
        return {source.origin: source.where for source in self._sources if source.drew}

    def _after_seeding(self, frame: FrameType, owner: Any) -> Tracer:
        """Looks again after each line that may make or seed a generator."""
        code, line = frame.f_code, 0
        origins: dict[int, Hashable] = {}

        def in_reach(answer: Any = None) -> dict[int, Any]:
            found = _generators_among([*_reach(frame, owner), answer, *self._of_globals.values()])
            return {id(each): each for each in found if id(each) not in self._lent}

        def on_event(frame: FrameType, event: str, answer: Any) -> Tracer:
            nonlocal line, origins
            if line in _lines_naming(code, _SEEDERS):
                generators = in_reach(answer)
                new = [g for key, g in generators.items() if origin_of(g) != origins.get(key)]
                for generator in new:
                    source = self._reseed(generator, f"a generator that `{_name(code)}` seeds")
                    source.drew = id(generator) in self._of_globals
                if not new and line in _lines_naming(code, _MAKERS):
                    integers = [repr(each) for each in _reach(frame, owner) if _is_integer(each)]
                    self.unseen.append((_name(code), integers))
            if (line := frame.f_lineno) in _lines_naming(code, _SEEDERS):
                origins = {key: origin_of(each) for key, each in in_reach().items()}
                for key in origins.keys() & self._latest.keys():
                    self._latest[key].note_draws()
            return on_event

        return on_event

    def _reseed(self, generator: Any, where: str) -> _Source:
        origin, before = origin_of(generator), exchange(generator)
        reseed(generator, self._luck.branch(repr(state_of(generator))).integer())
        source = _Source(generator, origin, where, state_of(generator), before)
        self._sources.append(source)
        self._latest[id(generator)] = source
        return source


def _reach(frame: FrameType, owner: Any) -> list[Any]:
    """A frame's variables, the attributes of its object, and the globals that its code names."""
    members = owner is not None and attribute(owner, "__dict__")
    named = map(frame.f_globals.get, frame.f_code.co_names)
    return [*frame.f_locals.values(), *(members.values() if members else ()), *named]


def _generators_among(values: Iterable[Any]) -> Iterator[Any]:
    for value in [each for each in values if type(each) not in _NO_GENERATORS]:
        if (kind := type(value)) in (list, tuple, dict):
            items = value.values() if kind is dict else value
            if type(first := next(iter(items), None)) not in _NO_GENERATORS:
                yield from _generators_among(items if is_generator(_drawn_from(first)) else ())
        elif is_generator(generator := _drawn_from(value)):
            yield generator
        elif kind not in (functools.partial, MethodType, BuiltinMethodType):
            _NO_GENERATORS.add(kind)


def _drawn_from(value: Any) -> Any:
    """The generator behind a kept method, such as `rng.normal`. Anything else stays as it is."""
    method: Any = value.func if type(value) is functools.partial else value
    is_bound = type(method) in (MethodType, BuiltinMethodType)
    return method.__self__ if is_bound and is_generator(method.__self__) else value


@functools.cache
def _lines_naming(code: CodeType, names: frozenset[str]) -> frozenset[int | None]:
    steps = () if names.isdisjoint(code.co_names) else dis.get_instructions(code)
    return frozenset(
        step.positions.lineno
        for step in steps
        if step.positions and step.opcode in dis.hasname and step.argval in names
    )


def _name(code: CodeType) -> str:
    return code.co_qualname.rpartition("<locals>.")[2]


def _is_integer(value: Any) -> bool:
    return type(value) is int or issubclass(type(value), np.integer)


def _is_like_a_seed(value: Any) -> bool:
    is_of_jax = type(value).__module__.startswith("jax")
    is_a_jax_key = is_of_jax and str(attribute(value, "dtype")).startswith(("key", "uint32"))
    return is_a_jax_key or (_is_integer(value) and value >= _LEAST_SEED)
