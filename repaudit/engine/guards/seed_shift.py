"""An experiment on a sampler: what changes when the seeds that it spells out are others?"""

import functools
import random
import sys
from collections.abc import Callable, Container, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from repaudit.engine.process.installed import is_installed, users_line

_STRIDE = 2_654_435_761  # Code that seeds row i with i must not get the rows next door.
_NUMPY_CLASSES = ("RandomState", "SeedSequence", "MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
_SEED_KEYWORDS = ("seed", "entropy", "a", "x")


@dataclass
class Seeding:
    lines: list[str]
    """The user's line that gave the seed, if there is one."""
    generator: Any = None

    def state(self) -> Any:
        """How far the generator has got."""
        generator = getattr(self.generator, "bit_generator", self.generator)
        getter = getattr(generator, "get_state", getattr(generator, "getstate", None))
        return getter() if getter else getattr(generator, "state", None)


@contextmanager
def seeds_shifted(shift: int, only: Container[str] | None = None) -> Iterator[dict[str, Seeding]]:
    """For a while, move the seeds of generators. Yields each seed that is seen."""
    mover = _Mover(shift, only)
    seeded: dict[Any, Any] = {
        np.random.default_rng: None,
        np.random.seed: np.random,
        random.seed: random,
    }
    classes = [random.Random, *(getattr(np.random, name) for name in _NUMPY_CLASSES)]
    stand_ins: dict[int, Any] = {id(each): _stand_in(each, mover) for each in classes}
    if torch := sys.modules.get("torch"):
        seeded[torch.manual_seed] = None
        stand_ins[id(torch.Generator)] = _torch_stand_in(torch.Generator, mover)
    stand_ins |= {id(each): functools.partial(mover.call, each, seeded[each]) for each in seeded}
    files = {each: getattr(each, "__dict__", {}).get("__file__") for each in sys.modules.values()}
    users = [module for module, file in files.items() if file and not is_installed(file)]
    with ExitStack() as stack:
        stack.callback(setattr, mover, "is_on", False)  # A late import may keep a stand-in.
        for module in filter(None, [np.random, random, torch, *users]):
            for name, value in list(vars(module).items()):
                if id(value) in stand_ins:
                    stack.callback(setattr, module, name, value)
                    setattr(module, name, stand_ins[id(value)])
        yield mover.seen


@dataclass
class _Mover:
    shift: int
    only: Container[str] | None
    is_on: bool = True
    seen: dict[str, Seeding] = field(default_factory=dict)

    def call(
        self, seeder: Callable[..., Any], generator: Any, /, *arguments: Any, **named: Any
    ) -> Any:
        """With no `generator`, it is the one that `seeder` returns."""
        known = len(self.seen)
        first = [self._moved(seed) for seed in arguments[:1]]
        named |= {key: self._moved(named[key]) for key in _SEED_KEYWORDS if key in named}
        seeding = next(reversed(self.seen.values())) if len(self.seen) > known else Seeding([])
        made = seeder(*first, *arguments[1:], **named)
        seeding.generator = made if generator is None else generator
        return made

    def _moved(self, seed: Any) -> Any:
        if not (self.is_on and isinstance(seed, int | np.integer | str | list | tuple)):
            return seed
        self.seen.setdefault(repr(seed), Seeding(users_line(sys._getframe())))
        if not self.shift or (self.only is not None and repr(seed) not in self.only):
            return seed
        if isinstance(seed, str):
            return f"{seed} {self.shift}"
        if isinstance(seed, list | tuple):
            return [*seed, self.shift]
        return (int(seed) + self.shift * _STRIDE) % 2**31


def _subclass(real: Any, **methods: Any) -> Any:
    """One that passes for the real class, since libraries test for it."""
    like = {"__instancecheck__": lambda _, value: isinstance(value, real)}
    return type("Like", (type(real),), like)(real.__name__, (real,), methods)


def _stand_in(real: Any, mover: _Mover) -> Any:
    def moving(name: str) -> Any:
        return lambda self, *arguments, **named: mover.call(
            functools.partial(getattr(real, name), self), self, *arguments, **named
        )

    names = [name for name in ("__init__", "seed") if hasattr(real, name)]
    return _subclass(real, **{name: moving(name) for name in names})


def _torch_stand_in(real: Any, mover: _Mover) -> Any:
    def manual_seed(self: Any, seed: int) -> Any:
        return mover.call(functools.partial(real.manual_seed, self), self, seed)

    def start(self: Any, *_: Any, **__: Any) -> None:
        manual_seed(self, self.initial_seed())  # Every new one has the same seed.

    return _subclass(real, __init__=start, manual_seed=manual_seed)
