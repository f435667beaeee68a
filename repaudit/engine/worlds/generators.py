"""Random generators of any library: where each stands, and a second state for the global ones."""

import _random
import ctypes
import random
import sys
from collections.abc import Hashable
from typing import Any

import numpy as np

from repaudit.engine.process import gpu
from repaudit.engine.streams import Stream

_TWISTER_BYTES = 625 * 4
_OF_NUMPY = (np.random.Generator, np.random.RandomState, np.random.BitGenerator)


def is_generator(value: Any) -> bool:
    kind, torch = type(value), sys.modules.get("torch")
    if issubclass(kind, random.SystemRandom):
        return False  # It has no state.
    return issubclass(kind, (*_OF_NUMPY, _random.Random)) or bool(torch and kind is torch.Generator)


def global_generators() -> dict[str, Any]:
    """Those that each run seeds, by the names that users know."""
    found = {"numpy.random": np.random.normal.__self__, "random": random.seed.__self__}  # type: ignore[attr-defined]
    torch = sys.modules.get("torch")
    return found | ({"torch": torch.default_generator, **gpu.generators()} if torch else {})


def state_of(generator: Any) -> Hashable:
    """Something that every draw changes."""
    if isinstance(generator, _random.Random):
        return _random.Random.getstate(generator)
    if not isinstance(generator, _OF_NUMPY):
        return bytes(generator.get_state().numpy())
    bits = _bits(generator)
    if isinstance(bits, np.random.MT19937):  # Its `state` takes a hundred times as long.
        return ctypes.string_at(bits.ctypes.state_address, _TWISTER_BYTES)
    return repr(bits.state)


def origin_of(generator: Any) -> Hashable:
    """Something that follows from the seed, and that a few draws more or less leave as it is."""
    if isinstance(generator, _random.Random):
        return _random.Random.getstate(generator)[1:5]
    if not isinstance(generator, _OF_NUMPY):
        return "torch", generator.initial_seed()
    state = _bits(generator).state["state"]
    return repr(np.ravel(state.get("inc", state.get("key", state.get("state"))))[:4].tolist())


def reseed(generator: Any, seed: int) -> None:
    if isinstance(generator, _random.Random):
        generator.seed(seed)
    elif isinstance(generator, _OF_NUMPY):
        _bits(generator).state = type(_bits(generator))(seed).state
    else:
        generator.manual_seed(seed)


def _bits(generator: Any) -> Any:
    return getattr(generator, "_bit_generator", generator)


class OtherGlobals:
    """A second state for the global generators. `swap` exchanges it with the one in use.

    Swapping `random` costs more than many a world's step, so it can be left out while nobody draws
    from it. `was_sound` says afterwards whether that was right.
    """

    def __init__(self, stream: Stream) -> None:
        self._numpy: Any = np.random.MT19937(stream.branch("numpy").integer())
        self._random = self._unused = random.Random(stream.branch("random").integer()).getstate()
        self._in_use_at_first = random.getstate()
        self._swaps_random = True
        torch, seed = sys.modules.get("torch"), stream.branch("torch").integer()
        self._on_gpu = gpu.is_in_use()
        self._torch = [
            [each, torch.Generator(each.device).manual_seed(seed).get_state()]
            for each in ([torch.default_generator, *gpu.generators().values()] if torch else [])
            if torch
        ]

    def swap(self) -> None:
        ours, self._numpy = self._numpy, np.random.get_bit_generator()  # type: ignore[attr-defined]
        np.random.set_bit_generator(ours)  # type: ignore[attr-defined]
        if self._swaps_random:
            state, self._random = self._random, random.getstate()
            random.setstate(state)
        for entry in self._torch:
            generator, state = entry
            entry[1] = generator.get_state()
            generator.set_state(state)

    def leave_random_if_unused(self) -> None:
        self._swaps_random = (self._random, random.getstate()) != (
            self._unused,
            self._in_use_at_first,
        )

    def was_sound(self) -> bool:
        """Whether every generator that was drawn from had been swapped. From now on all are."""
        swapped, self._swaps_random = self._swaps_random, True
        is_unused = random.getstate() == self._in_use_at_first
        return (swapped or is_unused) and self._on_gpu == gpu.is_in_use()
