"""An experiment on a sampler: what changes when the seeds that it spells out are others?"""

import functools
import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from repaudit.engine.process.installed import is_installed

_STRIDE = 2_654_435_761  # Code that seeds row i with i must not get the rows next door.


@contextmanager
def seeds_shifted(shift: int) -> Iterator[None]:
    """For a while, move each whole number that seeds a generator."""

    def shifted(maker: Any, *arguments: Any, **named: Any) -> Any:
        def moved(seed: Any) -> Any:
            return (
                (int(seed) + shift * _STRIDE) % 2**31
                if isinstance(seed, int | np.integer)
                else seed
            )

        return maker(*map(moved, arguments), **{key: moved(seed) for key, seed in named.items()})

    class RandomState(np.random.RandomState):  # Libraries test for this class.
        def __init__(self, seed: Any = None) -> None:
            shifted(super().__init__, seed)

    torch = sys.modules.get("torch")
    makers = [np.random.default_rng, np.random.seed, random.seed, random.Random]
    makers += [torch.manual_seed] if torch else []
    stand_ins: dict[int, Any] = {id(maker): functools.partial(shifted, maker) for maker in makers}
    stand_ins[id(np.random.RandomState)] = RandomState
    files = {each: getattr(each, "__dict__", {}).get("__file__") for each in sys.modules.values()}
    users = [module for module, file in files.items() if file and not is_installed(file)]
    with ExitStack() as stack:
        for module in filter(None, [np.random, random, torch, *users]):
            for name, value in list(vars(module).items()):
                if id(value) in stand_ins:
                    stack.callback(setattr, module, name, value)
                    setattr(module, name, stand_ins[id(value)])
        yield
