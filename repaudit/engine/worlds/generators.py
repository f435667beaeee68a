"""Random generators of any library: where each stands, and a second state for the global ones."""

import ctypes
import random
import sys
from collections.abc import Hashable
from typing import Any

import numpy as np

from repaudit.engine.process import gpu
from repaudit.engine.streams import Stream
from repaudit.private_api import Twister, numpy_bit_generator

_TWISTER_BYTES = 625 * 4  # A Mersenne Twister's 624 words, and its place among them.
_OF_NUMPY = (np.random.Generator, np.random.RandomState, np.random.BitGenerator)


def is_generator(value: Any) -> bool:
    kind, torch = type(value), sys.modules.get("torch")
    if issubclass(kind, random.SystemRandom):
        return False  # It has no state.
    return issubclass(kind, (*_OF_NUMPY, Twister)) or bool(torch and kind is torch.Generator)


def global_generators() -> list[Any]:
    """Those that each run seeds: numpy's, that of `random`, and then any of torch's."""
    torch = sys.modules.get("torch")
    of_torch = [torch.default_generator, *gpu.generators().values()] if torch else []
    return [np.random.normal.__self__, random.seed.__self__, *of_torch]  # type: ignore[attr-defined]


def state_of(generator: Any) -> Hashable:
    """Something that every draw changes."""
    if isinstance(generator, Twister):
        return Twister.getstate(generator)
    if not isinstance(generator, _OF_NUMPY):
        return bytes(generator.get_state().numpy())
    bits = numpy_bit_generator(generator)
    if isinstance(bits, np.random.MT19937):  # Its `state` takes a hundred times as long.
        return ctypes.string_at(bits.ctypes.state_address, _TWISTER_BYTES)
    return repr(bits.state)


def origin_of(generator: Any) -> Hashable:
    """Something that follows from the seed, and that a few draws more or less leave as it is.

    For a Mersenne Twister that is four words of its state, after the first, which seeding fixes.
    """
    if isinstance(generator, Twister):
        return Twister.getstate(generator)[1:5]
    if not isinstance(generator, _OF_NUMPY):
        return "torch", generator.initial_seed()
    if isinstance(numpy_bit_generator(generator), np.random.MT19937):
        return ctypes.string_at(numpy_bit_generator(generator).ctypes.state_address, 20)[4:]
    state = numpy_bit_generator(generator).state["state"]
    return repr(np.ravel(state.get("inc", state.get("key", state.get("state"))))[:4].tolist())


def reseed(generator: Any, seed: int) -> None:
    if isinstance(generator, Twister):
        generator.seed(seed)
    elif isinstance(generator, _OF_NUMPY):
        numpy_bit_generator(generator).state = type(numpy_bit_generator(generator))(seed).state
    else:
        generator.manual_seed(seed)


def exchange(generator: Any, state: Any = None) -> Any:
    """Return a generator's whole state, and put `state` in its place if one is given."""
    if isinstance(generator, Twister):
        read, write = type(generator).getstate, type(generator).setstate
    elif isinstance(generator, _OF_NUMPY):
        generator = numpy_bit_generator(generator)
        read, write = type(generator).state.__get__, type(generator).state.__set__
    else:
        read, write = type(generator).get_state, type(generator).set_state
    before = read(generator)
    if state is not None:
        write(generator, state)
    return before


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
        seed = stream.branch("torch").integer()
        self._on_gpu = gpu.is_in_use()
        self._torch = {
            each: type(each)(each.device).manual_seed(seed).get_state()
            for each in global_generators()[2:]
        }
        self._at_first = self._not_in_use()

    def swap(self) -> None:
        ours, self._numpy = self._numpy, np.random.get_bit_generator()  # type: ignore[attr-defined]
        np.random.set_bit_generator(ours)  # type: ignore[attr-defined]
        if self._swaps_random:
            state, self._random = self._random, random.getstate()
            random.setstate(state)
        for generator, state in self._torch.items():
            self._torch[generator] = exchange(generator, state)

    def drew(self) -> bool:
        """Whether anything drew from the second state. Ask while it is not in use."""
        return self._not_in_use() != self._at_first

    def _not_in_use(self) -> list[Hashable]:
        of_torch = [bytes(state.numpy()) for state in self._torch.values()]
        return [state_of(self._numpy), self._random, *of_torch]

    def leave_random_if_unused(self) -> None:
        has_drawn = self._random != self._unused
        self._swaps_random = has_drawn or random.getstate() != self._in_use_at_first

    def was_sound(self) -> bool:
        """Whether every generator that was drawn from had been swapped. From now on all are."""
        swapped, self._swaps_random = self._swaps_random, True
        is_unused = random.getstate() == self._in_use_at_first
        return (swapped or is_unused) and self._on_gpu == gpu.is_in_use()
